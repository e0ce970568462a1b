"""Reading tables beside DuckDB: python -m benchmarks.reading [--rows N]

Each measurement is a fresh process, timed after its imports, and the best of a few is shown.
evergrow's time covers opening the file, typing its columns and one pass of batches. DuckDB's
covers `read_csv` or `read_parquet` with its defaults, on all cores, fetched as NumPy arrays.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import harness
from benchmarks.harness import duration, header, in_fresh_process, row, timed


def read_with_evergrow():
    from evergrow.tables import open_table

    def read(path):
        with open_table(path) as table:
            return sum(map(len, table.batches(table.layout("class"))))

    return read


def read_with_duckdb():
    import duckdb

    def read(path):
        with duckdb.connect() as database:
            database.execute("SET enable_progress_bar = false")
            function = "read_parquet" if path.endswith(".parquet") else "read_csv"
            return len(database.execute(f"FROM {function}(?)", [path]).fetchnumpy()["class"])

    return read


READERS = {"evergrow": read_with_evergrow, "DuckDB": read_with_duckdb}


def measure_here(reader, path):
    return *timed(READERS[reader](), path), harness.megabytes()


def measure(reader, path, repeats):
    """The rows read, and the least seconds and peak megabytes."""
    return np.min([in_fresh_process(measure_here, reader, str(path)) for _ in repeats], axis=0)


def write_files(folder, rows):
    import duckdb

    rng = np.random.default_rng(0)
    exact = {f"x{i}": rng.normal(size=rows) for i in range(20)}
    clean = {name: x.round(5) for name, x in exact.items()}
    gaps = {name: np.where(rng.random(rows) < 0.05, np.nan, x) for name, x in clean.items()}
    labels = {"class": rng.choice(np.array(["low", "mid", "high"], dtype=object), rows)}
    moments = np.datetime64("2022-01-01") + rng.integers(0, 10**8, rows).astype("m8[s]")
    stamps = {"seen": np.array([f"{t:%d/%m/%Y %H:%M:%S}" for t in moments.tolist()], object)}
    ids = {"ref": np.array([f"u{i:x}" for i in rng.integers(2**40, size=rows)], object)}
    for label, name, columns, limit, options in (
        ("CSV, small", "small.csv", clean, 150, ""),
        ("CSV, a tenth", "tenth.csv", clean, rows // 10, ""),
        ("CSV", "clean.csv", clean, rows, ""),
        ("CSV, 17 digits", "exact.csv", exact, rows, ""),
        ("CSV, 5% empty", "gaps.csv", gaps, rows, ""),
        ("CSV, all quoted", "quoted.csv", clean, rows, "(FORCE_QUOTE *)"),
        ("CSV, with timestamps", "stamps.csv", stamps | clean, rows, ""),
        ("CSV, with text ids", "ids.csv", ids | clean, rows, ""),
        ("CSV, gzip", "clean.csv.gz", clean, rows, ""),
        ("Parquet", "clean.parquet", clean, rows, ""),
    ):
        with duckdb.connect() as database:
            database.execute("SET enable_progress_bar = false")
            database.register("t", columns | labels)
            database.execute(f"COPY (FROM t LIMIT {limit}) TO '{folder / name}' {options}")
        yield label, folder / name
        (folder / name).unlink()


def files(options):
    """Reading 20 number columns and a label."""
    header("File", "Rows", "evergrow", "DuckDB", "Speed beside DuckDB", "Peak MB", "DuckDB's")
    repeats = options.seeds(options.repeats)
    with TemporaryDirectory() as folder:
        for label, path in write_files(Path(folder), options.rows(options.length)):
            results = [measure(reader, path, repeats) for reader in READERS]
            rows, (ours, theirs), peaks = np.transpose(results)
            assert rows[0] == rows[1]
            times = duration(ours), duration(theirs), theirs / ours
            row(label, round(rows[0]), *times, *map(round, peaks))


if __name__ == "__main__":
    harness.run(
        __doc__,
        [files],
        rows={"type": int, "default": 1_000_000, "dest": "length"},
        repeats={"type": int, "default": 3},
    )
