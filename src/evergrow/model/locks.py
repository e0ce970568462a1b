"""Taking turns to update a file."""

import errno
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import SoftFileLock, Timeout, lock_descriptor

from evergrow.errors import InputError

PathLike = str | os.PathLike[str]

POLL_SECONDS = 0.05
NO_LOCKS = {errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP}


@contextmanager
def locked(
    path: PathLike, on_wait: Callable[[], object] | None = None, *, serving: bool = False
) -> Iterator[None]:
    """Hold this around load, learn and save, so that updates take turns and none is lost.

    `on_wait` is called once if another holds the lock. A process that dies releases it. One that
    is `serving` has no end to wait for, so others are refused at once.
    """
    target = Path(path).resolve()
    # Saving replaces the model file, so a lock on that file itself would not last.
    marker, sign = (target.with_name(f".{target.name}.{end}") for end in ("lock", "served"))
    with ExitStack() as stack:
        while not _try_any_lock(marker, stack, path):
            if sign.exists():
                raise InputError(
                    f"{os.fspath(path)} is being served and taught; send rows to the service's "
                    "/learn, stop it first, or serve with --no-learn"
                )
            if on_wait is not None:
                on_wait()
                on_wait = None
            time.sleep(POLL_SECONDS)
        remove(sign)  # that of a service that was killed
        if serving:
            stack.callback(remove, sign)
            with blaming(path), suppress(FileExistsError):
                sign.touch(exist_ok=False)
        yield


def _try_any_lock(marker: Path, stack: ExitStack, path: PathLike) -> bool:
    """The system's lock, or on a file system without one, a file that names this process."""
    with blaming(marker if marker.exists() else path):
        try:
            return try_lock(marker, stack)
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise
        remove(marker)
        with suppress(Timeout):
            stack.enter_context(SoftFileLock(marker.with_suffix(".pid"), blocking=False))
            return True
    return False


def try_lock(marker: Path, stack: ExitStack) -> bool:
    """Unless another holds the marker, hold it until the stack closes and then remove it."""
    if (descriptor := _open_marker(marker)) is None:
        return False
    with ExitStack() as attempt:
        if os.name == "nt":  # where a file can be removed only once nobody has it open
            attempt.callback(remove, marker)
        attempt.callback(os.close, descriptor)
        with suppress(FileNotFoundError):
            free = lock_descriptor(descriptor, blocking=False)
            # The last holder removes the marker, perhaps just after it was opened here.
            if free and os.path.samestat(os.fstat(descriptor), marker.stat()):
                attempt.callback(remove, marker)
                stack.push(attempt.pop_all())
                return True
    return False


def _open_marker(marker: Path) -> int | None:
    """None if its holder removed it meanwhile."""
    with suppress(FileExistsError):
        descriptor = os.open(marker, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
        with suppress(OSError, AttributeError):  # not every system has permissions
            if marker.parent.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH):
                os.fchmod(descriptor, 0o666)  # the folder's other users must get to lock it too
        return descriptor
    flags = getattr(os, "O_NOFOLLOW", 0)  # a dangling link would pass for a removal, for ever
    with suppress(FileNotFoundError):
        with suppress(PermissionError):
            return os.open(marker, flags | os.O_RDWR)
        return os.open(marker, flags | os.O_RDONLY)  # another user's, which locks just as well
    return None


def remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


@contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    """Let an error name the user's file, not the hidden one beside it."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
