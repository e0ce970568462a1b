"""Each example runs, and shows what it says that it shows."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
CLAIMS = {
    "growing_table": lambda v: v["before"] < 0.75 and v["after"] > 0.93,
    "river_stream": lambda v: v["accuracy"].get() > 0.87,
    "regression": lambda v: v["error"] < 0.9 * v["baseline"] and 0.8 < v["held"] < 0.98,
    "labelling_on_a_budget": lambda v: v["chosen"] > v["at_random"] > 0.7,
    "late_columns": lambda v: v["after"] > v["before"] + 0.1,
    "deployment": lambda v: v["gap"] < 1e-4 and len(set(v["labels"])) > 1,
}


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_example(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    variables = runpy.run_path(str(path), run_name="__main__")
    printed = capsys.readouterr().out
    assert CLAIMS[path.stem](variables), printed
    assert "%" in printed
    assert not list(tmp_path.iterdir())
