"""What the service tells Prometheus. No cell, label or id is among it."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily

from evergrow.answering.labels import SCORES, score
from evergrow.answering.session import Refusal, Reply
from evergrow.model import Model

RECENT = 1_000  # labels behind the recent score
SECONDS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
PREDICT, LEARN = "predict", "learn"


class Metrics:
    """`model` gives the one that answers now."""

    def __init__(self, model: Callable[[], Model]) -> None:
        self._model = model
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._ours: dict[str, Any] = {"namespace": "evergrow", "registry": self.registry}
        rows = Counter("rows", "Rows, by what became of them.", ["outcome"], **self._ours)
        self._answered, self._learned, self._duplicate, self._refused = map(
            rows.labels, ("answered", "learned", "duplicate", "refused")
        )
        self.failures = Counter(
            "failed_requests", "Requests that got an error status.", ["status"], **self._ours
        )
        by_endpoint: dict[str, Any] = self._ours | {"labelnames": ["endpoint"]}
        seconds = Histogram("request_seconds", "Time to reply.", buckets=SECONDS, **by_endpoint)
        self.seconds = {name: seconds.labels(name) for name in (PREDICT, LEARN)}
        self._scores = {name: deque[float](maxlen=RECENT) for name in self.seconds}
        self.registry.register(self)
        self._watch_changes()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """The recent score, which takes its name from a task that the first label may change."""
        meaning = f"Of the endpoint's answers to the last {RECENT:,} rows that got a label."
        name = f"evergrow_recent_{SCORES[self._model().task]}"
        gauge = GaugeMetricFamily(name, meaning, labels=["endpoint"])
        for endpoint, recent in self._scores.items():
            gauge.add_metric([endpoint], _mean(recent))
        yield gauge

    def watch(self, name: str, meaning: str, read: Callable[[], float]) -> None:
        Gauge(name, meaning, **self._ours).set_function(read)

    def _watch_changes(self) -> None:
        """Count the changes that the learner notices. A model lists only its last few."""
        lock, count, last = threading.Lock(), 0, -1

        def read() -> float:
            nonlocal count, last
            with lock:
                rows = [c["noticed"] for c in self._model().summary().get("changes", ())]
                count, last = count + sum(row > last for row in rows), max(rows, default=-1)
                return count

        self.watch("changes_noticed", "Times that the labels' meaning seemed to change.", read)

    def count(self, endpoint: str, replies: Sequence[Reply]) -> None:
        refused, duplicate = list(map(type, replies)).count(Refusal), 0
        if refused:
            self._refused.inc(refused)
        if endpoint == LEARN:
            self._duplicate.inc(duplicate := sum(r.get("duplicate") is True for r in replies))
        done = self._learned if endpoint == LEARN else self._answered
        done.inc(len(replies) - refused - duplicate)

    def note_label(self, model: Model, prediction: Any, label: Any, waited: bool) -> None:
        """Score the answer that a row really got. A row that got none is left out."""
        if (scored := score(prediction, label, model)) is not None:
            self._scores[PREDICT if waited else LEARN].append(scored)


def _mean(recent: deque[float]) -> float:
    scores = recent.copy()  # the teacher's thread may be adding to it
    return sum(scores) / len(scores) if scores else math.nan
