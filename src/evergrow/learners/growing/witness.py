"""Late labels: the lasting gains are judged on the answers of a predictor as old as the delay."""

from collections.abc import Callable
from dataclasses import dataclass, field

from evergrow.learners.growing.predictor import Predictor

SHORTEST_TURN = 32  # rows


@dataclass(eq=False)
class Witnesses:
    """Snapshots, each with the row from which it judges. There are at most two."""

    turns: list[tuple[int, Predictor]] = field(default_factory=list)

    def advance(self, predictor: Predictor, now: int, delay: int) -> int:
        """Take a snapshot if one is due, and return the row at which to call again.

        Each judges for as long as the delay, and its age in mid-turn is the delay.
        """
        turn = max(delay, SHORTEST_TURN)
        start = now + max(delay - turn // 2, 0)
        if now % turn == 0 or not self.turns:
            self.turns = [
                *(each for each in self.turns if each[0] < start),
                (start, predictor.snapshot()),
            ]
        self.turns = self.turns[-1:] if self.turns[-1][0] <= now else self.turns[-2:]
        return min([now + turn - now % turn, *(start for start, _ in self.turns[1:])])

    def follow(self, change: Callable[[Predictor], Predictor]) -> None:
        """The live predictor's slots or classes changed in this way."""
        self.turns = [(start, change(predictor)) for start, predictor in self.turns]
