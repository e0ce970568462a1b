import pytest


def write_renamed(shell, **names):
    rows = [{names.get(k, k): v for k, v in row.items()} for row in shell.trees(seed=2)]
    shell.write("next.csv", rows)


def test_a_new_class_is_learned_and_the_old_ones_stay(trained):
    report = trained.json("update m.evg more.csv")
    assert (report["rows"], report["total_rows"], report["new_classes"]) == (20, 60, ["cedar"])
    trained.write("test.csv", trained.trees(["ash", "birch", "cedar"], seed=5))
    assert trained.json("evaluate m.evg test.csv")["accuracy"] > 0.9


def test_each_change_of_columns_is_reported(trained):
    write_renamed(trained, height="HEIGHT", width="bark")
    report = trained.json("update m.evg next.csv -o copy.evg")
    assert (report["new_columns"], report["absent_columns"]) == (["bark"], ["width"])
    assert report["case_matched"] == {"HEIGHT": "height"}
    assert trained.json("inspect m.evg")["rows"] == 40
    printed = trained.ok("update m.evg next.csv").stdout
    assert all(words in printed for words in ("bark", "width", "HEIGHT as height"))


@pytest.mark.parametrize(
    ("way", "features"),
    [
        ("--rename 'width=widht'", ["height", "widht"]),
        ("--confirm-columns", ["height", "width", "widht"]),
    ],
)
def test_a_misspelling_is_refused_with_two_ways_on(trained, way, features):
    write_renamed(trained, width="widht")
    assert way in trained.refused("update m.evg next.csv")
    assert trained.json(f"update m.evg next.csv {way}")["features"] == features


def test_a_retired_column_does_not_come_back(trained):
    assert trained.json("update m.evg --retire width")["retired_columns"] == ["width"]
    assert trained.json("update m.evg trees.csv")["features"] == ["height"]


def test_a_label_in_another_case_needs_a_choice(trained):
    trained.write("next.csv", [row | {"kind": row["kind"].upper()} for row in trained.trees()])
    assert "--label-case merge" in trained.refused("update m.evg next.csv")
    assert trained.json("update m.evg next.csv --label-case merge")["new_classes"] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "DATA"),
        ("--retire colour", "colour"),
        ("--rename width", "OLD=NEW"),
        ("--predict-only", "-o"),
        ("more.csv bad.csv", "tall"),
        ("unlabelled.csv", "label"),
    ],
)
def test_bad_input_leaves_the_model(trained, arguments, cause):
    trained.write("bad.csv", [*trained.trees(), {"height": "tall", "width": 1, "kind": "ash"}])
    trained.write("unlabelled.csv", [row | {"kind": ""} for row in trained.trees()])
    assert cause in trained.refused(f"update m.evg {arguments}")


def test_a_batch_method_names_the_one_to_use(trained):
    trained.ok("train trees.csv -o m.evg --method elm")
    assert "elm" in trained.refused("update m.evg trees.csv")
