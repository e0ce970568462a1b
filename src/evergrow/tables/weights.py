"""A file's column of row weights."""

import math

import numpy as np

from evergrow.arrays import Floats
from evergrow.model.row_weights import USABLE, usable
from evergrow.tables.cells import BadCellError, NumberParser
from evergrow.tables.reader import Block, Cells, Reader
from evergrow.tables.wording import quote


def weighed(reader: Reader, position: int, block: Block, cells: Cells) -> tuple[Block, Floats]:
    """The block without its bad rows, and the weights that `cells` give the others.

    They come as text because the ways out of a bad number, such as --missing, do not suit them.
    """
    parser, texts = reader.column_parsers.get(position, reader.parse), cells.tolist()
    numbers = {text: _number(parser, text) for text in set(texts)}
    weights = np.fromiter(map(numbers.__getitem__, texts), np.float64, len(texts))
    good = usable(weights)
    for row in np.flatnonzero(~good):
        text = texts[row].strip()
        problem = f"the weight must be {USABLE}, not {quote(text) if text else 'missing'}"
        way_out = "correct it, or pass another --weight"
        reader.bad_row(int(block.lines[row]), f"{problem}; {way_out}", position)
    return (block, weights) if good.all() else (block.take(good), weights[good])


def _number(parser: NumberParser, text: str) -> float:
    try:
        return parser.read(text)
    except BadCellError:
        return math.nan
