import json

import numpy as np
import pytest

from evergrow.errors import ModelFileError
from evergrow.model.format.description import (
    FLAG,
    SIZE,
    Array,
    Either,
    ListOf,
    Maybe,
    Number,
    OneOf,
    Record,
    Whole,
    require,
)
from evergrow.model.format.members import attach, detach

BALLS = Record(
    {
        "centres": Array(np.float64, "neurons", "n_columns", missing=True),
        "classes": Array(np.int64, "neurons", below="n_classes"),
    }
)
TREE = Record(
    {
        "thresholds": Array(np.float64, "nodes", infinite=True),
        "children": Array(np.int32, "nodes", 2, below="nodes", missing=True),
        "columns": Array(np.uint8, "nodes", below="n_columns"),
    }
)
NETWORK = Record(
    {
        "n_columns": SIZE,
        "n_classes": SIZE,
        "layers": ListOf(Either(balls=BALLS, tree=TREE), "n_layers"),
        "gains": Array(np.float32, "n_layers", least=0),
        "newest": Whole(least=0, below="n_layers"),
        "width": Number(above=0),
        "limit": Number(infinite=True),
        "style": OneOf("wide", "narrow"),
        "frozen": FLAG,
        "spare": Maybe(BALLS),
    },
    lambda record: require(record["width"] <= record["limit"], "it is too wide"),
)


def balls(n):
    return {"kind": "balls", "centres": np.full((n, 2), np.nan), "classes": np.zeros(n, np.int64)}


def validated(values=(), arrays=()):
    tree = {
        "kind": "tree",
        "thresholds": np.array([np.inf, 0]),
        "children": np.array([[1, -1], [-1, -1]], np.int32),
        "columns": np.array([0, 1], np.uint8),
    }
    record = {
        "n_columns": 2,
        "n_classes": 3,
        "layers": [balls(1), balls(4), tree],
        "gains": np.ones(3, np.float32),
        "newest": 2,
        "width": 1,
        "limit": np.inf,
        "style": "wide",
        "frozen": False,
        "spare": None,
    }
    saved, members = detach(record)
    saved = json.loads(json.dumps(saved)) | dict(values)
    return NETWORK.validate(attach(saved, members | dict(arrays)), "network")


def test_each_item_of_a_list_has_its_own_kind_and_sizes():
    record = validated()
    assert [layer["kind"] for layer in record["layers"]] == ["balls", "balls", "tree"]
    assert record["layers"][1]["centres"].shape == (4, 2)
    assert type(record["width"]) is float


@pytest.mark.parametrize(
    "change",
    [
        {"n_columns": 3},
        {"n_columns": 2.0},
        {"n_classes": 2**63},
        {"n_classes": -1},
        {"newest": 3},
        {"newest": True},
        {"width": float("nan")},
        {"width": float("inf")},
        {"width": 0},
        {"width": 10**400},
        {"limit": float("nan")},
        {"limit": 0.5},
        {"style": "other"},
        {"frozen": 0},
        {"layers": None},
        {"layers": []},
        {"layers": [None] * 3},
        {"layers": [{"kind": "other"}] * 3},
        {"layers": [{"kind": []}] * 3},
        {"gains": "layers.0.centres"},
        {"spare": {}},
        {"unknown": 1},
    ],
)
def test_wrong_values_are_refused(change):
    with pytest.raises(ModelFileError):
        validated(change)


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("gains", np.array([0, 0, np.nan], np.float32)),
        ("gains", np.array([0, 0, -1], np.float32)),
        ("gains", np.zeros(3)),
        ("gains", np.zeros(2, np.float32)),
        ("gains", np.zeros((3, 1), np.float32)),
        ("layers.0.centres", np.full((1, 2), np.inf)),
        ("layers.0.classes", np.array([3])),
        ("layers.0.classes", np.array([-1])),
        ("layers.0.classes", np.array([0, 0])),
        ("layers.2.thresholds", np.array([np.nan, 0])),
        ("layers.2.children", np.full((2, 2), -2, np.int32)),
        ("layers.2.children", np.full((2, 2), 2, np.int32)),
        ("layers.2.columns", np.array([0, 255], np.uint8)),
    ],
)
def test_wrong_arrays_are_refused_by_name(name, array):
    with pytest.raises(ModelFileError, match=f"network.{name}"):
        validated(arrays={name: array})


def test_arrays_come_back_in_the_layout_that_kernels_expect():
    strided = np.broadcast_to(np.ones((2, 4)).T, (4, 2))
    assert validated(arrays={"layers.1.centres": strided})["layers"][1]["centres"].flags.carray


def test_a_record_takes_only_its_own_keys_as_plain_values():
    class Live:
        size, sides, cache = np.int64(3), (np.float64(1), 2.0), "not saved"

    described = Record({"size": SIZE, "name": OneOf("a"), "sides": ListOf(Number())})
    assert json.dumps(described.take(Live, name="a")) == (
        '{"size": 3, "name": "a", "sides": [1.0, 2.0]}'
    )
