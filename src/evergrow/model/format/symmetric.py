"""The record of a symmetric matrix with delayed changes: PBL's inverse and McNN's covariance."""

import numpy as np

from evergrow.learners.metacognitive.symmetric import DELAY, Symmetric
from evergrow.model.format.description import COUNT, SIZE, Array, Plain, Record, Whole, require

BAND = 32  # rows. `packed` is laid out as the kernels read it, so another band is another format
FORMAT_1_DELAY = 32


def _check(record: Plain) -> None:
    room = record["room"]
    whole = room % BAND == 0 and len(record["packed"]) == room * (room + BAND) // 2
    require(whole and record["size"] <= room, "a matrix is cut short")


SYMMETRIC = Record(
    {
        "size": SIZE,
        "room": COUNT,
        "packed": Array(np.float64, "n_packed"),
        "signs": Array(np.float64, "n_pending"),
        "pending": Array(np.float64, "n_pending", "size"),
    },
    _check,
)
FORMAT_1 = Record(
    {
        "size": COUNT,
        "n_pending": Whole(least=0, below=FORMAT_1_DELAY),
        "packed": Array(np.float64, "n_packed"),
        "signs": Array(np.float64, FORMAT_1_DELAY),
        "pending": Array(np.float64, FORMAT_1_DELAY, "room"),
    }
)


def write_symmetric(matrix: Symmetric) -> Plain:
    signs, pending = matrix.signs[: matrix.n_pending], matrix.pending[: matrix.n_pending]
    room = pending.shape[1]
    return SYMMETRIC.take(matrix, room=room, signs=signs, pending=pending[:, : matrix.size].copy())


def read_symmetric(record: Plain) -> Symmetric:
    pending = np.zeros((DELAY, record["room"]))
    matrix = Symmetric(size=record["size"], packed=record["packed"], pending=pending)
    # Made again one by one, so that it does not matter how many the writer could delay.
    for sign, vector in zip(record["signs"], record["pending"], strict=True):
        matrix.add_outer(sign, vector)
    return matrix


def symmetric_from_format_1(record: Plain, path: str) -> Plain:
    """Format 1 held the whole buffer of changes, used or not."""
    old = FORMAT_1.validate(record, path)
    size, n_pending, pending = old["size"], old["n_pending"], old["pending"]
    return {
        "size": size,
        "room": pending.shape[1],
        "packed": old["packed"],
        "signs": old["signs"][:n_pending],
        "pending": pending[:n_pending, :size],
    }
