from types import SimpleNamespace

import numpy as np
import pytest

from evergrow.tables import ReadOptions, delimited, open_table


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(params=["as small", "as large"])
def either_size(request, monkeypatch):
    """Runs a test a second time the way that large files are read."""
    if request.param == "as large":
        monkeypatch.setattr(delimited, "_LARGE_FILE", 0)


def _read(
    path,
    target="last",
    *,
    model=None,
    labelled=True,
    keep=(),
    ignore=(),
    text=(),
    task=None,
    **options,
):
    with open_table(path, ReadOptions(**options)) as table:
        if model is None:
            layout = table.layout(target, keep, ignore, text, task=task)
        else:
            layout = table.layout_for(model, None, keep, ignore, text, labelled)
        rows, labels = [], []
        for batch in table.batches(layout):
            rows += [
                [_cell(batch, j, value) for j, value in enumerate(row)]
                for row in batch.values.tolist()
            ]
            labels += [] if batch.labels is None else batch.labels.tolist()
        return SimpleNamespace(
            rows=rows,
            labels=labels,
            layout=layout,
            features=list(layout.features),
            ignored=layout.ignored,
            notes=" | ".join(table.notes),
            skipped=table.rows_skipped,
        )


def _cell(batch, position, value):
    if np.isnan(value):
        return None
    return batch.categories[position][int(value)] if position in batch.categories else value


@pytest.fixture(scope="session")
def read():
    """`read(path)` gives the rows as lists, with None for a missing cell, and all else seen."""
    return _read
