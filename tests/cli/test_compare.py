import numpy as np

from evergrow.learners import METHODS


def test_every_method_is_scored_on_one_table(shell):
    shell.write("trees.csv", shell.trees())
    result = shell.json("compare trees.csv --folds 2")
    methods = result["tables"][0]["methods"]
    assert list(methods) == [*METHODS, "svm", "logistic", "boosting"]
    assert all(of["accuracy"] > 0.9 and of["seconds"] > 0 for of in methods.values())
    assert methods["pbl"]["rows_used"] < methods["svm"]["rows_used"] == 20
    assert all(min(of["roc_auc"], of["average_precision"]) > 0.9 for of in methods.values())
    assert [name for name, of in methods.items() if not (of["log_loss"] or of["brier"])] == ["svm"]
    assert methods["boosting"]["trees"] > methods["logistic"]["trees"] == 0
    assert result["tables"][0]["majority_accuracy"] == 0.5
    assert result["rank_test"] is None


def test_the_splits_are_those_of_evaluate(shell):
    rows = [row | {"kind": "ash"} if i % 3 else row for i, row in enumerate(shell.trees())]
    shell.write("trees.csv", rows)
    options = "trees.csv --method pbl --holdout 0.5 --seed 3"
    compared = shell.json(f"compare {options}")["tables"][0]["methods"]["pbl"]
    evaluated = shell.json(f"evaluate {options}")
    for name in ("accuracy", "log_loss", "brier", "roc_auc", "average_precision"):
        assert compared[name] == evaluated[name] != 1


def test_a_table_that_mcnn_refuses_stays_out_of_the_rank_test(shell):
    for seed in (1, 2):
        shell.write(f"trees{seed}.csv", shell.trees(seed=seed))
    cells = np.random.default_rng(0).random((16, 1100)).round(2)
    wide = [{f"g{j}": cell for j, cell in enumerate(row)} for row in cells]
    shell.write("wide.csv", [row | {"kind": f"k{i % 8}"} for i, row in enumerate(wide)])
    line = "compare 'trees*.csv' trees1.csv wide.csv --target kind --method mcnn,elm --folds 2"
    test = shell.json(line)["rank_test"]
    assert (test["n_sets"], test["left_out"]) == (2, ["wide.csv"])
    assert sum(test["mean_ranks"].values()) == 3
    text = shell.ok(line).stdout
    assert "mcnn refused: McNN's covariance" in text
    assert "no difference is shown" in text


def test_slips_are_named_before_any_work(shell):
    shell.write("trees.csv", shell.trees())
    shell.write("short.csv", shell.trees(count=4))
    assert "absent.csv" in shell.refused("compare trees.csv absent.csv")
    assert "short.csv" in shell.refused("compare trees.csv short.csv --target kind")
    assert "choose from" in shell.refused("compare trees.csv --method forest")
    assert not shell.run("compare trees.csv absent.csv").stdout
