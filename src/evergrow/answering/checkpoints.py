"""When a model that goes on learning is saved."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from evergrow.answering.session import Session

IDLE_SECONDS = 0.25  # how often to look at the clock while no row comes


@dataclass
class Checkpoints:
    """Saves what was learned, at most `seconds` or about `rows` after the last save."""

    session: Session
    save: Callable[[], None]
    seconds: float
    rows: int | None = None
    tell: Callable[[str], None] = lambda _: None
    saved_rows: int = 0
    _tried_rows: int = 0
    _tried_at: float = field(default_factory=time.monotonic)

    def now(self) -> None:
        if self.session.learned > self.saved_rows:
            self.save()
            self.saved_rows = self.session.learned

    def if_due(self) -> None:
        rows = self.session.learned - self._tried_rows
        if time.monotonic() - self._tried_at >= self.seconds or (self.rows and rows >= self.rows):
            try:
                self.now()
            except OSError as error:  # stopping would lose what a later save may yet keep
                self.tell(f"The checkpoint failed and will be tried again: {error}")
            self._tried_rows, self._tried_at = self.session.learned, time.monotonic()
