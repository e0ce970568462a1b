import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest

from evergrow import GrowingRBFRegressor
from evergrow.dask import fit, predict
from evergrow.errors import InputError
from tests.cli.conftest import shell  # noqa: F401


def test_a_small_frame_gives_the_model_of_one_machine(plants):
    table = plants(600)
    table.loc[::50, "height"] = np.nan
    frame, X = dd.from_pandas(table, 3), table.drop(columns="height")
    model = fit(frame, "height", task="regress")
    assert (model.summary()["rows"], model.summary()["skipped"]) == (588, 12)
    answers = predict(model, frame)
    expected = GrowingRBFRegressor().fit(X, table["height"]).predict(X)
    assert answers.dtype == float
    np.testing.assert_array_equal(answers.compute(), expected)


def test_a_sampled_table_is_update_0_and_is_known_again():
    X = np.random.default_rng(0).normal(size=(12_000, 3))
    y = np.rint(10 * X[:, 0]).astype(int)
    lazy = da.from_array(X, chunks=(2000, 3))
    model = fit(lazy, y, task="regress", max_memory=200_000)
    assert model.summary()["reserve_rows"] < len(X) / 2
    assert np.abs(predict(model, lazy).compute() - y).mean() < 1
    with_digest = GrowingRBFRegressor(max_memory=200_000).fit(X, y).model_.history
    assert model.model_.history.updates == with_digest.updates


@pytest.mark.parametrize(("task", "cause"), [("regress", "not a finite"), ("guess", "task must")])
def test_refusals(task, cause):
    with pytest.raises(InputError, match=cause):
        fit(da.ones((4, 2), chunks=2), [1, 2, np.inf, 3], task=task)


def test_files_on_a_cluster(shell, plants, cluster_client):  # noqa: F811
    for seed in range(2):
        plants(200, seed).to_csv(f"part{seed}.csv", index=False)
    address = cluster_client.scheduler.address
    summary = shell.json(f"train part*.csv --target height --scheduler {address} -o m.evg")
    [first] = summary["history"]
    assert (summary["task"], first["update"], first["rows"]) == ("regress", 0, 400)
    assert first["source"] == "part0.csv, part1.csv"
    again = shell.json("update m.evg part*.csv")
    assert (again["verdict"], again["update"]) == ("seen before", 0)
