import duckdb
import numpy as np
import pytest

from evergrow.errors import InputError
from evergrow.model import Model

AMOUNTS = np.random.default_rng(0).integers(100, 90_000, 60).tolist()
PRICES = [amount / 8 for amount in AMOUNTS]


def table(targets, delimiter=","):
    rows = [("size", "price", "shop"), *((i % 7, y, "ab"[i % 2]) for i, y in enumerate(targets))]
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("targets", [AMOUNTS, PRICES])
def test_a_measurement_is_a_regression_unless_overruled(write, read, targets, either_size):
    path = write(table(targets))
    found = read(path, "price")
    assert (found.layout.task, found.labels) == ("regress", targets)
    assert found.rows == [[i % 7, "ab"[i % 2]] for i in range(60)]
    for overruling in ({"task": "classify"}, {"text": ["price"]}):
        found = read(path, "price", **overruling)
        assert (found.layout.task, found.labels) == ("classify", list(map(str, targets)))


def test_few_numbers_are_classes_unless_overruled(write, read):
    path = write(table([1, 2, 3] * 20))
    assert read(path, "price").layout.task == "classify"
    assert read(path, "price", task="regress").labels == [1.0, 2.0, 3.0] * 20


def test_a_measurement_is_not_guessed_to_be_the_target(write, read):
    path = write(table(PRICES))
    assert read(path, None, ignore=["size"]).layout.target == "shop"
    assert read(path, None, ignore=["size"], task="regress").layout.target == "price"
    with pytest.raises(InputError, match=r"candidates are .*size.*price"):
        read(path, None, task="regress")


def test_targets_are_read_as_any_numbers(write, read, either_size):
    cells = ["1.200,50 €", "", "NA", "-999", "3,25", *AMOUNTS]
    found = read(write(table(cells, ";")), "price", missing=("-999",))
    np.testing.assert_equal(found.labels, [1200.5, np.nan, np.nan, np.nan, 3.25, *AMOUNTS])


@pytest.mark.parametrize("cell", ["inf", "-inf", "soon", "1e300"])
def test_a_bad_target_is_a_bad_row(write, read, cell, either_size):
    path = write(table([*PRICES[:9], cell, *PRICES[9:]]))
    with pytest.raises(InputError, match="line 11, column 'price'"):
        read(path, "price")
    found = read(path, "price", skip_bad_rows=True)
    assert (found.labels, found.skipped) == (PRICES, 1)


def test_a_regression_refuses_text(write, read):
    path = write(table(PRICES))
    with pytest.raises(InputError, match="'shop' holds text such as 'a'"):
        read(path, "shop", task="regress")
    with pytest.raises(InputError, match="--text cannot change 'price'"):
        read(path, "price", text=["price"], task="regress")


def test_a_model_decides_the_task_of_later_files(write, read):
    regressor, classifier = Model.create(task="regress"), Model.create()
    regressor.target = classifier.target = "price"
    assert read(write(table([1, 2])), model=regressor).labels == [1.0, 2.0]
    with pytest.raises(InputError, match="continuous to a classifier"):
        read(write(table(PRICES)), model=classifier)


def test_other_formats(write, read, tmp_path):
    rows = duckdb.read_csv(str(write(table(PRICES))))
    rows.write_parquet(str(tmp_path / "t.parquet"))
    lines = "".join(f'{{"size": {i % 7}, "price": {y}}}\n' for i, y in enumerate(PRICES))
    sparse = "".join(f"{y} 1:{i % 7}\n" for i, y in enumerate(PRICES))
    assert read(tmp_path / "t.parquet", "price").labels == PRICES
    assert read(write(lines, "t.jsonl"), "price").labels == PRICES
    assert read(write(sparse, "t.libsvm"), None).labels == PRICES
