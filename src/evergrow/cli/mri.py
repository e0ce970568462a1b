"""evergrow mri: train, update, predict and evaluate from grey-matter maps."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evergrow.cli.asking import question_options
from evergrow.cli.learning import skipped_facts, turn_to_write
from evergrow.cli.method import Method, method_options
from evergrow.cli.mri_options import (
    Features,
    SubjectTable,
    feature_options,
    label_options,
    table_options,
)
from evergrow.cli.options import json_option, predict_only_option
from evergrow.cli.paths import MODEL, OUTPUT, TABLE, check_output
from evergrow.cli.printing import (
    counted,
    listing,
    note,
    percent,
    print_facts,
    print_json,
    print_table,
    progress,
    say,
)
from evergrow.cli.scores import print_scores
from evergrow.cli.splitting import check_choices, split_options
from evergrow.errors import InputError
from evergrow.mri import require_extra

if TYPE_CHECKING:
    from evergrow.mri.model import ScanModel
    from evergrow.mri.subjects import Subjects

READING = "Reading maps"
REGIONS_SHOWN = 8


@click.group("mri")
def command() -> None:
    """Classify subjects from normalised grey-matter maps, as SPM, CAT12 or FSL write them.

    SUBJECTS is a table with a row for each scan, such as a BIDS participants.tsv. This is a
    research tool, not a diagnostic device.
    """
    require_extra()


@command.command()
@click.argument("data", metavar="SUBJECTS", type=TABLE)
@click.option("-o", "--output", type=OUTPUT, required=True, help="The model file to write.")
@click.option(
    "--regions/--no-regions",
    default=True,
    help="Write NAME-regions.nii.gz and NAME-regions.png beside the model.  [default: yes]",
)
@feature_options
@method_options
@predict_only_option
@label_options
@table_options
@json_option
def train(
    data: str,
    output: Path,
    regions: bool,
    predict_only: bool,
    features: Features,
    method: Method,
    table: SubjectTable,
    as_json: bool,
) -> None:
    """Learn a mask and a classifier from a cohort."""
    from evergrow.model import atomic_path, atomic_write
    from evergrow.mri.model import ScanModel, group_labels
    from evergrow.mri.regions import describe_statistic, draw_regions, find_regions
    from evergrow.mri.scans import Cohort

    classifier, settings = table.prepare(method.create()), features.settings(method.seed)
    subjects = table.for_training(data, features)
    endings = {"map": "nii.gz", "picture": "png"} if regions else {}
    files = {
        kind: output.with_name(f"{output.stem}-regions.{end}") for kind, end in endings.items()
    }
    for path in (output, *files.values()):
        check_output(path, data, *features.files, *subjects.images)
    group_labels(subjects, classifier)
    readers = classifier.readers = classifier.readers.within([data])
    with progress(READING) as advance:
        cohort = Cohort.read(subjects.images, settings, advance)
    model = ScanModel.train(subjects, settings, classifier, cohort)
    del cohort  # the picture needs the room

    extractor = model.extractor
    with turn_to_write(output), ExitStack() as drafts:
        if regions:
            draft = drafts.enter_context(atomic_path(files["map"], readers))
            extractor.statistic_image().to_filename(draft)
            draw_regions(extractor, drafts.enter_context(atomic_write(files["picture"], readers)))
        model.save(output, predict_only)

    if extractor.regions is None and extractor.n_significant < len(extractor.voxels):
        note(
            f"Note: {counted(extractor.n_significant, 'voxel')} differed at p < "
            f"{settings.p_value:g}, so the strongest {len(extractor.voxels)} were kept."
        )
    found = find_regions(extractor)
    if as_json:
        print_json(summarise(model) | files | {"regions": [asdict(region) for region in found]})
        return
    print_facts(describe(model, subjects) | {"saved to": output} | files)
    say()
    say(f"Strongest of {counted(len(found), 'region')} ({describe_statistic(extractor)}):")
    print_table(
        ["region", "x", "y", "z", "mm3", "statistic"],
        [
            [r.name, *(f"{mm:g}" for mm in r.position), f"{r.volume:,.0f}", f"{r.statistic:.1f}"]
            for r in found[:REGIONS_SHOWN]
        ],
    )


@command.command()
@click.argument("path", metavar="MODEL", type=MODEL)
@click.argument("data", metavar="SUBJECTS", type=TABLE)
@click.option("-o", "--output", type=OUTPUT, help="Write the result here and keep MODEL as it is.")
@click.option("--new-classes", is_flag=True, help="Learn labels that the model does not know.")
@label_options
@table_options
@json_option
def update(
    path: Path,
    data: str,
    output: Path | None,
    new_classes: bool,
    table: SubjectTable,
    as_json: bool,
) -> None:
    """Adapt a model to more scans, without the earlier ones."""
    from evergrow.evaluation import confusion
    from evergrow.mri.model import ScanModel

    output = output or path
    with turn_to_write(output):
        model = ScanModel.load(path)
        subjects = table.for_model(data, model)
        check_output(output, data, *subjects.images)
        truth = known_labels(model, subjects, new_classes, ", or pass --new-classes")
        with progress(READING) as advance:
            rows = model.features(subjects, advance)
        before = confusion(truth, model.classifier.predict(rows)).accuracy
        if repeated := int(model.has_learned(rows).sum()):
            note(f"Note: {repeated:,} of these scans were learned before, and now count twice.")
        changes = model.update(subjects, rows)
        model.save(output)
    if as_json:
        summary = summarise(model) | {"rows": changes.rows, "skipped": subjects.skipped}
        summary |= {"total_rows": model.classifier.rows_learned, "accuracy_before": before}
        print_json(summary | {"new_classes": list(map(str, changes.new_classes))})
    else:
        learned = f"{counted(changes.rows, 'scan')} ({percent(before)} were right before)"
        print_facts({"learned": learned, **describe(model, subjects), "saved to": output})


@command.command()
@click.argument("path", metavar="MODEL", type=MODEL)
@click.argument("data", metavar="SUBJECTS", type=TABLE)
@click.option("-o", "--output", type=OUTPUT, help="A file to write.  [default: standard output]")
@question_options
@table_options
def predict(path: Path, data: str, output: Path | None, table: SubjectTable, **asked: Any) -> None:
    """Write a prediction for each scan, as CSV on standard output."""
    from evergrow.answering import Questions
    from evergrow.mri.model import ScanModel
    from evergrow.tables import open_writer

    model, questions = ScanModel.load(path), Questions(**asked)
    questions.check(model.classifier)
    subjects = table.for_model(data, model, labelled=False)
    check_output(output, path, data, *subjects.images)
    with open_writer(output) as writer:
        with progress(READING) as advance:
            rows = model.features(subjects, advance)
        columns = {subjects.id_source: subjects.ids} if subjects.id_source else {}
        columns |= {"image": list(map(str, subjects.images))}
        writer.write(columns | questions.columns(model.classifier, rows))


@command.command()
@click.argument("files", metavar="[MODEL] SUBJECTS", type=TABLE, nargs=-1, required=True)
@split_options
@feature_options
@method_options
@label_options
@table_options
@json_option
def evaluate(
    files: tuple[str, ...],
    group: str | None,
    positive: str | None,
    features: Features,
    method: Method,
    table: SubjectTable,
    as_json: bool,
    **splitting: Any,
) -> None:
    """Cross-validate by subject, choosing the voxels anew in each fold, or test a saved MODEL.

    Scans of one subject stay together: --group defaults to a column such as participant_id, or to
    the sub-NAME in the file names. --positive defaults to the class that is not the controls.
    """
    from evergrow.mri.model import ScanModel
    from evergrow.mri.validation import cross_validate_subjects, score_model

    if len(files) > 2:
        raise click.UsageError("Give one table of subjects, after a model if there is one.")
    saved, data = len(files) == 2, files[-1]
    check_choices(saved, False, splitting)
    splitting = {name: value for name, value in splitting.items() if value is not None}
    if not saved:
        classifier, settings = table.prepare(method.create()), features.settings(method.seed)
        subjects = table.for_training(data, features, group)
        with progress("Reading and testing") as advance:
            scores = cross_validate_subjects(
                subjects,
                settings,
                classifier,
                positive,
                advance,
                seed=method.seed or 0,
                **splitting,
            )
    elif features:
        raise click.UsageError("A saved model keeps its features; drop the options for them.")
    else:
        model = ScanModel.load(files[0])
        method.check_matches(model.classifier)
        subjects = table.for_model(data, model, group=group)
        known_labels(model, subjects)
        with progress(READING) as advance:
            scores = score_model(model, subjects, positive, advance)

    if subjects.ids is None:
        note("Note: no column names the subjects, so each scan counts as one; --group names it.")
    if scores.get("on_learned_scans"):
        note("Note: the model has learned every one of these scans, so the scores flatter it.")
    facts = {"target": subjects.target, "group": subjects.id_source, "skipped": subjects.skipped}
    if as_json:
        print_json(facts | scores)
        return
    facts["subjects"] = scores["subjects"]
    facts["left out"] = scores.get("left_out") and f"{scores['left_out']:,} that the model learned"
    spread = "over bootstrap samples of subjects" if saved else "between splits"
    facts["+/-"] = "spread" in scores and f"standard deviation {spread}"
    print_scores(scores, {name: value for name, value in facts.items() if value})


def known_labels(
    model: ScanModel, subjects: Subjects, allow_new: bool = False, hint: str = ""
) -> list[Any]:
    """Cohorts name their groups differently, and AD must not become a class beside demented."""
    labels: list[Any] = model.classifier.match_labels(subjects.batch()).tolist()
    known = model.classifier.classes.tolist()
    new = [label for label in dict.fromkeys(labels) if label not in known]
    if new and not allow_new:
        raise InputError(
            f"the model knows {listing(map(repr, known))}, not {listing(map(repr, new))}; "
            f"match them with --relabel OLD=NEW{hint}"
        )
    return labels


def summarise(model: ScanModel) -> dict[str, Any]:
    extractor = model.extractor
    return model.classifier.summary() | {
        "voxel_size": extractor.grid.voxel_size,
        "fwhm": extractor.fwhm,
        "mask_voxels": len(extractor.mask),
        "kept_voxels": len(extractor.voxels),
        "covariates": [covariate.name for covariate in extractor.covariates],
    }


def describe(model: ScanModel, subjects: Subjects) -> dict[str, Any]:
    facts = summarise(model)
    lines = {
        "scans": f"{facts['rows']:,}",
        **skipped_facts(subjects.skipped),
        "target": subjects.target,
        "classes": listing(f"{label} ({count:,})" for label, count in facts["classes"].items()),
        "mask": f"{facts['mask_voxels']:,} voxels of {facts['voxel_size']:g} mm",
        "smoothing": f"{facts['fwhm']:g} mm",
        "features": f"{len(facts['features']):,} from {counted(facts['kept_voxels'], 'voxel')}",
        "covariates": listing(facts["covariates"]),
        "classifier": listing(
            [facts["method"], counted(facts["neurons"], "neuron"), counted(facts["trees"], "tree")]
        ),
    }
    return {name: line for name, line in lines.items() if line}
