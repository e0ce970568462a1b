from pathlib import Path


def test_with_and_without_data(trained):
    trained.ok("report m.evg -o plain.html")
    assert "Predicting kind" in Path("plain.html").read_text("utf-8")
    trained.write("test.csv", trained.trees(("ash", "birch", "birch", "cedar"), seed=2))
    result = trained.json(f"report m.evg {Path('test.csv').resolve()} -o r.html --title Trees")
    assert (result["rows"], result["accuracy"]) == (40, 0.75)
    evaluated = trained.json("evaluate m.evg test.csv")
    for name in ("majority_accuracy", "log_loss", "brier", "roc_auc", "average_precision"):
        assert result[name] == evaluated[name] > 0
    page = Path("r.html").read_text("utf-8")
    assert "<h1>Trees</h1>" in page
    assert "test.csv" in page
    assert str(Path.cwd()) not in page


def test_absent_columns_need_permission(trained):
    trained.write("t.csv", [{"height": r["height"], "kind": r["kind"]} for r in trained.trees()])
    assert "--allow-absent" in trained.refused("report m.evg t.csv -o r.html")
    assert trained.json("report m.evg t.csv -o r.html --allow-absent")["rows"] == 40


def test_an_input_is_never_replaced(trained):
    for arguments in ("-o m.evg", "trees.csv -o trees.csv", "'tree*.csv' -o trees.csv"):
        assert "is the input" in trained.refused(f"report m.evg {arguments}")


def test_labels_in_another_case(trained):
    trained.write("t.csv", [row | {"kind": row["kind"].upper()} for row in trained.trees()])
    assert "--label-case" in trained.refused("report m.evg t.csv -o r.html")
    assert trained.json("report m.evg t.csv -o r.html --label-case merge")["accuracy"] == 1
