"""evaluate, compare and report on a table whose target is a number."""

from pathlib import Path

import numpy as np
import pytest

from tests.sklearn.test_regressor import houses


@pytest.fixture
def shell(shell):
    X, y = houses(200)
    table = X.assign(street=np.arange(200) % 20, target=y).round(3)
    table.to_csv("houses.csv", index=False)
    table.assign(target=7.5).to_csv("flat.csv", index=False)
    return shell


@pytest.mark.parametrize(
    ("options", "rows", "has_last"),
    [
        ("--folds 2 --repeats 2", 400, False),
        ("--holdout 0.25 --weight street", 48, False),
        ("houses.csv --holdout 0.25", 50, False),
        ("--folds 2 --group street", 200, False),
        ("--in-order --folds 3", 150, True),
        ("--order-by noise", 40, True),
        ("--test-then-train", 199, True),
        ("--test-then-train --label-delay 9", 190, True),
    ],
)
def test_each_protocol_beats_the_baselines(shell, options, rows, has_last):
    if copied := options.startswith("houses.csv"):
        Path("copy.csv").write_bytes(Path("houses.csv").read_bytes())
    scores = shell.json(f"evaluate {'copy' if copied else 'houses'}.csv {options}")
    assert (scores["task"], scores["rows"]) == ("regress", rows * (1 + copied))
    assert scores.get("twins", 0) == 200 * copied
    assert scores["mae"] < scores["rmse"] < 0.7 * scores["mean_rmse"]
    assert scores["mean_r2"] <= 0 and scores["r2"] > 0.5
    assert (scores.get("last_rmse", 0) > scores["rmse"]) == has_last


def test_a_saved_model_in_evaluate_and_report(shell):
    shell.ok("train houses.csv -o m.evg")
    scores, page = (
        shell.json("evaluate m.evg houses.csv"),
        shell.json("report m.evg houses.csv -o r.html"),
    )
    assert all(page[name] == scores[name] for name in ("rows", "rmse", "mae", "r2", "mean_rmse"))
    assert 0.8 < page["coverage"] <= 1
    assert shell.json("evaluate m.evg flat.csv")["r2"] is None
    printed = shell.ok("evaluate m.evg flat.csv --test-then-train").stdout
    assert "predicting the mean" in printed and "repeating the last value" in printed
    assert "--positive is for classes" in shell.refused("evaluate m.evg houses.csv --positive 1")


def test_the_task_can_be_chosen(shell):
    scores = shell.json("evaluate flat.csv --task regress --folds 2")
    assert (scores["rmse"], scores["r2"], scores["spread"]["r2"]) == (0, None, None)
    assert "+/-" in shell.ok("evaluate houses.csv --task regress --target street --folds 2").stdout


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("evaluate houses.csv --threshold 0.3", "--threshold is for classes"),
        ("evaluate houses.csv --class-weight balanced", "no classes"),
        ("evaluate houses.csv --method pbl", "only classifies"),
        ("compare houses.csv", "a comparison of classifiers needs classes"),
    ],
)
def test_what_is_only_for_classes_says_so(shell, line, words):
    assert words in shell.refused(line)
