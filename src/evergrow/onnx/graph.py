"""A short way to write ONNX nodes."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx import helper, numpy_helper

from evergrow.errors import LimitError

MAX_BYTES = 2 * 10**9  # protobuf cannot write a larger message
_OPERATORS = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.floor: "Floor",
    np.sin: "Sin",
}


class Graph:
    """Each attribute that starts with a capital is the operator of that name.

    An operand is the name of an earlier value, or an array or number to store as a constant.

    >>> graph = Graph()
    >>> graph.Softmax(graph.Mul("x", 2.0), axis=1)
    'Softmax_2'
    """

    def __init__(self, taken: Collection[str] = ()) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._taken, self._n_bytes = taken, 0
        self._numbers: Iterator[int] = count()

    def __getattr__(self, operator: str) -> Any:
        if not operator[0].isupper():
            raise AttributeError(operator)
        return lambda *operands, **attributes: self.add(operator, *operands, **attributes)[0]

    def add(
        self, operator: str, *operands: Any, n_outputs: int = 1, **attributes: Any
    ) -> list[str]:
        inputs = [value if isinstance(value, str) else self.constant(value) for value in operands]
        outputs = [self.new_name(operator) for _ in range(n_outputs)]
        self.nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        self._n_bytes += array.nbytes
        if self._n_bytes > MAX_BYTES:
            raise LimitError("the model is too large for an ONNX file, which holds at most 2 GB")
        self.constants.append(numpy_helper.from_array(array, self.new_name("constant")))
        return self.constants[-1].name

    def cast(self, value: str, dtype: Any) -> str:
        return self.add("Cast", value, to=tensor_type(dtype))[0]

    def scan(self, stack: str, step: Callable[[str], str], ranks: tuple[int, int]) -> str:
        """Apply `step` to each float64 slice of a stack. `ranks` are of a slice and its result."""
        outer, self.nodes = self.nodes, []
        names = (name := self.new_name("slice")), step(name)
        given, found = (described(n, float, *[None] * r) for n, r in zip(names, ranks, strict=True))
        body, self.nodes = helper.make_graph(self.nodes, name, [given], [found]), outer
        return self.add("Scan", stack, body=body, num_scan_inputs=1)[0]

    def in_blocks(self, matrix: str, step: Callable[[str], str], most_rows: int) -> str:
        """Apply `step` to equal blocks of a matrix's rows, which bounds its working memory."""
        rows, width = self.Shape(matrix, end=1), self.Shape(matrix, start=1)
        last = self.Max(self.Sub(rows, 1), 0)
        blocks = self.Add(self.Div(last, most_rows), 1)
        height = self.Add(self.Div(last, blocks), 1)
        padding = self.Concat([0, 0], self.Sub(self.Mul(blocks, height), rows), [0], axis=0)
        stack = self.Reshape(self.Pad(matrix, padding), self.Concat(blocks, height, width, axis=0))
        results = self.Flatten(self.scan(stack, step, (2, 2)), axis=2)
        return self.add("Slice", results, [0], rows)[0]

    def rename(self, value: str, name: str) -> None:
        self.nodes.append(helper.make_node("Identity", [value], [name]))

    def new_name(self, stem: str) -> str:
        return next(name for n in self._numbers if (name := f"{stem}_{n}") not in self._taken)


@dataclass(eq=False)
class Value(NDArrayOperatorsMixin):
    """A float64 value of a graph, for a formula that was written for NumPy."""

    graph: Graph
    name: str

    def __array_ufunc__(self, ufunc: Any, method: str, *given: Any, **options: Any) -> Any:
        if ufunc is np.floor_divide:
            return np.floor(given[0] / given[1])
        if ufunc is np.remainder:
            return given[0] - given[0] // given[1] * given[1]
        operands = (each.name if isinstance(each, Value) else float(each) for each in given)
        return Value(self.graph, self.graph.add(_OPERATORS[ufunc], *operands)[0])


def tensor_type(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def described(name: str, dtype: Any, *shape: int | str | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, tensor_type(dtype), shape)


def as_text(value: object) -> str:
    """Text that UTF-8 can hold, which a lone surrogate is not."""
    return str(value).encode(errors="backslashreplace").decode()


def type_name(value: onnx.ValueInfoProto) -> str:
    """The type and shape of an input or output.

    >>> type_name(described("X", float, "rows", 4))
    'double[rows, 4]'
    """
    tensor = value.type.tensor_type
    shape = ", ".join(size.dim_param or str(size.dim_value) for size in tensor.shape.dim)
    return f"{onnx.TensorProto.DataType.Name(tensor.elem_type).lower()}[{shape}]"
