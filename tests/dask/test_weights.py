import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from click.testing import CliRunner

from evergrow import GrowingRBFClassifier, InputError, load
from evergrow.cli import main
from evergrow.dask import fit
from evergrow.dask.training import Encoder

COLUMNS = ["height", "colour", "width"]


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def table(plants):
    """The first partition of three weighs nothing, and has a class and a colour of its own."""
    table = plants(300).assign(w=np.arange(300) % 4 / 2)
    table.loc[:99, ["kind", "colour", "w"]] = "ghost", "grey", 0
    return table


@pytest.fixture
def passed(monkeypatch):
    """The weights that the learner's passes are given."""
    seen, encode = [], Encoder.__call__

    def watched(encoder, batches):
        for X, y, weights in encode(encoder, batches):
            seen.extend(weights.tolist())
            yield X, y, weights

    monkeypatch.setattr(Encoder, "__call__", watched)
    return seen


@pytest.mark.parametrize("named", [(), ("kind",), ("w",), ("kind", "w")])
def test_weights_reach_the_passes(table, passed, named):
    frame, kept = dd.from_pandas(table, 3), table.w[table.w > 0].tolist()
    y, weights = (name if name in named else frame[name] for name in ("kind", "w"))
    model = fit(frame[[*COLUMNS, *named]], y, sample_weight=weights)
    assert passed and sorted(passed) == sorted(kept * (len(passed) // len(kept)))
    alone = GrowingRBFClassifier().fit(table[COLUMNS], table.kind, table.w)
    for fact in ("features", "classes", "rows", "skipped"):
        assert model.summary()[fact] == alone.summary()[fact]
    assert model.model_.schema.categories[1].find("grey") is None
    assert model.summary()["weight"] == ("w" if "w" in named else None)


def test_a_small_table_gives_the_model_of_one_machine(table):
    model = fit(dd.from_pandas(table, 3), "kind", "w")
    alone = GrowingRBFClassifier().fit(table[COLUMNS], table.kind, table.w)
    np.testing.assert_allclose(model.predict_proba(table), alone.predict_proba(table), atol=1e-6)


def test_an_array_takes_weights_in_memory(passed):
    X = da.from_array(np.arange(12.0).reshape(6, 2), chunks=2)
    fit(X, [0, 1] * 3, sample_weight=[1, 2, 3, 0, 5, 6])
    assert sorted(passed[:5]) == [1, 2, 3, 5, 6]


def test_bad_weights_are_refused(table):
    frame = dd.from_pandas(table, 3)
    for weights, cause in (
        ("nope", "no column 'nope'"),
        ("kind", "both the target"),
        ("colour", "weight must be"),
        (frame.w - 1, "weight must be"),
        (frame.w * 0, "weight above zero"),
        (frame.w.repartition(npartitions=2), "sample_weight are not partitioned alike"),
    ):
        with pytest.raises(InputError, match=cause):
            fit(frame, "kind", sample_weight=weights)
    with pytest.raises(InputError, match="sample_weight has 2 weights"):
        fit(da.ones((3, 2)), [0, 1, 0], sample_weight=[1, 1])


def test_files_on_a_cluster(table, cluster_client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table[:100].to_csv("a.csv", index=False)
    table[100:].to_csv("b.csv", index=False)
    line = "train a.csv b.csv --target kind --weight w -o m.evg --scheduler"
    result = CliRunner().invoke(main, [*line.split(), cluster_client.scheduler.address])
    assert result.exit_code == 0, result.stderr
    summary = load("m.evg").summary()
    assert (summary["weight"], summary["rows"], summary["features"]) == ("w", 150, COLUMNS)
    assert "ghost" not in summary["classes"]
