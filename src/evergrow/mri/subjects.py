"""A table of subjects, such as a BIDS participants.tsv: each row's image, label and covariates."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from evergrow.errors import InputError
from evergrow.model import Batch
from evergrow.model.cells import shown, spelling
from evergrow.model.columns.missing import NO_TEXT
from evergrow.model.columns.numbers import as_number
from evergrow.mri.covariates import Columns
from evergrow.mri.files import FIELD, Texts, find_images, image_columns, names_image, read_texts
from evergrow.tables import Layout, Table
from evergrow.tables.wording import listing

# Names in lower case without separators. Among subject names the earlier wins; RID and PTID are
# those of ADNI.
TARGET_NAMES = ("diagnosis", "dx", "group", "class", "label", "target")
SUBJECT_NAMES = ("participantid", "subjectid", "subject", "participant", "patientid", "ptid", "rid")
BIDS_SUBJECT = re.compile(r"(?:^|/)(sub-[A-Za-z0-9+]+)[^/]*$")


@dataclass(frozen=True)
class Request:
    """What to take from a table. Where something is None, the table decides.

    `images` is a column or a pattern. The `usual` ones are a model's, to fall back on.
    `covariates` says of each whether it is text. `relabel` maps the table's labels to others.
    """

    labelled: bool = True
    target: str | None = None
    images: str | None = None
    usual_target: str | None = None
    usual_images: str | None = None
    covariates: Mapping[str, bool | None] = field(default_factory=dict)
    group: str | None = None
    relabel: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Subjects:
    """One entry for each scan. `pattern` is how they were found, if it suits another folder too."""

    images: Sequence[Any]
    labels: Any = None
    covariates: Columns = field(default_factory=dict)
    from_file: bool = False
    target: str | None = None
    pattern: str | None = None
    ids: list[str] | None = None
    id_source: str | None = None
    skipped: int = 0

    def batch(self, features: Any = None, names: tuple[str, ...] | None = None) -> Batch:
        """The labels, with the scans' features where those are known."""
        values = np.zeros((len(self.images), 1)) if features is None else features
        return replace(Batch.from_data(values, self.labels), names=names, from_file=self.from_file)

    def take(self, rows: Iterable[int]) -> Subjects:
        chosen = list(rows)

        def pick(values: Any) -> Any:
            return None if values is None else np.asarray(values, object)[chosen].tolist()

        return replace(
            self,
            images=[self.images[row] for row in chosen],
            labels=pick(self.labels),
            covariates={name: pick(values) for name, values in self.covariates.items()},
            ids=pick(self.ids),
        )


def read_subjects(table: Table, request: Request) -> Subjects:
    """Rows without a label are skipped and counted, unless the request needs no labels."""
    if any(map(names_image, table.names)):
        raise InputError(f"the first row of {table.name} names an image; pass --no-header")
    target = _target(table, request) if request.labelled else None
    batch, texts = read_texts(table, _layout(table, target, request))
    labels = None if target is None else _relabelled(batch.labels, request.relabel)
    rows = [row for row in range(len(batch)) if labels is None or labels[row] is not None]
    if not rows:
        raise InputError(f"no row of {table.name} has a label")

    if len(table.paths) > 1:
        raise InputError("give one table of subjects, since image paths start from its folder")
    pattern, folder = _pattern(table, texts, request), Path(table.paths[0]).parent
    images, start = find_images(pattern, texts, rows, folder)
    if target is not None:
        _refuse_repeats(images, rows)
    kept = {name: [cells[row] for row in rows] for name, cells in texts.items() if name != target}
    id_source: str | None
    ids: list[str] | None
    if request.group is not None:
        id_source = table.column(request.group)
        ids = [texts[id_source][row] for row in rows]
    else:
        id_source, ids = _identify(kept, images)
    # Another cohort may reuse the ids, so a pattern that names a place must not be reused.
    portable = start == folder and not pattern.startswith(("/", "~", ".."))
    return Subjects(
        images=images,
        labels=None if labels is None else [labels[row] for row in rows],
        covariates={name: _cells(batch, i, rows) for i, name in enumerate(request.covariates)},
        from_file=True,
        target=target,
        pattern=pattern if portable else None,
        ids=ids,
        id_source=id_source,
        skipped=len(batch) - len(rows),
    )


def subject_keys(subjects: Subjects) -> list[str] | None:
    """What tells one subject from another, whatever the letter case."""
    if subjects.ids is None:
        return None
    keys = [spelling(cell).casefold() for cell in subjects.ids]
    for image, key in zip(subjects.images, keys, strict=True):
        if key in NO_TEXT:
            raise InputError(f"{image} has no {subjects.id_source}, so its subject is unknown")
    return keys


def _target(table: Table, request: Request) -> str:
    if request.target is not None:
        return table.column(request.target)
    if request.usual_target is not None:
        try:
            return table.column(request.usual_target)
        except InputError as error:
            raise InputError(f"{error}; name the column of labels with --target") from None
    # Sex and handedness look like labels too, so only a name is evidence.
    named = [name for name in table.names if _bare(name) in TARGET_NAMES]
    if len(named) != 1:
        choices = listing(named or table.names, 20)
        raise InputError(f"name the column of labels in {table.name} with --target: {choices}")
    return named[0]


def _layout(table: Table, target: str | None, request: Request) -> Layout:
    names = [table.column(name) for name in request.covariates]
    if target in names:
        raise InputError(f"{shown(target)} is the target, so it cannot be a covariate")
    kinds = list(request.covariates.values())
    found: set[str] = set()
    if None in kinds:
        others = [name for name in table.names if name not in (target, *names)]
        judged = table.layout(target, keep=names, ignore=others)
        judged.require_classes("a classifier of scans")
        found = {*judged.text_columns, *judged.times}  # a day of scanning is a batch
    text = [
        n for n, kind in zip(names, kinds, strict=True) if kind or (kind is None and n in found)
    ]
    return Layout(target, tuple(names), frozenset(text))


def _relabelled(labels: Any, relabel: Mapping[str, str]) -> list[str | None]:
    mapping = {spelling(old): new for old, new in relabel.items()}
    return [label and (mapping.get(spelling(label), label) or None) for label in labels]


def _pattern(table: Table, texts: Texts, request: Request) -> str:
    wanted, columns = request.images, image_columns(texts)
    if wanted is None:
        usual = request.usual_images
        if len(columns) == 1:
            return f"{{{columns[0]}}}"
        if usual is None or (columns and usual[1:-1] not in columns):
            found = (
                f"several columns of images ({listing(columns)})" if columns else "no image paths"
            )
            raise InputError(
                f"{table.name} has {found}; give --images a column, or a pattern such as "
                "'{participant_id}/anat/mwp1*.nii'"
            )
        wanted = usual
    if FIELD.search(wanted):
        return FIELD.sub(lambda name: f"{{{table.column(name[1])}}}", wanted)
    if names_image(wanted):
        raise InputError(
            "an --images pattern needs a column in braces, as in '{participant_id}.nii'"
        )
    return f"{{{table.column(wanted)}}}"


def _refuse_repeats(images: list[Path], rows: list[int]) -> None:
    first: dict[Path, int] = {}
    for image, row in zip(images, rows, strict=True):
        if (earlier := first.setdefault(image.resolve(), row)) != row:
            raise InputError(f"{image} is the image of both row {earlier + 1} and row {row + 1}")


def _identify(texts: Texts, images: list[Path]) -> tuple[str | None, list[str] | None]:
    """Whose scan each one is, and where that was read."""
    by_name = {_bare(name): name for name in texts}
    for name in SUBJECT_NAMES:
        if name in by_name:
            return by_name[name], texts[by_name[name]]
    found = [match[1] for image in images if (match := BIDS_SUBJECT.search(image.as_posix()))]
    if len(found) == len(images):
        return "participant_id", found
    # An id under another name takes many values. One that repeats is the one that could leak.
    candidates = [
        (len(set(cells)), name)
        for name, cells in texts.items()
        if len(set(cells)) >= max(5, len(cells) / 10)
        and not {cell.lower() for cell in cells} & NO_TEXT
        and name not in image_columns({name: cells})
        and (re.search("(id|subj|pers|patient)", name.lower()) or _is_text(cells))
    ]
    if not candidates:
        return None, None
    name = min(candidates)[1]
    return name, texts[name]


def _is_text(cells: list[str]) -> bool:
    """Words or codes, as opposed to numbers and dates."""
    return all(as_number(cell) is None and re.search(r"[^\W\d]", cell) for cell in cells)


def _cells(batch: Batch, column: int, rows: list[int]) -> list[Any]:
    values = batch.values[rows, column].tolist()
    levels = batch.categories.get(column)
    if levels is None:
        return list(values)
    return [None if np.isnan(value) else levels[int(value)] for value in values]


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
