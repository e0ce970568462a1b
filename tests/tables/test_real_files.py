from collections import Counter

import numpy as np
import pytest

from evergrow.errors import InputError
from evergrow.tables import open_table

ALGERIAN = "Algerian_forest_fires_dataset_UPDATE.csv"


@pytest.mark.parametrize(
    ("name", "target", "features", "counts"),
    [
        ("iris.csv", None, 4, [50, 50, 50]),
        ("income.txt", None, 2, [38, 44, 50]),
        ("vinos.csv", None, 7, [48, 59, 71]),
        ("breast-cancer-wisconsin.data", "last", 9, [241, 458]),
        ("anneal.data", "last", 32, [8, 34, 60, 88, 608]),
        ("column_3C_weka.arff", None, 6, [60, 100, 150]),
        ("Raisin_Dataset.xlsx", None, 7, [450, 450]),
        ("heart_scale", None, 13, [120, 150]),
        ("penguins_raw.csv", "Species", 13, [68, 124, 152]),
        ("seeds_dataset.txt", None, 7, [70] * 3),
        ("segmentation.data", None, 19, [30] * 7),
    ],
)
def test_files_as_saved(data_folder, read, name, target, features, counts):
    table = read(data_folder / "as-saved" / name, target)
    assert (len(table.features), sorted(Counter(table.labels).values())) == (features, counts)


def test_the_damaged_file_is_refused_with_a_way_forward(data_folder, read):
    path = data_folder / "as-saved" / ALGERIAN
    with pytest.raises(InputError, match=r"line 171, column 'DC'.*--skip-bad-rows"):
        read(path, "Classes")
    table = read(path, "Classes", skip_bad_rows=True)
    assert (Counter(table.labels), len(table.features)) == ({"fire": 137, "not fire": 106}, 13)


def test_clean_sets_lose_only_their_ids(data_folder):
    for path in data_folder.glob("*.csv.gz"):
        with open_table(path) as table:
            layout = table.layout()
            assert layout.target == "class"
            assert list(layout.ignored) == [name for name in table.names if name.endswith("ID")]
            assert not table.notes


@pytest.mark.parametrize("name", ["breast_w", "gcm", "letter"])
def test_values_are_exact(data_folder, real_set, name):
    with open_table(data_folder / f"{name}.csv.gz") as table:
        np.testing.assert_allclose(table.read(table.layout()).values, real_set(name)[0], rtol=1e-15)
