"""Finding each row's image, from a column of paths or a pattern such as `{participant_id}.nii`."""

import glob
import re
from collections.abc import Mapping
from os.path import commonpath
from pathlib import Path

from evergrow.errors import InputError
from evergrow.model import Batch
from evergrow.model.cells import shown
from evergrow.tables import Layout, Table
from evergrow.tables.wording import listing

FIELD = re.compile(r"\{([^{}]+)\}")
SUFFIXES = (".nii", ".nii.gz", ".img", ".hdr", ".img.gz")

# The text of a table's columns.
Texts = Mapping[str, list[str]]


def read_texts(table: Table, layout: Layout) -> tuple[Batch, Texts]:
    """The whole table: the layout's columns as a batch, and every column as text."""
    parts = list(table.batches_with(layout, table.names))
    if not sum(len(batch) for batch, _ in parts):
        raise InputError(f"{table.name} has no rows")
    texts = {name: [cell for _, part in parts for cell in part[name]] for name in parts[0][1]}
    return Batch.concatenate(batch for batch, _ in parts), texts


def image_columns(texts: Texts) -> list[str]:
    return [name for name, cells in texts.items() if any(map(names_image, cells))]


def names_image(text: str) -> bool:
    return text.lower().endswith(SUFFIXES)


def is_bare_list(path: Path) -> bool:
    """Whether a file starts with an image's path and nothing else, as the output of ls does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        line = file.readline(4096).decode("latin-1").strip()
    return names_image(line) and not re.search("[,;\t]", line)


def find_images(
    pattern: str, texts: Texts, rows: list[int], folder: Path
) -> tuple[list[Path], Path]:
    """The rows' files, and the folder that relative paths were taken to start from.

    That is the table's `folder`, or the current one if only it has any of the files. `*` and `?`
    in the pattern match as in a shell; in a cell they are ordinary characters.
    """
    filled = [_fill(pattern, texts, row) for row in rows]
    starts = (start for start in (folder, Path()) if any(_matches(f, start) for f, _ in filled))
    start = next(starts, folder)
    paths = []
    for wanted, written in filled:
        found = _matches(wanted, start)
        if not found:
            raise InputError(f"{start / Path(written).expanduser()} is missing")
        if len(found) > 1:
            common = commonpath(found)
            names = listing([str(path).removeprefix(f"{common}/") for path in found], 3)
            raise InputError(
                f"{start / written} matches {len(found)} files ({names}); narrow the pattern, or "
                "give each scan its own row"
            )
        paths += found
    return paths, start


def _fill(pattern: str, texts: Texts, row: int) -> tuple[str, str]:
    """The pattern for one row: to search with, and to show."""
    for name in FIELD.findall(pattern):
        if not texts[name][row]:
            raise InputError(f"row {row + 1} has no {shown(name)}, so its image cannot be found")
    # Lists of files made on Windows have backslashes.
    cells = {name: texts[name][row].replace("\\", "/") for name in FIELD.findall(pattern)}
    parts = FIELD.split(pattern)  # text and column names, in turn
    wanted, written = parts.copy(), parts.copy()
    wanted[::2] = [text.replace("[", "[[]") for text in parts[::2]]
    written[1::2] = [cells[name] for name in parts[1::2]]
    wanted[1::2] = map(glob.escape, written[1::2])
    return "".join(wanted), "".join(written)


def _matches(pattern: str, start: Path) -> list[Path]:
    if pattern.startswith("~/"):
        pattern, start = pattern[2:], Path.home()
    # Path.glob takes no absolute patterns.
    return [start / name for name in sorted(glob.glob(pattern, root_dir=start, recursive=True))]  # noqa: PTH207
