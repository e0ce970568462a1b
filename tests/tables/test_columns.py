import random

import numpy as np
import pytest

from evergrow.errors import InputError

N = 60
RNG = random.Random(0)
SHUFFLED = RNG.sample(range(N), N)
SPREAD = RNG.sample(range(1000, 9000), N)


def with_column(name, cells):
    rows = (
        f'"{cell}",{i * 7 % 11}.5,{"ab"[2 * i >= len(cells)]}\n' for i, cell in enumerate(cells)
    )
    return f"{name},size,class\n" + "".join(rows)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("x", range(1, N + 1), "row number"),
        ("x", range(N, 0, -1), "row number"),
        ("x", range(5001, 5001 + N), "row number"),
        ("x", [i for i in range(N) if i % 4 != 2], "row number"),
        ("x", SHUFFLED, "row number"),
        ("", SPREAD, "row number"),
        ("Unnamed: 0", SPREAD, "row number"),
        ("Unnamed: 0", [n % 20 for n in SHUFFLED], "row number"),
        ("Sample Number", [*range(30), *range(30)], "row number"),
        ("PassengerId", SPREAD, "id"),
        ("subject_id", [i // 12 for i in range(N)], "id"),
        ("x", RNG.sample(range(300), 200), "row number"),
        ("subject", [f"S{i // 20}" for i in range(N)], "id"),
        ("userid", SPREAD, "id"),
        ("Time (s)", [i / 50 for i in range(N)], "row order"),
        ("patient", SPREAD, "id"),
        ("x", [f"S{n}" for n in SPREAD], "id"),
        ("x", [f"2024-01-{i // 3 + 1:02} 10:30:00" for i in range(N)], "row order"),
        ("x", [f"{i // 3 + 1}/2/24" for i in range(N)], "row order"),
        ("x", [f"{30 - i // 3} Mar 2024" for i in range(N)], "row order"),
        ("x", [20240101 + i // 7 for i in range(N)], "row order"),
        ("x", [f"10:{i:02}" for i in range(N)], "row order"),
        ("timestamp", [1.7e9 + n / 8 for n in sorted(SPREAD)], "row order"),
        ("policy", [500_000 + n for n in sorted(SPREAD)], "id"),
        ("Belegnummer", sorted(SPREAD), "id"),
        ("patient_id", [n % 12 for n in SHUFFLED], "id"),
        ("x", [f"seen by the nurse in room {n}" for n in SPREAD], "free text"),
        ("Remarks", ["checked", "", ""] * 20, "free text"),
        ("x", [""] * N, "empty"),
    ],
)
def test_columns_that_are_kept_out(write, read, name, cells, reason):
    path = write(with_column(name, cells))
    table = read(path)
    assert (table.features, list(table.ignored.values())) == (["size"], [reason])
    assert len(read(path, keep=["1"]).features) == 2


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("income", SPREAD),
        ("income", sorted(SPREAD)),
        ("age", sorted(20 + n // 2 for n in SHUFFLED)),
        ("dose", range(0, 5 * N, 5)),
        ("length", [n / 10 for n in range(N)]),
        ("body mass index", SPREAD),
        ("number of cells", SPREAD),
        ("lipid", SPREAD),
        ("pipe ID", [n / 7 for n in SPREAD]),
        ("sensor_id", [n % 3 for n in SHUFFLED]),
        ("day", [*range(1, 31), *range(1, 31)]),
        ("time", SPREAD),
        ("earned", [40_000 + n for n in SPREAD]),
        ("ID (mm)", [20 + n % 37 for n in SPREAD]),
        ("subject", [["art", "latin", "law"][n % 3] + "s" * (n % 5) for n in SHUFFLED]),
        ("notes", [["floral", "woody"][n % 2] for n in SHUFFLED]),
        ("firmware", [f"1.{n % 3}.1{n % 2}" for n in SHUFFLED]),
        ("pressure", [f"{100 + n}/{60 + n % 30}" for n in SHUFFLED]),
        ("x", [7] * N),
    ],
)
def test_measurements_are_used(write, read, name, cells):
    assert [row[0] for row in read(write(with_column(name, cells))).rows] == list(cells)


def test_grades_with_a_word_among_them_are_categories(write, read):
    cells = ["2", "3", "4", "5more"] * 15
    assert [row[0] for row in read(write(with_column("doors", cells))).rows] == cells


@pytest.mark.parametrize("form", ["<{}", "{} kg"])
def test_measurements_with_marks_are_refused_not_dropped(write, read, form):
    with pytest.raises(InputError, match="line 2, column 'x'"):
        read(write(with_column("x", [form.format(n) for n in SPREAD])))


@pytest.mark.parametrize("cells", [range(N), [f"S{n}" for n in SPREAD]])
def test_a_target_that_names_the_rows_is_refused(write, read, cells):
    path = write(with_column("x", cells))
    with pytest.raises(InputError, match=r"'x' looks like an id.*--text 'x'"):
        read(path, "x")
    assert len(set(read(path, "x", text=["x"]).labels)) == N


@pytest.mark.parametrize("cells", [[0, 0.5, 1, 2] * 15, [*range(1000)] * 2])
def test_classes_may_be_fractions_or_many(write, read, cells):
    assert read(write(with_column("x", cells)), "x").labels == list(map(str, cells))


def test_options_overrule(write, read):
    path = write(with_column("zip", ["01", "02"] * 30))
    assert read(path, text=["zip"]).rows[0][0] == "01"
    assert read(path, ignore=["ZIP"]).ignored == {"zip": "on request"}
    with pytest.raises(InputError, match="no column to learn from"):
        read(path, ignore=["zip,size"])


@pytest.mark.parametrize(("late", "value"), [("red", "red"), ("2.5", 2.5)])
def test_a_column_that_starts_empty_gets_its_type_later(write, read, late, value):
    assert read(write(with_column("x", [""] * 1500 + [late] * 30))).rows[-1][0] == value


def test_the_target_is_guessed_only_when_one_column_is_plausible(write, read):
    def table(header, make):
        return write(header + "\n" + "".join(f"{i * 7 % 31}.5,{make(i)}\n" for i in range(3000)))

    in_order = table("a,b,kind", lambda i: f"1,{'xy'[i > 2000]}")
    assert read(in_order, None).layout.target == "kind"
    assert read(table("a,Class,b", lambda i: f"{i % 2},{i % 3}"), None).layout.target == "Class"
    with pytest.raises(InputError, match=r"--target.*'sex', 'sick'"):
        read(table("a,sex,sick", lambda i: f"{'mf'[i % 2]},{i % 3 % 2}"), None)
    with pytest.raises(InputError, match="no column has a few repeated labels"):
        read(table("a,b", lambda i: i / 7), None)


@pytest.mark.parametrize(
    ("name", "cell", "reason"),
    [
        ("drawn", lambda i: f"{i % 28 + 1:02}.{i // 28 + 1:02}.2024", "row order"),
        ("drawn", lambda i: f"{i // 6 + 1:02}. 03. 2024", "row order"),
        ("drawn", lambda i: f"2024年3月{i // 6 + 1}日", "row order"),
        ("drawn", lambda i: f"2024030108{i:02}00", "row order"),
        ("cohort", lambda i: ["Jan-24", "February 2024", "03/2024"][i // 20], "row order"),
        ("collected", lambda i: 1_700_000_000 + 61 * i, "row order"),
        ("t", lambda i: i / 10, "row order"),
        ("Lab No", lambda i: 240_000 + 7 * i, "id"),
        ("SUBJID", lambda i: 1000 + 3 * i, "id"),
        ("Sample", lambda i: f"{1000 + i}A", "id"),
        ("Sample ID", lambda i: f"24.{i:04}", "id"),
        ("titre", lambda i: f"1:{20 << i % 3}", None),
        ("probe", lambda i: f"marker {10 + i % 3}", None),
        ("sample", lambda i: (i * 37 % 61) / 7, None),
    ],
)
def test_columns_of_a_laboratory(write, read, name, cell, reason):
    rows = "".join(f"{i % 7}.5,{cell(i)},{'ab'[i // 30]}\n" for i in range(60))
    assert read(write(f"x,{name},y\n{rows}")).ignored.get(name) == reason


def test_categories_that_seldom_repeat_are_not_taken_for_ids(write, read):
    towns = np.random.default_rng(0).integers(0, 250_000, 70_000)
    rows = "".join(f"town{town},{i % 7}.5,{'ab'[i % 2]}\n" for i, town in enumerate(towns))
    assert read(write("town,x,kind\n" + rows)).features == ["town", "x"]


def test_timestamps_may_be_declared_missing_and_bad_ones_are_named(write, read):
    rows = [f"{13 + i % 9}/01/2024 10:{i:02}:07,{'ab'[i % 2]}\n" for i in range(40)]
    table = read(write("seen,kind\n" + "".join(rows)), missing=("14/01/2024 10:01:07",))
    assert table.rows[:3] == [[1705140007.0], [None], [1705312927.0]]
    for bad in ("31/02/2024 10:11:12", "13/01/2024 25:00:00", "13/01/2024 13:00:00 PM"):
        path = write("seen,kind\n" + "".join(rows) + f"{bad},a\n")
        with pytest.raises(InputError, match=f"line 42, column 'seen': '{bad}' is not a date"):
            read(path)
        assert read(path, skip_bad_rows=True).skipped == 1
