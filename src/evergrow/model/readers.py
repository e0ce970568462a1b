"""Who may read a file, so that what is made from it is open to nobody else."""

import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from evergrow.model.locks import PathLike


@dataclass(frozen=True)
class Readers:
    """Besides the owner: everyone, or else the members of a group, or nobody."""

    everyone: bool = True
    group: int | None = None

    def within(self, paths: Iterable[PathLike]) -> Readers:
        """Those of them who may also read these files. Pipes and devices set no limit."""
        readers = self
        for status in (Path(path).stat() for path in paths if Path(path).is_file()):
            if not status.st_mode & stat.S_IROTH:
                shared = readers.everyone or readers.group == status.st_gid
                by_group = shared and status.st_mode & stat.S_IRGRP
                readers = Readers(False, status.st_gid if by_group else None)
        return readers

    def narrowed(self, mode: int, group: int) -> int:
        """The permissions of a file of this group, without those of anyone else."""
        if self.everyone:
            return mode
        return mode & ~stat.S_IRWXO & ~(0 if group == self.group else stat.S_IRWXG)


ANYONE = Readers()
