"""The labels that a model knows, their codes, and the order in which users see them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from evergrow.arrays import Floats, Ints
from evergrow.errors import InputError, LimitError
from evergrow.model.cells import (
    WHOLE_NUMBER,
    CellTypeError,
    factorise,
    look,
    object_array,
    shown,
    spelling,
    text_bytes,
)
from evergrow.model.limits import MAX_CLASSES, MAX_LABEL_LENGTH

# What to do with a label in a file that differs from a known one only by case.
LabelCase = Literal["ask", "merge", "keep"]

TRUTH = {"true": True, "false": False}


class Classes:
    """Learned labels by code, which is their order of first appearance. Never changed in place.

    `declared` labels get a column in every answer even while no row has had them. `dtype` is that
    of the first labels, and `from_file` says that those were text in a file. With `booleans`, a
    file's true and false are answered as Python's.
    """

    def __init__(
        self,
        learned: Sequence[Any] = (),
        declared: Sequence[Any] = (),
        dtype: str = "",
        from_file: bool = False,
        booleans: bool = False,
    ) -> None:
        self.booleans = booleans
        self.learned, self.dtype, self.from_file = tuple(learned), dtype, from_file
        self.codes = {label: code for code, label in enumerate(self.learned)}
        self.declared = tuple(label for label in declared if label not in self.codes)
        self.n_bytes = sum(map(text_bytes, self.learned))
        self.by_code = self._as_array(self.learned + self.declared)
        self.order = _sort_order(self.by_code)
        self.sorted = self.by_code[self.order]
        self.rank = np.argsort(self.order)
        self.in_order = not self.declared and bool((self.order == np.sort(self.order)).all())

    def __len__(self) -> int:
        return len(self.learned)

    def for_python(self) -> Classes:
        """Commands write labels as the file spelled them; a program compares them with its own."""
        return Classes(self.learned, self.declared, self.dtype, self.from_file, booleans=True)

    def code_of(self, label: Any) -> int | None:
        """A learned label's code, and None for anything else."""
        try:
            return self.codes.get(label)
        except TypeError:  # `encode` says what is wrong with it
            return None

    def encode(
        self, labels: NDArray[Any], from_file: bool, label_case: LabelCase
    ) -> tuple[Classes, Ints]:
        """These classes with any new ones, and each label's code (-1 for no label)."""
        distinct, indices = distinct_labels(labels)
        classes = self
        if any(label not in self.codes for label in distinct):
            distinct = self.resolve(distinct, from_file, label_case)
            if new := [label for label in dict.fromkeys(distinct) if label not in self.codes]:
                classes = self._with(new, (), labels.dtype, from_file)
        return classes, np.array([*(classes.codes[label] for label in distinct), -1])[indices]

    def declare(self, labels: NDArray[Any]) -> Classes:
        """These classes, with labels that rows may have later."""
        known = {*self.learned, *self.declared}
        with suppress(TypeError):  # callers often repeat the list with every row
            if known.issuperset(labels.tolist()):
                return self
        distinct = self.resolve(distinct_labels(labels)[0], False, "keep")
        new = [label for label in distinct if label not in known]
        return self._with((), new, labels.dtype, False) if new else self

    def resolve(self, labels: list[Any], from_file: bool, label_case: LabelCase) -> list[Any]:
        """Each label as the class that it stands for, whether known or new."""
        known = self.learned + self.declared
        if not (from_file or self.from_file):
            return [_like((known or labels)[0], label) for label in labels]
        spelled = {look(spelling(label)): label for label in known}
        folded = {text.casefold(): label for text, label in spelled.items()}
        numbers = bool(known) and type(known[0]) in (int, float)
        resolved = []
        for label in labels:
            text = look(spelling(label))
            if label in self.codes:
                spelled[text] = label
            elif text not in spelled:
                twin = folded.get(text.casefold())
                truth = isinstance(twin, bool) or isinstance(label, bool)
                if twin is not None and (truth or (from_file and label_case == "merge")):
                    spelled[text] = twin
                elif twin is not None and from_file and label_case == "ask":
                    raise InputError(
                        f"the label {shown(label)} differs from {shown(twin)} only by case; pass "
                        "--label-case merge if they are one class, or --label-case keep if not"
                    )
                elif numbers and WHOLE_NUMBER.fullmatch(text):
                    spelled[text] = type(known[0])(text)
                else:
                    spelled[text] = label if isinstance(label, str) else text
                folded.setdefault(text.casefold(), spelled[text])
            resolved.append(spelled[text])
        return resolved

    def match(self, labels: NDArray[Any], from_file: bool, label_case: LabelCase) -> NDArray[Any]:
        """Labels as they would be answered, with None for a missing one."""
        distinct, indices = distinct_labels(labels)
        return self.present(self.resolve(distinct, from_file, label_case), indices, from_file)

    def to_learn(self, labels: NDArray[Any], codes: Ints) -> NDArray[Any]:
        """What a learner is given for labels that have these codes."""
        return codes

    def one_to_learn(self, label: Any, code: int) -> NDArray[Any]:
        return np.array([code])

    def decided(self, scores: Floats) -> NDArray[Any]:
        """The like of that, from a learner's scores."""
        codes: Ints = scores.argmax(1)
        return codes

    def answered(self, decisions: NDArray[Any]) -> NDArray[Any]:
        """And that as the user's labels."""
        return pick(self.by_code, decisions)

    def unanswered(self, rows: int) -> NDArray[Any]:
        return np.full(rows, -1)

    def present(self, resolved: list[Any], indices: Ints, from_file: bool) -> NDArray[Any]:
        """Resolved labels, picked by `indices`, in the types that predictions have."""
        if self.from_file if len(self.order) else from_file:
            known = self.learned + self.declared
            if all(WHOLE_NUMBER.fullmatch(label) for label in known or resolved):
                resolved = [_whole_number_or_text(label) for label in resolved]
        if self.from_file and self.by_code.dtype == np.bool_:
            resolved = [TRUTH.get(label.lower(), label) for label in resolved]
        return pick(Classes(resolved, (), self.dtype or "|O").by_code, indices)

    def arrange(self, by_code: NDArray[Any], unseen: Any) -> NDArray[Any]:
        """Columns by code as columns of the sorted classes, with `unseen` for declared ones."""
        if self.in_order:
            return by_code
        if self.declared:
            padded = np.empty((len(by_code), len(self.order)), by_code.dtype)
            padded[:, : len(self)], padded[:, len(self) :] = by_code, unseen
            by_code = padded
        return by_code.take(self.order, axis=1)

    def arrange_scores(self, by_code: Floats, unseen: Any) -> Floats:
        """Like `arrange`, but a tie still goes to the class that the learner would answer."""
        arranged = self.arrange(by_code, unseen)
        if not self.in_order:
            winners, first = self.rank[by_code.argmax(1)], arranged.argmax(1)
            if len(tied := (winners != first).nonzero()[0]):
                best = arranged[tied, winners[tied]]
                arranged[tied, winners[tied]] = np.nextafter(best, np.inf)
        return arranged

    def by_label(self, by_code: Floats) -> dict[Any, float]:
        """One row's probabilities, as `arrange_scores` gives them. Lists are quicker for so few."""
        chances = by_code.ravel().tolist()
        if self.declared or (not self.in_order and chances.count(max(chances)) > 1):
            chances = self.arrange_scores(by_code, 0.0).ravel().tolist()
        elif not self.in_order:
            chances = [chances[code] for code in self.order.tolist()]
        return dict(zip(self.sorted.tolist(), chances, strict=True))

    def _with(
        self, learned: Sequence[Any], declared: Sequence[Any], dtype: np.dtype[Any], from_file: bool
    ) -> Classes:
        for label in learned:
            if _is_fraction(label) and label not in self.declared:
                raise InputError(
                    f"the labels look continuous ({shown(label)}), but a classifier needs classes; "
                    "if they are classes, give them as text or list them in classes="
                )
        if len({*self.learned, *self.declared, *learned, *declared}) > MAX_CLASSES:
            raise LimitError(
                f"there are more than {MAX_CLASSES:,} classes; is the target really a class?"
            )
        for label in (*learned, *declared):
            if len(str(label)) > MAX_LABEL_LENGTH:
                raise LimitError(
                    f"the label {shown(label)} is over {MAX_LABEL_LENGTH:,} characters"
                )
        first = not len(self.order)
        return Classes(
            (*self.learned, *learned),
            (*self.declared, *declared),
            (dtype.kind if dtype.kind in "SU" else "|O" if dtype.kind == "T" else dtype.str)
            if first
            else self.dtype,
            from_file if first else self.from_file,
            self.booleans,
        )

    def _as_array(self, labels: tuple[Any, ...]) -> NDArray[Any]:
        """The labels in the dtype that they came in, where that holds them all exactly."""
        if self.from_file and all(WHOLE_NUMBER.fullmatch(label) for label in labels):
            return np.array([int(spelling(label)) for label in labels], np.int64)
        if self.from_file and self.booleans:
            truths = [TRUTH.get(label.lower()) for label in labels]
            if None not in truths and len(set(truths)) == len(truths):
                return np.array(truths)
        kinds = set(map(type, labels))
        # Metrics in scikit-learn refuse numbers in an object array.
        choices = [self.dtype] if self.dtype != "|O" or kinds == {str} else []
        for dtype in (*choices, None) if len(kinds) == 1 else ():
            with suppress(ValueError, TypeError, OverflowError):
                array = np.array(labels, dtype)
                back = array.tolist()
                if array.ndim == 1 and back == list(labels) and type(back[0]) in kinds:
                    return array
        return object_array(labels)


def distinct_labels(labels: NDArray[Any]) -> tuple[list[Any], Ints]:
    try:
        return factorise(labels)
    except TypeError:
        raise CellTypeError("a label is a list or a dict; each row takes one label") from None


def pick(labels: NDArray[Any], codes: Ints) -> NDArray[Any]:
    """The label of each code. If any code is -1, an object array with None there."""
    if (codes < 0).any():
        labels = object_array([*labels.tolist(), None])
    return labels[codes]


def _whole_number_or_text(label: str) -> int | str:
    return int(spelling(label)) if WHOLE_NUMBER.fullmatch(label) else label


def _like(first: Any, label: Any) -> Any:
    """One missing label turns a chunk's integers into floats; the classes keep one type."""
    if {type(first), type(label)} == {int, float} and abs(label) < 2**53 and label == int(label):
        return type(first)(label)
    return label


def _is_fraction(label: Any) -> bool:
    return isinstance(label, float) and not label.is_integer()


def _sort_order(labels: NDArray[Any]) -> Ints:
    items = labels.tolist()
    positions = range(len(items))
    try:
        order = sorted(positions, key=items.__getitem__)
    except TypeError:
        order = sorted(positions, key=lambda i: (type(items[i]).__name__, str(items[i])))
    return np.array(order, np.int64)
