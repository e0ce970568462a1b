"""The benchmark tables, read in place: gzipped CSV with the label in a last column, `class`."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(os.environ.get("EVERGROW_DATA", Path(__file__).parents[2] / "shared" / "data"))
NUMERIC = ("number", "bool")

# Training rows of the ten small sets in Babu and Suresh (2013).
SMALL_SETS = {
    "liver": 200,
    "pima": 400,
    "breast_w": 300,
    "heart": 70,
    "ionosphere": 100,
    "segment": 210,
    "iris": 45,
    "wine": 60,
    "vehicle": 424,
    "glass": 109,
}

# Each set's id on OpenML, and its rows and columns.
OPENML = {
    "liver": (8, (345, 6)),
    "pima": (37, (768, 8)),
    "breast_w": (15, (699, 9)),
    "heart": (53, (270, 13)),
    "ionosphere": (59, (351, 34)),
    "segment": (36, (2310, 19)),
    "iris": (61, (150, 4)),
    "wine": (187, (178, 13)),
    "vehicle": (54, (846, 18)),
    "glass": (41, (214, 9)),
    "letter": (6, (20000, 16)),
}


def found(path: Path) -> Path:
    """The path, or an exit with one line if it is not there."""
    if not path.exists():
        raise SystemExit(
            f"{path} is missing: get the public tables listed under Data in docs/accuracy.md, "
            "save them as docs/development.md says, and set EVERGROW_DATA to their folder"
        )
    return path


def read_set(name: str, folder: Path = DATA) -> tuple[np.ndarray, np.ndarray]:
    """Raw features as float64, and labels as text."""
    table = pd.read_csv(found(folder / f"{name}.csv.gz"), dtype={"class": str})
    labels = table.pop("class").to_numpy(str)
    return np.ascontiguousarray(table.to_numpy(np.float64)), labels


def read_table(name: str, folder: Path = DATA) -> tuple[pd.DataFrame, pd.Series]:
    """A table that may have text: columns of floats or categories, and the last one's labels."""
    table = pd.read_csv(found(folder / f"{name}.csv.gz"))
    cells, labels = table.iloc[:, :-1], table.iloc[:, -1]
    kinds = dict.fromkeys(cells, "category") | dict.fromkeys(cells.select_dtypes(NUMERIC), float)
    return cells.astype(kinds), labels


def names_in(group: str, folder: Path = DATA) -> list[str]:
    """The tables in a subfolder, such as `everyday`."""
    paths = sorted((folder / group).glob("*.csv.gz")) or [found(folder / group / "*.csv.gz")]
    return sorted(path.name.removesuffix(".csv.gz") for path in paths)


def download_set(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The same from OpenML, which scikit-learn caches. The rows may come in another order."""
    from sklearn.datasets import fetch_openml

    data_id, shape = OPENML[name]
    # The benchmark literature's label for liver is not the one that OpenML proposes.
    target = "selector" if name == "liver" else "default-target"
    table, labels = fetch_openml(
        data_id=data_id, target_column=target, as_frame=True, return_X_y=True
    )
    if table.shape != shape:
        raise ValueError(f"OpenML set {data_id} has shape {table.shape}, but {name} has {shape}")
    return np.ascontiguousarray(table.astype(np.float64)), labels.to_numpy(str)
