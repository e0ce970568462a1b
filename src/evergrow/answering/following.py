"""Picks up a model's file when another run replaces it."""

import stat
from collections.abc import Callable
from pathlib import Path

from evergrow.answering.questions import Questions
from evergrow.answering.rows import RowParser
from evergrow.answering.session import Session
from evergrow.errors import EvergrowError


class FollowingSession(Session):
    """Only answers. `read` loads the model at `path`, and gives its parser.

    `report` hears what became of each new file.
    """

    def __init__(
        self,
        path: Path,
        read: Callable[[], RowParser],
        questions: Questions,
        report: Callable[[str], None],
    ) -> None:
        self._path, self._read, self._report = path, read, report
        self._version = self._version_now()  # first, so that a replacement meanwhile is seen
        super().__init__(read(), questions, learn=False)

    def reply(self, lines: list[bytes]) -> str:
        self.follow()
        return super().reply(lines)

    def follow(self) -> bool:
        """Whether there is a new model. A file that will not do leaves the old one answering."""
        if (version := self._version_now()) in (self._version, None):
            return False
        self._version = version
        try:
            self.use(self._read())
        except (EvergrowError, OSError) as error:
            self._report(f"The old model goes on answering, as the new file will not do: {error}")
            return False
        self._report(f"Picked up the new {self._path}.")
        return True

    def _version_now(self) -> tuple[int, ...] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        # A pipe cannot be read again.
        facts = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return facts if stat.S_ISREG(status.st_mode) else None
