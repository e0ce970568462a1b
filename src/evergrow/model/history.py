"""The updates that made a model. An update is the rows between two calls to settle."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

from evergrow.errors import InputError
from evergrow.model.residuals import in_figures

MOST_NAMES, LONGEST_NAME = 20, 80
LEADING_SCORES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "accuracy": ("accuracy", "{:.1%}".format),
    "log_loss": ("log loss", "{:.3f}".format),
    "mae": ("mean error", in_figures),
}

Scores = dict[str, float | None]


@dataclass(frozen=True)
class Source:
    """A table as it was given. Its `digest` is the sum of its labelled rows' hashes."""

    name: str | None = None
    digest: int | None = None
    length: int = 0


@dataclass(frozen=True)
class Update:
    number: int
    end: int  # the model's rows after it
    rows: int
    source: Source = field(default_factory=Source)
    repeated: int = 0  # rows of the source that had been learned, and were skipped
    forgotten: int = 0
    verdict: str | None = None
    before: Scores | None = None  # of the model's answers to the rows, before it learned them
    expected: Scores | None = None
    new_classes: tuple[str, ...] = ()
    new_columns: tuple[str, ...] = ()

    @cached_property
    def n_bytes(self) -> int:
        return len(json.dumps(self.summary()))

    def summary(self) -> dict[str, Any]:
        return {
            "update": self.number,
            "source": self.source.name,
            "rows": self.rows,
            "repeated": self.repeated,
            "forgotten": self.forgotten,
            "verdict": self.verdict,
            "before": self.before,
            "expected": self.expected,
            "new_classes": list(self.new_classes),
            "new_columns": list(self.new_columns),
        }


@dataclass(frozen=True)
class History:
    """The latest updates, of which the first began at row `start`. It is never changed in place.

    The rows, classes and columns past the counts here are those of the update under way.
    """

    updates: tuple[Update, ...] = ()
    start: int = 0
    number: int = 0  # of the update under way
    classes: int = 0
    columns: int = 0

    @property
    def end(self) -> int:
        return self.updates[-1].end if self.updates else self.start

    @cached_property
    def n_bytes(self) -> int:
        return sum(update.n_bytes for update in self.updates)

    @property
    def spans(self) -> dict[int, range]:
        """Each update's rows, by its number."""
        starts = [self.start, *(update.end for update in self.updates)]
        return {
            u.number: range(start, u.end) for start, u in zip(starts, self.updates, strict=False)
        }

    def closing(
        self, rows: int, classes: Sequence[str], columns: Sequence[str], room: int, **facts: Any
    ) -> Self:
        """With the update under way listed, if it has rows. The oldest go when `room` runs out."""
        if rows == self.end:
            return self
        names = {"new_classes": classes[self.classes :], "new_columns": columns[self.columns :]}
        facts |= {key: _few(new) for key, new in names.items() if self.end}
        updates = (*self.updates, Update(self.number, rows, rows - self.end, **facts))
        history = type(self)(updates, self.start, self.number + 1, len(classes), len(columns))
        over = history.n_bytes - room
        while over > 0:
            oldest = history.updates[0]
            over -= oldest.n_bytes
            history = replace(history, updates=history.updates[1:], start=oldest.end)
        return history

    def named(self, name: str) -> Self:
        """With the last update's source called this."""
        last = [replace(u, source=replace(u.source, name=name)) for u in self.updates[-1:]]
        return replace(self, updates=(*self.updates[:-1], *last))

    def rows_of(self, number: int) -> range:
        if not isinstance(number, Integral) or isinstance(number, bool):
            raise InputError(f"an update is given by its number, not {number!r}")
        if (span := self.spans.get(number)) is not None:
            return span
        if 0 <= number < self.number:
            raise InputError(f"update {number} is too old for the history; forget its rows instead")
        raise InputError(f"there is no update {number}; the last is {self.number - 1}")

    def update_at(self, row: int) -> int | None:
        """The number of the update that brought a row, counted from 0."""
        return next((number for number, span in self.spans.items() if row in span), None)

    def after_forgetting(
        self,
        gone_in: Callable[[range], int],
        moved: Callable[[int], int],
        classes: Sequence[str],
        columns: Sequence[str],
    ) -> Self:
        """With only these classes and columns named, and no digest that a gone row is part of."""
        updates, touched, left = (
            [],
            bool(gone_in(range(self.start))),
            set(_cut([*classes, *columns])),
        )
        for update, span in zip(self.updates, self.spans.values(), strict=True):
            gone = min(gone_in(span), update.rows)
            touched |= bool(gone)  # a later table may have repeated the rows
            changed = replace(
                update,
                end=moved(update.end),
                rows=update.rows - gone,
                forgotten=update.forgotten + gone,
                source=Source(update.source.name) if touched else update.source,
                new_classes=tuple(name for name in update.new_classes if name in left),
                new_columns=tuple(name for name in update.new_columns if name in left),
            )
            updates.append(changed)
        return type(self)(
            tuple(updates), moved(self.start), self.number, len(classes), len(columns)
        )


def beside_expected(before: Scores | None, expected: Scores | None) -> str:
    """An update's leading scores in words, or nothing if it has none."""
    if not (before and expected):
        return ""
    return ", ".join(
        f"{name} {form(before[key])} (expected {form(expected[key])})"
        for key, (name, form) in LEADING_SCORES.items()
        if before.get(key) is not None and expected.get(key) is not None
    )


def remarks(update: Mapping[str, Any]) -> str:
    """What is worth saying about an update, from its `summary()`."""
    parts = [update["verdict"], beside_expected(update["before"], update["expected"])]
    parts += [f"{update[key]:,} {key}" for key in ("repeated", "forgotten") if update[key]]
    for kind in ("classes", "columns"):
        parts += [f"new {kind}: {', '.join(names)}" for names in [update[f"new_{kind}"]] if names]
    return "; ".join(filter(None, parts))


def _few(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(_cut(names[:MOST_NAMES]))


def _cut(names: Sequence[str]) -> list[str]:
    return [name[:LONGEST_NAME] for name in names]
