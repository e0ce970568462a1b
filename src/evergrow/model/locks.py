"""Taking turns to update a file."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor

PathLike = str | os.PathLike[str]


@contextmanager
def locked(path: PathLike, on_wait: Callable[[], object] | None = None) -> Iterator[None]:
    """Hold this around load, learn and save, so that updates take turns and none is lost.

    `on_wait` is called once if another holds the lock. A process that dies releases it.
    """
    target = Path(path).resolve()
    # Saving replaces the model file, so a lock on that file itself would not last.
    marker = target.with_name(f".{target.name}.lock")
    with ExitStack() as stack:
        with blaming(path):
            held = try_lock(marker, stack)
        if not held and on_wait is not None:
            on_wait()
        while not held:
            time.sleep(0.05)
            with blaming(path):
                held = try_lock(marker, stack)
        yield


def try_lock(marker: Path, stack: ExitStack) -> bool:
    """Unless another holds the marker, hold it until the stack closes and then remove it."""
    with ExitStack() as attempt:
        descriptor = os.open(marker, os.O_RDWR | os.O_CREAT, 0o666)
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
