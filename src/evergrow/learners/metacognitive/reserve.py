"""Rows that wait to be presented again."""

from dataclasses import dataclass, field

import numpy as np

from evergrow.arrays import Floats, Ints


@dataclass(eq=False, kw_only=True)
class Reserve:
    """Scaled rows, oldest first. The first `size` are in use and the rest are zero."""

    size: int = 0
    inputs: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # (room, n_inputs)
    labels: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # (room,)

    def push(self, inputs: Floats, labels: Ints) -> None:
        stop = self.size + len(labels)
        if stop > len(self.labels):
            extra = (1 << (stop - 1).bit_length()) - len(self.labels)
            self.inputs = np.vstack([self.inputs, np.zeros((extra, self.inputs.shape[1]))])
            self.labels = np.append(self.labels, np.zeros(extra, np.int64))
        self.inputs[self.size : stop], self.labels[self.size : stop] = inputs, labels
        self.size = stop

    def take_all(self) -> tuple[Floats, Ints]:
        taken = self.inputs[: self.size], self.labels[: self.size]
        self.size, self.inputs, self.labels = 0, self.inputs[:0].copy(), self.labels[:0].copy()
        return taken

    def add_input(self) -> None:
        self.inputs = np.pad(self.inputs, ((0, 0), (0, 1)))
