"""Running the learner's passes as Dask graphs."""

import itertools
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import numpy as np

from evergrow.arrays import Floats, Ints
from evergrow.dask.census import Census
from evergrow.errors import InputError, UnsupportedError
from evergrow.learners.base import Rows
from evergrow.learners.copies import row_hashes, with_labels
from evergrow.learners.growing import partitioned
from evergrow.learners.growing.learner import GrowingLearner
from evergrow.model import Batch, Model, Schema
from evergrow.model.cells import object_array
from evergrow.model.classes import Classes, LabelCase
from evergrow.model.history import History, Source
from evergrow.model.model import Encoded
from evergrow.model.row_weights import nothing_labelled

FAN_IN = 4  # answers that one task merges


def check_method(model: Model) -> None:
    if not isinstance(model.learner, GrowingLearner):
        raise UnsupportedError(
            f"only the method 'growing' trains on a cluster; train '{model.method}' on one machine"
        )


def train(
    model: Model,
    parts: Sequence[Any],
    client: Any = None,
    count: Callable[[Any], Census] | None = None,
    advance: Callable[[float], None] = lambda share: None,
) -> Census:
    """Make `model` forget everything and learn some delayed iterables of batches."""
    count = count or partial(Census.of, regression=model.regression)
    counts = [dask.delayed(count)(part) for part in parts]
    census: Census = _merged(counts, dask.delayed(Census.merged), client)
    if not census.firsts:
        raise nothing_labelled(census.unlabelled, census.weighted)
    fresh, learner, masses = _outline(model, census)
    encoder = Encoder(fresh.schema, fresh.labels, fresh.label_case)
    passes, digests = itertools.count(1), list[int]()

    def run[T](read: Callable[[int, Rows], T], merge: Callable[[list[T]], T]) -> T:
        advance(next(passes) / (partitioned.PASSES + 2))  # with the census and the sample
        job = sealed((read, encoder, not digests))
        answers = [dask.delayed(_answer)(job, i, part) for i, part in enumerate(parts)]
        merged: T
        merged, digest = _merged(answers, dask.delayed(partial(_joined, merge)), client)
        digests.append(digest.item())
        return merged

    partitioned.fit_partitions(learner, np.array(fresh.counts), masses, run)
    fresh.history = fresh._history_closing(source=Source(None, digests[0], fresh.rows_learned))
    vars(model).update(vars(fresh))
    return census


def sealed(value: object) -> Any:
    """One node of a graph, for many tasks. Each unpickles its own copy, with aligned arrays."""
    return dask.delayed(pickle.dumps(value), pure=False)


@dataclass(frozen=True)
class Encoder:
    """Turns any partition's batches into the same columns and class codes."""

    schema: Schema
    classes: Classes
    label_case: LabelCase

    def __call__(self, batches: Iterable[Batch]) -> Iterator[Encoded]:
        for block in (block for batch in batches for block in batch.without_weightless().blocks()):
            assert block.labels is not None
            classes, y = self.classes.encode(block.labels, block.from_file, self.label_case)
            if len(classes) > len(self.classes):
                raise InputError(partitioned.CHANGED)
            labelled = block if (y >= 0).all() else block.take(y >= 0)
            if len(labelled):
                X = self.schema.encode(labelled, self.schema.match(block))
                yield X, classes.to_learn(block.labels, y)[y >= 0], labelled.weights


def _outline(model: Model, census: Census) -> tuple[Model, GrowingLearner, Floats]:
    """A model with the table's schema and counts, its empty learner, and each class's weight."""
    fresh = model.empty_copy()
    fresh.fit(census.firsts)
    taught, learner = fresh.learner, GrowingLearner(settings=fresh.settings)
    assert isinstance(taught, GrowingLearner)
    learner.set_columns(taught.categorical)
    learner.weigh_classes(taught.given_weights)
    learner.set_overhead(taught.overhead)
    fresh.learner, fresh.counts = learner, [0] * len(fresh.counts)
    fresh.rows_skipped, fresh.history = census.unlabelled, History()
    from_file = census.firsts[0].from_file
    codes = fresh.labels.encode(object_array(list(census.counts)), from_file, fresh.label_case)[1]
    masses = np.zeros(len(fresh.counts))
    for code, (label, rows) in zip(codes, census.counts.items(), strict=True):
        fresh.counts[code] += rows
        masses[code] += census.masses[label]
    return fresh, learner, masses


def _answer(job: bytes, index: int, part: Iterable[Batch]) -> tuple[Any, Ints]:
    """With the rows' digest, if asked: by that a later update knows the table again."""
    read, encoder, hashed = pickle.loads(job)
    digest = np.zeros(1, np.int64)

    def rows() -> Iterator[Encoded]:
        for X, y, weights in encoder(part):
            if hashed:
                digest[:] += with_labels(row_hashes(X), y).sum()
            yield X, y, weights

    return read(index, rows()), digest


def _joined[T](merge: Callable[[list[T]], T], pairs: list[tuple[T, Ints]]) -> tuple[T, Ints]:
    return merge([answer for answer, _ in pairs]), np.sum([digest for _, digest in pairs], axis=0)


def _merged(answers: list[Any], merge: Callable[[Any], Any], client: Any) -> Any:
    """Merge on the workers, in a fixed tree, so that rounding is the same on any cluster."""
    while len(answers) > 1:
        groups = (answers[start : start + FAN_IN] for start in range(0, len(answers), FAN_IN))
        answers = [merge(group) for group in groups]
    return answers[0].compute(scheduler=client)
