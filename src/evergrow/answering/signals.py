"""Signals to stop, held back until the model is between two rows."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Stopped(BaseException):
    """A signal to stop has come, and the model is between two rows."""


class StopSignals:
    """Holds back signals to stop, but for blocks that only wait and leave the model alone."""

    def __init__(self, on_signal: Callable[[], object] = lambda: None) -> None:
        self._on_signal = on_signal
        self.received = self._waiting = False

    @contextmanager
    def installed(self) -> Iterator[None]:
        numbers = [signal.SIGINT, signal.SIGTERM]
        for name in ("SIGHUP", "SIGBREAK"):  # a closed terminal, and Windows' Ctrl-Break
            if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
                numbers.append(getattr(signal, name))
        before = {number: signal.signal(number, self._handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self._waiting = True
        try:
            yield
        finally:
            self._waiting = False

    def _handle(self, *_: object) -> None:
        self.received = True
        self._on_signal()
        if self._waiting:
            self._waiting = False
            raise Stopped
