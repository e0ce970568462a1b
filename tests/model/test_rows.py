from datetime import date

import numpy as np
import pytest

from evergrow.model import Batch, Model

FULL = {"born": date(1990, 5, 6), "dose": 1.5, "ward": "east", "seen": "2024-03-01", "age": 3}


@pytest.fixture(scope="module")
def model():
    """Its columns came in turn, and the first became one of dates last."""
    model = Model.create()
    model.learn_row({"born": None, "dose": 1.0, "ward": "west", "empty": None}, "a")
    model.learn_row({"seen": "2024-01-01", "ward": "east"}, "b")
    model.learn_row({"age": 2}, "a")
    model.learn_row(FULL, "b")
    return model


@pytest.mark.parametrize(
    "row",
    [
        FULL,
        dict(reversed(FULL.items())),
        {"dose": "45%", "age": np.float32(2)},
        {"born": None, "dose": np.nan, "ward": np.nan, "seen": "n/a", "empty": None, "age": True},
    ],
)
def test_a_familiar_dict_is_encoded_as_a_batch_is(model, row):
    before, batch = dict(row), Batch.from_row(row)
    expected = model.schema.encode(batch, model.match_columns(batch))
    np.testing.assert_array_equal(model.schema.encode_row(row), expected, strict=True)
    assert row == before


@pytest.mark.parametrize(
    "row",
    [
        {},
        {"dose": 1.0, "new": 1.0},
        {"ward": "north"},
        {"ward": 0.0},
        {"empty": 1.0},
        {"dose": "much"},
        {"dose": [1.0]},
        {"dose": 10**400},
        {"dose": np.nan, "age": -1e200},
    ],
)
def test_any_other_dict_is_left_to_the_batch(model, row):
    assert model.schema.encode_row(row) is None
