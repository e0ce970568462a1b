import numpy as np
import pytest
from sklearn import metrics

import evergrow


@pytest.mark.parametrize(
    ("arguments", "rows", "splits"),
    [
        ("trees.csv", 40, 5),
        ("trees.csv --folds 2 --repeats 2 --method pbl", 80, 4),
        ("trees.csv --holdout 0.25", 10, 0),
        ("trees.csv --in-order", 8, 0),
        ("trees.csv --in-order --folds 3", 30, 3),
        ("m.evg trees.csv", 40, 0),
        ("m.evg trees.csv --test-then-train --label-delay 7", 40, 0),
        ("m.evg trees.csv --test-then-train", 40, 0),
    ],
)
def test_each_protocol_tests_its_rows_and_changes_no_file(trained, arguments, rows, splits):
    before = trained.files()
    scores = trained.json(f"evaluate {arguments}")
    assert scores["rows"] == np.sum(scores["confusion"]["matrix"]) == rows
    assert len(scores.get("splits", {}).get("accuracy", [])) == splits
    assert scores["accuracy"] > 0.9
    assert scores["majority_accuracy"] == 0.5
    assert min(scores["roc_auc"], scores["average_precision"]) > 0.9
    assert 0 < scores["brier"] < scores["log_loss"] < 0.5
    assert trained.files() == before


def test_a_class_that_the_model_lacks_counts_as_wrong(trained):
    scores = trained.json("evaluate m.evg trees.csv more.csv")
    assert scores["accuracy"] == pytest.approx(40 / 60)
    assert scores["classes"]["cedar"]["accuracy"] == 0


def test_test_then_train_stands_beside_the_baseline(trained):
    scores = trained.json("evaluate '*e*.csv' --target kind --test-then-train")
    assert scores["baseline_accuracy"] == pytest.approx(19 / 60)
    assert scores["baseline_accuracy"] < scores["accuracy"] <= 57 / 60
    assert "repeating the last label" in trained.ok("evaluate trees.csv --test-then-train").stdout


def write_visits(shell, column):
    """Each subject has four near-equal rows, and a label that has nothing to do with them."""
    random = np.random.default_rng(0)
    cells = np.repeat(random.normal(size=(40, 4)), 4, axis=0) + random.normal(0, 0.01, (160, 4))
    rows = [
        {column: f"s{n // 4}", **dict(zip("abcd", row, strict=True)), "ill": n // 4 % 2}
        for n, row in enumerate(cells)
    ]
    # In order of visit, since the learner itself discounts near-equal rows that are adjacent.
    shell.write("visits.csv", [row for visit in range(4) for row in rows[visit::4]])


def test_a_group_stays_on_one_side_and_out_of_the_features(shell):
    write_visits(shell, "home")
    assert shell.json("evaluate visits.csv --target ill --folds 3")["accuracy"] > 0.9
    line = "evaluate visits.csv --target ill --folds 3 --group home --positive 1"
    scores = shell.json(line)
    assert scores["balanced_accuracy"] < 0.75
    assert scores["ignored"] == {"home": "group"}
    assert scores["sensitivity"] == scores["classes"]["1"]["accuracy"]
    assert scores["specificity"] == scores["classes"]["0"]["accuracy"]
    assert scores["spread"]["sensitivity"] > 0
    assert shell.ok(line).stdout.count("+/-") == len(scores["spread"]) == 9


def test_a_repeated_id_groups_by_default(shell):
    write_visits(shell, "subject_id")
    assert shell.json("evaluate visits.csv --target ill --folds 2")["group"] == "subject_id"
    assert shell.json("evaluate visits.csv --target ill --folds 2 --no-group")["group"] is None


def flights(count, seed):
    """About one in seven is late, and the wind says something about which."""
    random = np.random.default_rng(seed)
    wind, luck, weight = random.normal(size=(3, count)).round(4)
    return [
        {"wind": x, "w": abs(w) + 0.1, "status": "late" if x + e > 1.5 else "fine"}
        for x, e, w in zip(wind, luck, weight, strict=True)
    ]


def test_the_measures_and_thresholds_of_a_saved_model_are_scikit_learns(shell):
    shell.write("old.csv", flights(400, 0))
    shell.write("new.csv", rows := flights(300, 1))
    shell.ok("train old.csv --ignore w -o m.evg")
    chance = evergrow.load("m.evg").predict_proba([{"wind": row["wind"]} for row in rows])[:, 1]
    late, weights = [row["status"] == "late" for row in rows], [row["w"] for row in rows]
    scores = shell.json("evaluate m.evg new.csv --weight w --threshold 0.15")
    for name, measure, answers in (
        ("log_loss", metrics.log_loss, chance),
        ("brier", metrics.brier_score_loss, chance),
        ("roc_auc", metrics.roc_auc_score, chance),
        ("average_precision", metrics.average_precision_score, chance),
        ("accuracy", metrics.accuracy_score, chance >= 0.15),
        ("precision", metrics.precision_score, chance >= 0.15),
        ("majority_accuracy", metrics.accuracy_score, chance > 1),
    ):
        assert scores[name] == pytest.approx(measure(late, answers, sample_weight=weights)), name
    assert {0.05, 0.15, 0.5} < {row["threshold"] for row in scores["thresholds"]}
    for row in scores["thresholds"]:
        matrix = metrics.confusion_matrix(late, chance >= row["threshold"], sample_weight=weights)
        assert [row["false_alarms"], row["caught"]] == pytest.approx(matrix[:, 1])
        assert row["sensitivity"] == pytest.approx(matrix[1, 1] / matrix[1].sum())


@pytest.mark.parametrize("protocol", ["--folds 2", "--test-then-train", "--in-order"])
def test_a_threshold_changes_the_answers_and_not_the_probabilities(shell, protocol):
    shell.write("old.csv", flights(300, 0))
    usual = shell.json(f"evaluate old.csv {protocol}")
    eager = shell.json(f"evaluate old.csv {protocol} --threshold 0.1")
    (promised,) = (row for row in usual["thresholds"] if row["threshold"] == 0.1)
    assert eager["positive"] == usual["positive"] == "late"
    assert eager["sensitivity"] == promised["sensitivity"] > usual["sensitivity"]
    assert eager["log_loss"] == usual["log_loss"]


def test_a_threshold_for_one_of_three_classes(trained):
    scores = trained.json("evaluate trees.csv more.csv --folds 2 --threshold 0 --positive cedar")
    assert scores["confusion"]["matrix"] == [[0, 0, 20]] * 3


def test_what_one_class_cannot_show_is_null(trained):
    trained.write("ash.csv", trained.trees(["ash"]))
    scores = trained.json("evaluate m.evg ash.csv")
    assert scores["roc_auc"] is scores["average_precision"] is scores["sensitivity"] is None
    assert scores["log_loss"] > 0
    assert trained.json("evaluate m.evg more.csv")["log_loss"] is None
    assert "nan" not in trained.ok("evaluate m.evg ash.csv").stdout


@pytest.mark.parametrize("options", ["", "--ignore day"])
def test_a_split_by_date_tests_the_last_rows_wherever_they_stand(shell, options):
    rows = [
        {"day": f"{n % 25 + 1}/0{n // 25 + 1}/2024", **row, "kind": "new" if n >= 40 else "old"}
        for n, row in enumerate(shell.trees(count=50))
    ]
    shell.write("days.csv", rows[::-1])
    scores = shell.json(f"evaluate days.csv --order-by day {options}")
    assert scores["confusion"] == {"labels": ["new", "old"], "matrix": [[0, 10], [0, 0]]}
    assert shell.json(f"evaluate days.csv --in-order {options}")["classes"]["old"]["rows"] == 10
    rows[3]["day"] = ""
    shell.write("days.csv", rows)
    assert "in every labelled row" in shell.refused(f"evaluate days.csv --order-by day {options}")


def test_copied_rows_earn_nothing(shell):
    cells = np.random.default_rng(0).normal(size=(150, 6)).round(3)
    rows = [dict(zip("abcdef", row, strict=True)) | {"y": n % 2} for n, row in enumerate(cells)]
    shell.write("twice.csv", rows * 2)
    line = "evaluate twice.csv --method elm --set n_hidden=300"
    for protocol in ("", "--in-order"):
        scores = shell.json(f"{line} {protocol}")
        assert (scores["twins"], scores["accuracy"] < 0.65) == (150, True)
        assert shell.json(f"{line} {protocol} --no-group")["accuracy"] > 0.75


def test_a_fold_for_each_row_still_works_with_a_copy(shell):
    shell.write("t.csv", (rows := shell.trees(count=20)) + rows[:1])
    scores = shell.json("evaluate t.csv --folds 21 --method pbl")
    assert (scores["rows"], scores["protocol"]) == (21, "20-fold cross-validation")
    assert scores["roc_auc"] > 0.9
    assert scores["spread"]["roc_auc"] is None


def test_one_binary_column_is_split_by_row(shell):
    rows = [{"smokes": n % 2, "ill": n % 2 if n % 11 else 1 - n % 2} for n in range(110)]
    shell.write("coarse.csv", rows)
    scores = shell.json("evaluate coarse.csv --target ill --folds 3")
    assert (scores["twins"], scores["accuracy"]) == (0, pytest.approx(10 / 11))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("trees.csv --folds 3 --holdout 0.2", "one of"),
        ("trees.csv --folds 50", "there are 40"),
        ("trees.csv --group colour", "colour"),
        ("trees.csv --positive oak", "oak"),
        ("m.evg trees.csv --folds 3", "saved model"),
        ("m.evg trees.csv --method elm", "cannot change"),
        ("m.evg", "DATA"),
        ("trees.csv --threshold 1.5", "from 0 to 1"),
        ("trees.csv --threshold nan", "from 0 to 1"),
        ("trees.csv more.csv --threshold 0.3", "needs --positive"),
        ("trees.csv more.csv --threshold 0.3 --test-then-train", "needs --positive"),
        ("m.evg trees.csv --threshold 0.3 --positive oak", "oak"),
        ("trees.csv --label-delay 3", "--test-then-train"),
        ("trees.csv --test-then-train --label-delay 40", "none of 40 labels"),
        ("trees.csv --in-order --repeats 2", "one of"),
        ("trees.csv --in-order --folds 40", "41 different times"),
        ("trees.csv --order-by colour", "colour"),
        ("m.evg trees.csv --in-order", "saved model"),
        ("more.csv m.evg --target kind", "is a model"),
    ],
)
def test_bad_requests(trained, arguments, cause):
    assert cause in trained.refused(f"evaluate {arguments}")
