from pathlib import Path


def test_it_describes_the_model(trained):
    summary = trained.json("inspect m.evg --neurons")
    assert summary["classes"] == {"ash": 20, "birch": 20}
    assert list(summary["importances"]) == ["height", "width"]
    assert len(summary["centres"]) == summary["neurons"]
    assert all((n["centre"]["height"] > 3) == (n["class"] == "birch") for n in summary["centres"])
    assert "max_neurons=" in trained.ok("inspect m.evg --neurons").stdout


def test_a_damaged_or_foreign_file_is_refused(trained):
    Path("cut.evg").write_bytes(Path("m.evg").read_bytes()[:-40])
    assert "cut.evg" in trained.refused("inspect cut.evg")
    assert "trees.csv" in trained.refused("inspect trees.csv")
