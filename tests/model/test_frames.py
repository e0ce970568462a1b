import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from evergrow.errors import InputError
from evergrow.model import Batch, Model
from evergrow.model.cells import Declared
from evergrow.model.frames import MANY_NUMBERS, MANY_ROWS

WORDS = ["red", None, "", "blue", "a\0b", "a\0c", "red"]
LISTED = ["unused", "a\0c", "a\0b", "blue", "", "red"]


def in_chunks(cells, kind):
    """Each has a dictionary of its own."""
    return pa.table(
        {"x": pa.chunked_array([pa.array(part, kind) for part in (cells[:2], cells[2:])])}
    )


def pandas_categories(cells, listed):
    codes = [-1 if cell is None else listed.index(cell) for cell in cells]
    return pd.DataFrame({"x": pd.Categorical.from_codes(codes, pd.Index(listed, object))})


TEXT = {
    "pandas objects": lambda cells: pd.DataFrame({"x": cells}, dtype=object),
    "pandas text": lambda cells: pd.DataFrame({"x": cells}, dtype="string[python]"),
    "pandas Arrow text": lambda cells: pd.DataFrame({"x": cells}, dtype="string[pyarrow]"),
    "pandas Arrow type": lambda cells: pd.DataFrame({"x": cells}, dtype=pd.ArrowDtype(pa.string())),
    "Polars": lambda cells: pl.DataFrame({"x": cells}, {"x": pl.String}),
    "Arrow": lambda cells: in_chunks(cells, pa.string()),
    "Arrow view": lambda cells: in_chunks(cells, pa.string_view()),
}
DECLARED = {
    "pandas": lambda cells: pandas_categories(cells, LISTED),
    "pandas, many unused": lambda cells: pandas_categories(
        cells, [*map(str, range(9 * MANY_ROWS)), *LISTED]
    ),
    "Polars categorical": lambda cells: pl.DataFrame({"x": cells}, {"x": pl.Categorical}),
    "Polars enum": lambda cells: pl.DataFrame({"x": cells}, {"x": pl.Enum(LISTED)}),
    "Arrow dictionary": lambda cells: in_chunks(cells, pa.dictionary(pa.int8(), pa.string())),
}


@pytest.mark.parametrize("repeats", [1, MANY_ROWS])
@pytest.mark.parametrize("form", TEXT | DECLARED)
def test_categories_are_those_that_rows_have_in_the_order_met(form, repeats):
    make = (TEXT | DECLARED)[form]
    batch = Batch.from_data(make(WORDS * repeats))
    assert batch.categories == {0: ["red", "blue", "a\0b", "a\0c"]}
    assert isinstance(batch.categories[0], Declared) == (form in DECLARED)
    np.testing.assert_array_equal(batch.values[:, 0], [0, np.nan, np.nan, 1, 2, 3, 0] * repeats)
    for cells in [None] * 3 * repeats, []:
        empty = Batch.from_data(make(cells))
        assert not empty.categories and np.isnan(empty.values).all()


@pytest.mark.parametrize("n_numbers", [3, MANY_NUMBERS])
def test_columns_keep_their_places_among_numbers(n_numbers):
    frame = pd.DataFrame(np.arange(2 * n_numbers).reshape(2, -1)).astype({0: bool, 1: np.float32})
    frame.insert(1, "colour", pd.Categorical(["red", "blue"]))
    frame.insert(3, "day", pd.to_datetime(["1970-01-02", None]))
    batch = Batch.from_data(frame)
    expected = frame.assign(colour=[0, 1], day=[86_400, np.nan]).to_numpy(float)
    np.testing.assert_array_equal(batch.values, expected)
    assert (list(batch.categories), list(batch.times)) == ([1], [3])


def test_many_dates_as_text_are_read_as_a_few_are():
    moments = pd.Series(pd.date_range("2020-01-13", periods=400, freq="4321s"))
    frame = pd.DataFrame({"seen": moments.dt.strftime("%d/%m/%Y %H:%M:%S")})
    frame.loc[[5, 6, 7], "seen"] = None, "n/a", "3 March 2020"
    moments[[5, 6, 7]] = pd.NaT, pd.NaT, pd.Timestamp("2020-03-03")
    model = Model.create()
    model.learn(Batch.from_data(frame[:3], [0, 1, 0]))

    def encoded(frame):
        return model.schema.encode(batch := Batch.from_data(frame), model.match_columns(batch))

    np.testing.assert_array_equal(encoded(frame), encoded(moments.to_frame("seen")))
    frame.loc[300, "seen"] = "30/02/2020 10:00:00"
    with pytest.raises(InputError, match="'seen' holds dates but has the text '30/02/2020"):
        encoded(frame)
