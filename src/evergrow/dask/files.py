"""Training on files, each of which is one partition and is read by a worker."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import dask

from evergrow.dask.census import Census
from evergrow.dask.cluster import connected
from evergrow.dask.training import check_method, train
from evergrow.errors import InputError
from evergrow.learners import REGRESS
from evergrow.model import Batch, Model
from evergrow.tables import Layout, ReadOptions, open_table


def fit_files(
    model: Model,
    paths: list[str],
    options: ReadOptions,
    layout: Layout,
    scheduler: str,
    advance: Callable[[float], None] = lambda share: None,
) -> Census:
    """Fit `model` to files that the workers see at the same paths. Returns what was counted."""
    check_method(model)
    for path in paths:
        if path == "-" or not Path(path).is_file():
            raise InputError(f"workers can read only files, and {path!r} is not one")
    first, *others = (str(Path(path).absolute()) for path in paths)
    files = [File([first], options, layout), *(File([first, p], options, layout) for p in others)]
    parts = [dask.delayed(file, traverse=False) for file in files]
    with connected(scheduler, workers=len(files)) as client:
        return train(model, parts, client, File.census, advance)


@dataclass(frozen=True)
class File:
    """The batches of the last of `paths`, whose columns are matched to those of the first."""

    paths: list[str]
    options: ReadOptions
    layout: Layout

    def __iter__(self) -> Iterator[Batch]:
        with open_table(self.paths, self.options) as table:
            yield from table.batches(self.layout, first=len(self.paths) - 1)

    def census(self) -> Census:
        with open_table(self.paths, self.options) as table:
            batches = table.batches(self.layout, first=len(self.paths) - 1)
            census = Census.of(batches, self.layout.task == REGRESS)
        own = "" if len(self.paths) == 1 else self.paths[-1]
        census.notes = [note for note in table.notes if note.startswith(own)]
        census.bad_rows = table.rows_skipped
        return census
