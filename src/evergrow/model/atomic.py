"""Replacing a file whole or not at all."""

import glob
import os
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from errno import EACCES, EDQUOT, EFBIG, EISDIR, ENOSPC
from pathlib import Path
from typing import BinaryIO

from evergrow.model.locks import PathLike, blaming, remove, try_lock
from evergrow.model.readers import ANYONE, Readers

__all__ = ["PathLike", "atomic_path", "atomic_write"]

DRAFT_NAME = 58  # characters of a file's name that always fit in its draft's
NO_ROOM = EFBIG, ENOSPC, EDQUOT
DRAFT, DRAFT_LOCK = ".draft-", ".busy-"


@contextmanager
def atomic_path(path: PathLike, readers: Readers = ANYONE) -> Iterator[Path]:
    """An empty file to fill, with the same suffixes, that replaces `path` if the block succeeds.

    The file keeps its permissions, as far as `readers` allow, and a link keeps pointing at it.
    """
    if Path(path).is_dir():
        raise OSError(EISDIR, os.strerror(EISDIR), os.fspath(path))
    if Path(path).exists() and not Path(path).is_file():  # a pipe or device cannot be replaced
        yield Path(path)
        return
    target = Path(path).resolve()
    old = target.stat() if target.exists() else None
    if old and not os.access(target, os.W_OK):
        raise OSError(EACCES, os.strerror(EACCES), os.fspath(path))
    with _draft_beside(target) as draft:
        with blaming(path):
            draft.touch(0o600 if old else 0o666, exist_ok=False)
            mode = stat.S_IMODE((old or draft.stat()).st_mode)
            if readers != ANYONE:
                # It showed what the umask allows. Whoever opened it meanwhile keeps an empty file.
                draft.unlink()
                draft.touch(0o600, exist_ok=False)
        try:
            yield draft
            _flush(draft, os.O_RDWR)
        except OSError as error:
            if error.errno in NO_ROOM:  # a failed write does not say which file it was
                error.filename = os.fspath(path)
            raise
        if old:
            with suppress(PermissionError, AttributeError):  # only some users and systems may
                os.chown(draft, -1, old.st_gid)
                os.chown(draft, old.st_uid, -1)
        if old or readers != ANYONE:
            draft.chmod(readers.narrowed(mode, draft.stat().st_gid))
        draft.replace(target)
    with suppress(OSError):  # not every system can flush a folder
        _flush(target.parent, os.O_RDONLY)


@contextmanager
def atomic_write(path: PathLike, readers: Readers = ANYONE) -> Iterator[BinaryIO]:
    """An open binary file that replaces `path` if the block succeeds."""
    with atomic_path(path, readers) as draft, draft.open("wb") as file:
        yield file


@contextmanager
def _draft_beside(target: Path) -> Iterator[Path]:
    """A name for a draft, which is gone after the block. So are those of writers that were killed.

    A lock beside each draft tells whether its writer is still alive.
    """
    name = target.name[-DRAFT_NAME:]
    with suppress(OSError):
        for marker in target.parent.glob(f"{DRAFT_LOCK}????????.{glob.escape(name)}"):
            with suppress(OSError), ExitStack() as stack:
                if try_lock(marker, stack):
                    remove(marker.with_name(DRAFT + marker.name.removeprefix(DRAFT_LOCK)))
    ending = f"{secrets.token_hex(4)}.{name}"
    marker, draft = target.with_name(DRAFT_LOCK + ending), target.with_name(DRAFT + ending)
    with ExitStack() as stack:
        try:
            while not try_lock(marker, stack):  # another writer took it for an abandoned one
                time.sleep(0.001)
        except OSError:  # a file system without locks can still be written to
            remove(marker)
        stack.callback(remove, draft)
        yield draft


def _flush(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
