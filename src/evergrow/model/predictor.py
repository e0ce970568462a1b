"""The half of a model that answers. Nothing here changes it, so threads may share one."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import InputError
from evergrow.learners import CLASSIFY, REGRESS
from evergrow.learners.base import Answerer, Learner
from evergrow.learners.memory import room_for_updates
from evergrow.model.batch import Batch
from evergrow.model.classes import Classes, LabelCase
from evergrow.model.explanation import Explanation
from evergrow.model.format.methods import read_learner, write_learner
from evergrow.model.history import History
from evergrow.model.limits import BLOCK_CELLS, MAX_CATEGORY_BYTES, MAX_SIMILAR_ROWS
from evergrow.model.matching import Match, refuse_absent
from evergrow.model.numbers import Numbers
from evergrow.model.readers import ANYONE, Readers
from evergrow.model.row_weights import ROW_WEIGHT
from evergrow.model.schema import Schema
from evergrow.model.settings import ClassWeight, is_regression

WEIGHT_NOTE = "weight_column"
IMPORTANCES = "importances"  # attached to a model that is saved without the rows to find them


@dataclass(eq=False, repr=False)
class Predictor:
    """A model's state. Answers with a column for each class have them in the order of `classes`.

    `ignored` maps the names of columns to pass over to the reason. `attachments` and `notes` are
    for applications, and are saved with the model. With `next_row`, answers are for a row whose
    label comes before the next row does, unless the settings name a `label_delay`. No file made
    from the model is open to others than `readers`. Those two and `label_case` are not saved.
    """

    learner: Learner
    schema: Schema = field(default_factory=Schema)
    labels: Classes = field(default_factory=Classes)
    counts: list[int] = field(default_factory=list)  # rows learned, by class code
    weights: dict[Any, float] | None = None
    rows_skipped: int = 0
    target: str | None = None
    ignored: dict[str, str] = field(default_factory=dict)
    attachments: dict[str, NDArray[Any]] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)
    history: History = field(default_factory=History)
    label_case: LabelCase = "ask"
    next_row: bool = False
    readers: Readers = ANYONE

    def __post_init__(self) -> None:
        cap = getattr(self.settings, "max_memory", None)
        budget = MAX_CATEGORY_BYTES if cap is None else min(MAX_CATEGORY_BYTES, int(cap) // 4)
        self.schema = replace(self.schema, budget=budget)
        if self.regression:
            self.labels = Numbers()
        # The names of the last batch learned and their match, since a stream repeats them.
        self._recent: tuple[tuple[str, ...], Match] | None = None

    def __getstate__(self) -> dict[str, Any]:
        # joblib gives back two arrays where a learner held one under two names, and a memory
        # map is read-only. Rebuilding the learner from its record mends both.
        return vars(self) | {"learner": (self.method, write_learner(self.learner))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, learner=read_learner(*state["learner"]))

    @property
    def method(self) -> str:
        return self.learner.method

    @property
    def settings(self) -> Any:
        return self.learner.settings  # type: ignore[attr-defined]

    @property
    def regression(self) -> bool:
        return is_regression(self.learner)

    @property
    def task(self) -> str:
        return REGRESS if self.regression else CLASSIFY

    @property
    def class_weight(self) -> ClassWeight:
        return "balanced" if getattr(self.settings, "balanced", False) else self.weights

    @property
    def weight_column(self) -> str | None:
        """The name under which files and pipes bring the rows' weights. It is never a feature."""
        name = self.notes.get(WEIGHT_NOTE)
        return name if isinstance(name, str) else None

    @weight_column.setter
    def weight_column(self, name: str) -> None:
        self.notes[WEIGHT_NOTE], self.ignored[name] = name, ROW_WEIGHT

    @property
    def classes(self) -> NDArray[Any]:
        return self.labels.sorted

    @property
    def class_counts(self) -> Ints:
        """The rows learned of each of `classes`."""
        return np.array(self.counts + [0] * len(self.labels.declared), np.int64)[self.labels.order]

    @property
    def rows_learned(self) -> int:
        return sum(self.counts)

    @property
    def class_names(self) -> list[str]:
        """The learned labels as text, by code."""
        return list(map(str, self.labels.by_code[: len(self.labels)].tolist()))

    @property
    def full_history(self) -> History:
        """With the rows that are not yet settled as its last update."""
        return self._history_closing()

    @property
    def n_bytes(self) -> int:
        """The memory that `max_memory` bounds."""
        return (
            self.learner.n_bytes + self.schema.n_bytes + self.labels.n_bytes + self.history.n_bytes
        )

    def predict(self, batch: Batch, allow_absent: bool = False) -> NDArray[Any]:
        """Each row's label or number. With `allow_absent`, a column that is lacking is missing."""
        return self.labels.answered(self._ask("scores", batch, allow_absent, self.labels.decided))

    def predict_row(self, row: Mapping[Any, Any]) -> Any:
        """One dict's label. Its keys match exactly, and it need share none with the model."""
        X = self._row_to_answer(row)
        scores = self._answerer().scores(X)
        return (
            scores.item()
            if type(self.labels) is Numbers
            else self.labels.by_code.item(scores.argmax())
        )

    def probabilities(self, batch: Batch, allow_absent: bool = False) -> Floats:
        arrange = partial(self.labels.arrange_scores, unseen=0.0)
        return self._ask("probabilities", batch, allow_absent, arrange)

    def row_probabilities(self, row: Mapping[Any, Any]) -> dict[Any, float]:
        """Each label's probability for one dict, whose keys match as in `predict_row`."""
        X = self._row_to_answer(row)
        return self.labels.by_label(self._answerer().probabilities(X))

    def scores(self, batch: Batch, allow_absent: bool = False) -> Floats:
        def arrange(scores: Floats) -> Floats:
            unseen = scores.min(axis=1, keepdims=True) - 1 if self.labels.declared else None
            return self.labels.arrange_scores(scores, unseen)

        return self._ask("scores", batch, allow_absent, arrange)

    def prediction_sets(
        self, batch: Batch, coverage: float = 0.9, allow_absent: bool = False
    ) -> Bools:
        """For each row, the classes that hold the true one with probability `coverage`."""
        arrange = partial(self.labels.arrange, unseen=False)
        return self._ask("prediction_sets", batch, allow_absent, arrange, _checked(coverage))

    def intervals(self, batch: Batch, coverage: float = 0.9, allow_absent: bool = False) -> Floats:
        """Shape (rows, 2): ranges that hold a regression's target with probability `coverage`."""
        return self._ask("intervals", batch, allow_absent, None, _checked(coverage))

    def novelty(self, batch: Batch, allow_absent: bool = False) -> Floats:
        """How unlike the learned rows each row is. To an empty model, all are wholly new."""
        return self._ask("novelty", batch, allow_absent) if self.counts else np.ones(len(batch))

    def worth_labelling(self, batch: Batch, allow_absent: bool = False) -> Floats:
        """How much the model would gain from each row's label. An empty one gains from all."""
        if not self.counts:
            return np.ones(len(batch))
        return self._ask("worth_labelling", batch, allow_absent)

    def explain(
        self, batch: Batch, allow_absent: bool = False, places: Ints | None = None
    ) -> Explanation:
        """What each column adds to each row's prediction, or to the class at each of `places`."""
        match, explain = self._match_to_predict(batch, allow_absent), self._ability("explain")
        wanted = None if places is None else self.labels.order[places]
        if wanted is not None and (wanted >= len(self.labels)).any():
            raise InputError("a class that no row has had cannot be explained")
        parts, done = [], 0
        for X in self._pieces(batch, match):
            parts.append(explain(X, None if wanted is None else wanted[done : done + len(X)]))
            done += len(X)
        codes, score, baseline, effects = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("classes", "score", "baseline", "column_effects")
        )
        effects, reference = self.schema.by_column(effects), parts[0].reference[self.schema.slots]
        labels = score if self.regression else self.labels.by_code[codes]
        return Explanation(labels, score, baseline, effects, self.schema, reference)

    def similar_rows(
        self, batch: Batch, count: int = 3, allow_absent: bool = False
    ) -> list[list[dict[str, Any]]]:
        """For each row, the nearest `count` that the model has kept: label, distance and cells."""
        check_similar(count)
        match, find = self._match_to_predict(batch, allow_absent), self._ability("similar_rows")
        found = []
        for block in batch.blocks():
            X, codes, distances = find(self._to_answer(block, match), count)
            labels, schema = self.labels.answered(codes).tolist(), self.schema
            for *known, cells in zip(labels, distances.tolist(), X[..., schema.slots], strict=True):
                rows = zip(*known, schema.decode(cells), strict=True)
                found.append([{"label": y, "distance": d, "row": row} for y, d, row in rows])
        return found

    @property
    def has_importances(self) -> bool:
        return bool(self.counts) and hasattr(self.learner, "importances")

    def importances(self) -> Floats:
        """Each column's share in what the columns do to the answers; all 0 if they do nothing."""
        kept = self.attachments.get(IMPORTANCES)
        if kept is not None and kept.shape == (len(self.schema.names),) and kept.dtype == float:
            return kept.copy()
        found: Floats = self._ability("importances")(self.schema.owners)
        return found / (found.sum() or 1)

    def match_columns(self, batch: Batch) -> Match:
        """The batch's `new`, `absent` and `case_matched` columns. Nothing is learned."""
        recent = self._recent
        if recent is not None and recent[0] == batch.names:
            return recent[1]
        return self.schema.match(batch, self.ignored)

    def match_labels(self, batch: Batch) -> NDArray[Any]:
        """The batch's labels as the model would answer them, with None or NaN for a missing one."""
        if batch.labels is None:
            raise InputError("the rows have no labels")
        return self.labels.match(batch.labels, batch.from_file, self.label_case)

    def summary(self) -> dict[str, Any]:
        """What the model is and has learned, as JSON values."""
        labels, history = map(str, self.classes.tolist()), self.full_history
        particular = self.learner.summary()
        for change in particular.get("changes", ()):
            change["update"] = history.update_at(change["row"] - 1)
        return {
            "method": self.method,
            "task": self.task,
            "rows": self.rows_learned,
            "skipped": self.rows_skipped,
            "target": self.target,
            "weight": self.weight_column,
            "features": list(self.schema.names),
            "text_columns": list(self.schema.text_columns),
            "time_columns": {name: t.kind for name, t in self.schema.time_columns.items()},
            "ignored": dict(self.ignored),
            "classes": dict(zip(labels, self.class_counts.tolist(), strict=True)),
            "neurons": self.learner.n_neurons,
            "trees": self.learner.n_trees,
            "memory": self.n_bytes,
            "settings": asdict(self.settings),
            "rows_held": self.learner.rows_held,
            "history": [update.summary() for update in history.updates],
            **particular,
        }

    def _history_closing(self, **facts: Any) -> History:
        room = room_for_updates(getattr(self.settings, "max_memory", None))
        names = self.class_names, self.schema.names
        return self.history.closing(self.rows_learned, *names, room, **facts)

    def _answerer(self) -> Answerer:
        return self.learner.for_next_row() if self.next_row else self.learner

    def _to_answer(self, batch: Batch, match: Match) -> Floats:
        X = self.schema.encode(batch, match)
        return self._held(X) if self.schema.latest else X

    def _row_to_answer(self, row: Mapping[Any, Any]) -> Floats:
        if (X := self.schema.encode_row(row) if self.counts else None) is None:
            batch = Batch.from_row(row, any_keys=True)
            X = self.schema.encode(batch, self._match_to_predict(batch, True))
        return self._held(X) if self.schema.latest else X

    def _held(self, X: Floats) -> Floats:
        """The next row is answered as it is learned. Any other may lie far past the last date."""
        return X if self.next_row else self.schema.hold_dates(X)

    def _ability(self, name: str) -> Any:
        ability = getattr(self._answerer(), name, None)
        if ability is None:
            raise self.learner.unsupported(f"answer '{name}'")
        return ability

    def _match_to_predict(self, batch: Batch, allow_absent: bool) -> Match:
        if not self.counts:
            raise InputError("the model has learned no rows yet")
        match = self.match_columns(batch)
        if match.absent and not (allow_absent or batch.from_dict):
            refuse_absent(match, batch)
        return match

    def _pieces(self, batch: Batch, match: Match) -> Iterator[Floats]:
        """The learner's matrix, so few rows at a time that a score for each class fits memory."""
        step = BLOCK_CELLS // len(self.counts)
        for block in batch.blocks():
            X = self._to_answer(block, match)
            yield from (X[start : start + step] for start in range(0, max(len(X), 1), step))

    def _ask(
        self,
        name: str,
        batch: Batch,
        allow_absent: bool,
        finish: Callable[[NDArray[Any]], NDArray[Any]] | None = None,
        *arguments: Any,
    ) -> NDArray[Any]:
        """The learner's answers. `finish` is applied to each piece, and only its result is kept."""
        match, ask = self._match_to_predict(batch, allow_absent), self._ability(name)
        finish = finish or np.asarray
        if not batch.sparse and len(batch) * len(self.counts) <= BLOCK_CELLS:
            return finish(ask(self._to_answer(batch, match), *arguments))
        done = 0
        for X in self._pieces(batch, match):
            part = finish(ask(X, *arguments))
            if not done:
                answers = np.empty((len(batch), *part.shape[1:]), part.dtype)
            answers[done : done + len(X)] = part
            done += len(X)
        return answers


def _checked(coverage: float) -> float:
    if not 0 < coverage < 1:
        raise InputError(f"coverage must be above 0 and below 1, not {coverage}")
    return float(coverage)


def check_similar(count: int) -> None:
    if not isinstance(count, int | np.integer) or not 1 <= count <= MAX_SIMILAR_ROWS:
        raise InputError(f"ask for 1 to {MAX_SIMILAR_ROWS} similar rows, not {count!r}")
