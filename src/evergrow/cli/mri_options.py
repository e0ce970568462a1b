"""The options of the `mri` commands: where the scans are, and how they become features."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from evergrow.cli.learning import print_notes
from evergrow.cli.options import Command, label_case_option, with_options
from evergrow.cli.reading import Reading, reading_options
from evergrow.errors import InputError
from evergrow.mri.settings import VOXEL_FWHM, FeatureSettings

if TYPE_CHECKING:
    from evergrow.model import Model
    from evergrow.mri.model import ScanModel
    from evergrow.mri.subjects import Subjects

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

FEATURE_OPTIONS = [
    click.option(
        "--covariate",
        "covariates",
        metavar="COLUMN",
        multiple=True,
        help="Allow for a column such as age, sex or head size. Repeat it, or list several.",
    ),
    click.option(
        "--fwhm",
        type=float,
        metavar="MM",
        help=f"Smoothing; 0 for maps smoothed already.  [default: {VOXEL_FWHM:g}; 0 with --atlas]",
    ),
    click.option(
        "--voxel-size", type=float, metavar="MM", help="[default: the maps' own, but at least 2]"
    ),
    click.option("--mask", type=FILE, help="Use only the voxels where this image is above 0."),
    click.option(
        "--mask-threshold",
        type=float,
        help=f"The least mean grey matter of a voxel.  [default: {FeatureSettings.mask_threshold}]",
    ),
    click.option(
        "--p-value",
        type=float,
        help=f"Keep voxels under this uncorrected p.  [default: {FeatureSettings.p_value}]",
    ),
    click.option(
        "--max-voxels",
        type=int,
        help=f"Keep at most this many, the strongest.  [default: {FeatureSettings.max_voxels}]",
    ),
    click.option(
        "--ica", "n_components", type=int, metavar="N", help="Reduce to N independent components."
    ),
    click.option("--atlas", type=FILE, help="Use the means of this image's regions, not voxels."),
    click.option(
        "--region-names", type=FILE, help="A table of the atlas's regions, with index and name."
    ),
]

images_option = click.option(
    "--images",
    metavar="COLUMN|PATTERN",
    help="A column of paths, or a pattern such as '{participant_id}/anat/mwp1*.nii', starting "
    "from the table's folder.  [default: the column of NIfTI paths]",
)
_relabel_option = click.option(
    "--relabel",
    metavar="OLD=NEW",
    multiple=True,
    help="Read one label as another, such as AD=demented. OLD= skips those rows.",
)
label_options = with_options([_relabel_option, label_case_option])


@dataclass(frozen=True)
class Features:
    """What the user chose about features. It is false if they chose nothing."""

    covariates: tuple[str, ...]
    chosen: dict[str, Any]

    def __bool__(self) -> bool:
        return bool(self.covariates or self.chosen)

    @property
    def files(self) -> list[Path]:
        return [value for value in self.chosen.values() if isinstance(value, Path)]

    def settings(self, seed: int | None) -> FeatureSettings:
        from evergrow.mri.atlas import read_region_names

        chosen: dict[str, Any] = self.chosen | {"random_state": seed or 0}
        if "region_names" in chosen:
            if "atlas" not in chosen:
                raise InputError("--region-names needs --atlas")
            chosen["region_names"] = read_region_names(chosen["region_names"])
        if "atlas" in chosen and "max_voxels" in chosen:
            raise InputError("--max-voxels does not apply with --atlas, which keeps every region")
        return FeatureSettings(**chosen)


def feature_options(command: Command) -> Command:
    """Adds the options above as one argument, `features: Features`."""

    @wraps(command)
    def gathered(covariates: tuple[str, ...], **given: Any) -> None:
        names = [field.name for field in fields(FeatureSettings) if field.name in given]
        chosen = {name: value for name in names if (value := given.pop(name)) is not None}
        listed = (name.strip() for entry in covariates for name in entry.split(","))
        command(features=Features(tuple(dict.fromkeys(listed)), chosen), **given)

    return with_options(FEATURE_OPTIONS)(gathered)


@dataclass(frozen=True)
class SubjectTable:
    """What the user said about the table of subjects."""

    reading: Reading
    images: str | None
    relabel: tuple[str, ...]
    label_case: Any

    def prepare(self, classifier: Model) -> Model:
        """The classifier, set to read this table's labels."""
        if classifier.regression:
            raise click.UsageError("The mri commands only classify.")
        classifier.label_case = self.label_case
        return classifier

    def for_training(self, data: str, features: Features, group: str | None = None) -> Subjects:
        text = self.reading.text
        kinds = {name: True if name in text else None for name in features.covariates}
        return self._read(data, covariates=kinds, group=group)

    def for_model(self, data: str, model: ScanModel, **request: Any) -> Subjects:
        self.prepare(model.classifier)
        kinds = {c.name: c.levels is not None for c in model.extractor.covariates}
        usual = {"usual_target": model.classifier.target, "usual_images": model.pattern}
        return self._read(data, covariates=kinds, **usual, **request)

    def _read(self, data: str, **request: Any) -> Subjects:
        from evergrow.mri.files import is_bare_list, names_image
        from evergrow.mri.subjects import Request, read_subjects

        reading = self.reading
        if reading.keep or reading.ignore:
            raise InputError(
                "no column is used unless --covariate names it: drop --keep and --ignore"
            )
        if not reading.options["na_label"]:  # BIDS spells a missing cell n/a
            missing = (*reading.options["missing"], "n/a")
            reading = replace(reading, options=reading.options | {"missing": missing})
        given = Request(target=reading.target, images=self.images, relabel=self._map(), **request)
        if names_image(data):
            raise InputError(f"{data} is an image; give a table with a row for each scan")
        if is_bare_list(Path(data)):
            reading = replace(
                reading, options=reading.options | {"header": False, "delimiter": "\t"}
            )
        with reading.open(data) as table:
            subjects = read_subjects(table, given)
            print_notes(table)
        return subjects

    def _map(self) -> Mapping[str, str]:
        pairs = [entry.partition("=") for entry in self.relabel]
        for old, equals, _ in pairs:
            if not equals:
                raise InputError(f"--relabel takes OLD=NEW, not {old!r}")
        return {old.strip(): new.strip() for old, _, new in pairs}


def table_options(command: Command) -> Command:
    """Adds --images and the options for reading tables as one argument, `table: SubjectTable`."""

    @wraps(command)
    def gathered(reading: Reading, images: str | None, **given: Any) -> None:
        labels = given.pop("relabel", ()), given.pop("label_case", "ask")
        command(table=SubjectTable(reading, images, *labels), **given)

    decorated: Any = images_option(reading_options(gathered))
    for option in decorated.__click_params__:
        option.hidden = option.name in ("keep", "ignore")  # no column is a feature here
    return cast(Command, decorated)
