"""Which categories a model keeps when not all of them fit: those that most rows use."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from evergrow.learners.base import Learner
from evergrow.model.batch import Batch
from evergrow.model.columns.categories import Categories, size_of
from evergrow.model.columns.missing import NO_LABEL, is_marker
from evergrow.model.columns.reading import cells_of
from evergrow.model.inputs import as_codes
from evergrow.model.matching import Match
from evergrow.model.schema import Schema

COUNTED = 2  # times as many values as fit are counted, so that a late one can catch up


def make_room(schema: Schema, learner: Learner) -> Schema:
    """Have the learner forget the least used categories, until `schema.spare` bytes are free."""
    ranked = sorted(
        (uses, j, code)
        for j, known in schema.categories.items()
        for code, uses in enumerate(
            learner.category_uses(schema.slots.item(j), len(known)).tolist()
        )
        if known[code] is not None
    )
    released: dict[int, list[int]] = {}
    room = schema.budget - schema.category_bytes
    for _, j, code in ranked:
        if room >= schema.spare:
            break
        released.setdefault(j, []).append(code)
        room += size_of(schema.categories[j][code])
    for j, codes in released.items():
        learner.forget_categories(schema.slots.item(j), np.sort(codes))
    kept = {j: schema.categories[j].releasing(codes) for j, codes in released.items()}
    return replace(schema, categories=schema.categories | kept)


class Uses:
    """Counts the categories of a whole table in bounded memory, before any is learned."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[int, Any]] = Counter()

    def count(self, schema: Schema, batch: Batch, match: Match) -> None:
        for j in schema.categories:
            if (at := match.position(j)) >= 0:
                values, indices = cells_of(batch, at)
                rows = np.bincount(as_codes(indices) + 1, minlength=1)[1:]
                used = zip(values, rows.tolist(), strict=False)
                self._counts.update(
                    {(j, v): n for v, n in used if n and not is_marker(v, NO_LABEL)}
                )
        if len(self._counts) * size_of("") > 2 * COUNTED * schema.budget:
            self._counts = Counter(
                {key: self._counts[key] for key in self._commonest(COUNTED * schema.budget)}
            )

    def filling(self, schema: Schema) -> Schema:
        """The schema with the commonest values for its categories."""
        kept = {j: Categories() for j in schema.categories}
        for j, value in self._commonest(schema.budget):
            if kept[j].is_new(value, fold_case=False):
                kept[j] = kept[j].adding(value)
        return replace(schema, categories=kept)

    def _commonest(self, room: int) -> Iterable[tuple[int, Any]]:
        for key, _ in self._counts.most_common():
            if (size := size_of(key[1])) <= room:
                room -= size
                yield key
