"""The study, with a stand-in for scikit-learn's OpenML client. Nothing is downloaded."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from studies import pbl
from studies.data import OPENML, download_set


@pytest.fixture
def requests(monkeypatch):
    made = []

    def fetch_openml(*, data_id, target_column, as_frame, return_X_y):
        made.append((data_id, target_column))
        if data_id == 8:  # with nominal features, which OpenML gives as categories of text
            return pd.DataFrame(np.full((345, 6), "2"), dtype="category"), pd.Series([1] * 345)
        table, labels = load_iris(return_X_y=True, as_frame=True)
        return table, labels.astype(str).astype("category")

    monkeypatch.setattr("sklearn.datasets.fetch_openml", fetch_openml)
    return made


def test_liver_asks_for_the_label_that_the_literature_uses(requests):
    X, y = download_set("liver")
    assert requests == [(8, "selector")]
    assert (X.dtype, X[0, 0], y[0]) == (np.float64, 2, "1")


def test_a_download_of_another_shape_is_refused(requests):
    with pytest.raises(ValueError, match=r"wine has \(178, 13\)"):
        download_set("wine")


def test_the_results_replace_the_marked_part_of_a_page(requests, tmp_path, capsys):
    page = tmp_path / "page.md"
    page.write_text(f"before\n{pbl.START}\nstale\n{pbl.END}\nafter\n")
    pbl.main(["--download", "--sets", "iris", "gcm", "--splits", "2", "--into", str(page)])
    text, printed = page.read_text("utf-8"), capsys.readouterr()
    assert requests == [(61, "default-target")]
    assert "gcm: left out" in printed.err
    assert text.startswith("before\n") and text.endswith("after\n") and "stale" not in text
    assert "| iris (IRIS) | 4 (4) | 3 | 45 | 105 |" in printed.out
    assert all(f"| iris | {label} | " in printed.out for label in pbl.METHODS.values())
    full = re.search(r"iris \| PBL-McRBFN \| (.+?) \| .+? \| (\S+) ±", printed.out)
    cells = re.search(r"\| iris \| (.+) \|", text)[1].split(" | ")
    assert (cells[3], cells[-1]) == (f"{full[2]} (98.10)", full[1])


def test_the_shapes_expected_of_openml_are_those_of_the_local_sets(real_set):
    assert all(real_set(name)[0].shape == shape for name, (_, shape) in OPENML.items())
