"""Rows that wait to be learned, until it is known whether as a stream or as a table."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from evergrow.learners.growing.reserve import Rows

_turn = threading.RLock()  # threads may share a model, and the first to ask it works for all


@dataclass(eq=False)
class Backlog:
    """`overheads` has any that the learner was told of after a part, by the row count then."""

    parts: list[Rows] = field(default_factory=list)
    overheads: dict[int, int] = field(default_factory=dict)
    _busy: bool = False

    def drain(self, learn: Callable[[Rows], object], set_overhead: Callable[[int], None]) -> None:
        """After an interruption, `learn` is given the part that it had begun again."""
        with _turn:
            if self._busy:  # one of the two is asking
                return
            self._busy = True
            try:
                while self.parts:
                    learn(self.parts[0])
                    if (end := self.parts[0].arrivals.item(-1) + 1) in self.overheads:
                        set_overhead(self.overheads.pop(end))
                    del self.parts[0]
            finally:
                self._busy = False
