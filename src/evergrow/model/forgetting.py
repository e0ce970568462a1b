"""Finding rows in a model, and rebuilding it so that nothing of them is left."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import InputError, UnsupportedError
from evergrow.learners.base import Labels
from evergrow.learners.copies import RECURRING, among, count_in, occurrence, row_hashes, with_labels
from evergrow.learners.growing.learner import GrowingLearner
from evergrow.learners.growing.rebuilding import without
from evergrow.learners.growing.reserve import Rows
from evergrow.model.batch import Batch
from evergrow.model.classes import Classes
from evergrow.model.schema import Schema

if TYPE_CHECKING:
    from evergrow.model.model import Model


@dataclass(frozen=True)
class Found:
    arrivals: Ints  # of the model's rows to forget
    rows: int  # how many of those given it had
    given: int


def forgetful(model: Model) -> GrowingLearner:
    """The model's learner, or the reason why it cannot forget."""
    learner = model.learner
    if not isinstance(learner, GrowingLearner):
        raise UnsupportedError(
            f"the method '{model.method}' keeps too few rows to be rebuilt, so it cannot forget; "
            "train it again without them"
        )
    learner.require_reserve()
    if model.attachments:
        raise UnsupportedError(
            "this model has parts made from its rows that it cannot rebuild, such as an MRI mask, "
            "so it cannot forget; train it again without them"
        )
    return learner


def find(model: Model, batches: Iterable[Batch]) -> Found:
    """Rows match by their cells, and one with the same label comes first.

    A row's few twins are copies, and go with it. Of a row that recurs, as many go as were given.
    """
    learner = forgetful(model)
    held, centres = learner.held(), learner.neurons()[0]
    views = _views(held, model.full_history.spans.values())
    wanted: list[list[Ints]] = [[] for _ in views]
    labels = []
    for batch in batches:
        match, codes = model._match_to_predict(batch, allow_absent=True), _codes(model, batch)
        labels.append(codes)
        for block in batch.blocks():
            X = model.schema.encode(block, match)
            for parts, (absent, _) in zip(wanted, views, strict=True):
                parts.append(row_hashes(np.where(absent, np.nan, X) if absent.any() else X))
    if not labels:
        return Found(np.zeros(0, np.int64), 0, 0)
    y, hashes_held = np.concatenate(labels), row_hashes(held.X)
    given = [np.concatenate(parts) for parts in wanted]
    found, gone = np.zeros(len(y), np.bool_), np.zeros(len(held), np.bool_)
    for by_label in (True, False):
        known = found.copy()
        for hashes, (_, places) in zip(given, views, strict=True):
            theirs, ours = hashes[~known], hashes_held[places]
            if by_label:
                theirs, ours = (
                    with_labels(theirs, y[~known]),
                    with_labels(ours, held.labels[places]),
                )
            near = np.flatnonzero(among(ours, theirs) & ~gone[places])[::-1]  # newest first
            ours = ours[near]
            few = count_in(ours, ours) <= RECURRING
            gone[places[near]] = few | (occurrence(ours) < count_in(ours, theirs))
            found[~known] |= among(theirs, ours)
    # A row that has left a full reserve may still be a neuron's centre.
    for hashes in given:
        found |= among(hashes, row_hashes(centres))
    return Found(held.arrivals[gone], int(found.sum()), len(y))


def rebuilt(model: Model, gone: Ints) -> Model:
    """A model without the rows of these arrivals, nor a class, column or category only theirs."""
    history, new = model.full_history, without(forgetful(model), gone)
    learner, fresh = new.learner, model.empty_copy()
    if learner.n_classes:
        fresh.learner, fresh.counts = learner, learner.class_counts.tolist()
        if not model.regression:
            fresh.labels = _only(model.labels, new.classes.tolist())
        schema = model.schema.keeping(new.columns[model.schema.slots])
        fresh._change_schema(_in_use(schema, learner.held().X))
    fresh.rows_skipped = model.rows_skipped
    fresh.history = history.after_forgetting(
        lambda span: int(np.diff(gone.searchsorted([span.start, span.stop])).item()),
        new.rows_before,
        fresh.class_names,
        fresh.schema.names,
    )
    return fresh


def _views(held: Rows, spans: Iterable[range]) -> list[tuple[Bools, Ints]]:
    """The places of the rows that came without the same columns, after those columns.

    A table that has gained them since still names the same rows.
    """
    edges = sorted({0, len(held), *held.arrivals.searchsorted([s.start for s in spans]).tolist()})
    groups: dict[bytes, list[Ints]] = {}
    for start, stop in pairwise(edges):
        absent = np.isnan(held.X[start:stop]).all(axis=0)
        groups.setdefault((absent & ~absent.all()).tobytes(), []).append(np.arange(start, stop))
    return [
        (np.frombuffer(key, np.bool_), np.concatenate(places)) for key, places in groups.items()
    ]


def _codes(model: Model, batch: Batch) -> Labels:
    """Labels only choose between twins, so any that cannot be read are passed over."""
    if batch.labels is not None:
        with suppress(InputError):
            codes = model.labels.encode(batch.labels, batch.from_file, "merge")[1]
            return model.labels.to_learn(batch.labels, codes)
    return model.labels.unanswered(len(batch))


def _only(labels: Classes, keep: list[bool]) -> Classes:
    learned = [label for label, kept in zip(labels.learned, keep, strict=True) if kept]
    return Classes(learned, labels.declared, labels.dtype, labels.from_file, labels.booleans)


def _in_use(schema: Schema, X: Floats) -> Schema:
    """With only the categories and the latest dates of these rows."""
    categories = {
        j: known.releasing(np.setdiff1d(np.arange(len(known)), X[:, schema.slots[j]]).tolist())
        for j, known in schema.categories.items()
    }
    return replace(schema, categories=categories, latest={}).having_learned(X)
