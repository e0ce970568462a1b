"""What the commands that change a model must do to the rows stored beside it.

Call these with the model's lock, after `catch_up` and after the model is saved to `path`.
"""

from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from evergrow.answering.journal import Entry, align, position_in
from evergrow.answering.rows import RowParser
from evergrow.answering.store import Store
from evergrow.errors import InputError
from evergrow.model import Batch, Model, save
from evergrow.model.cells import look, spelling
from evergrow.model.columns.missing import NO_LABEL, is_marker
from evergrow.model.columns.reading import cells_of
from evergrow.model.inputs import as_codes


def forget_stored(model: Model, path: Path, batches: Iterable[Batch] | None = None) -> int:
    """Delete the stored rows that equal any of these in all the model's columns, to the last byte.

    Where the rows are not known, all those that were learned go, and those that wait stay.
    Returns how many went.
    """
    with closing(Store(path)) as store:
        if not store.exists:
            return 0
        facts = store.facts()
        if (position_in(model, facts) or 0) > facts.get("saved", 0):
            save(model, path)  # the journal is about to go, so the file must have its rows
        align(model, store)
        blocks = (block for batch in batches or () for block in batch.blocks())
        unwanted = {key for block in blocks for key in _keys(model, block)}
        parser = RowParser(model, lambda _: None, **facts.get("reading", {}))

        def without_unwanted(entries: list[Any]) -> list[Any]:
            try:
                keys = _keys(model, parser.batch([Entry(*entry).row() for entry in entries]))
            except InputError:  # a row that the model cannot read equals none that it can
                if half := len(entries) // 2:
                    return without_unwanted(entries[:half]) + without_unwanted(entries[half:])
                return entries
            return [None if k in unwanted else e for k, e in zip(keys, entries, strict=True)]

        count = store.drop_learned(after=0) if batches is None else store.change(without_unwanted)
        store.scrub()
        return count


def rename_stored(path: Path, renamed: Mapping[str, str]) -> None:
    """Rename the stored rows' cells, or their labels would bring the old columns back."""

    def with_new_names(entry: Entry) -> Entry:
        return entry._replace(cells={renamed.get(key, key): v for key, v in entry.cells.items()})

    with closing(Store(path)) as store:
        if store.exists and renamed:
            store.change(lambda entries: [with_new_names(Entry(*entry)) for entry in entries])


def _keys(model: Model, batch: Batch) -> list[tuple[Any, ...]]:
    """What each row means to the model, however it was spelled."""
    match = model.match_columns(batch)
    X = model.schema.encode(batch, match)[:, model.schema.slots]
    keys = np.where(np.isnan(X), np.array(None), X)
    # Categories that the model does not know, or no longer knows, all have one code.
    for j in model.schema.categories:
        if (at := match.position(j)) >= 0:
            values, indices = cells_of(batch, at)
            texts = [
                None if is_marker(v, NO_LABEL) else look(spelling(v)).casefold() for v in values
            ]
            keys[:, j] = np.array([*texts, None], object)[as_codes(indices)]
    return list(map(tuple, keys.tolist()))
