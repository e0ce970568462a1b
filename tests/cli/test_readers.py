"""No file is more readable than those that it came from."""

import os
import stat
from pathlib import Path

import pytest

import evergrow
from evergrow.model.readers import ANYONE, Readers

pytestmark = pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")

COPIES = [
    "update m.evg more.csv -o out",
    "update m.evg --predict-only -o out",
    "export m.evg -o out",
    "report m.evg -o out",
    "predict m.evg trees.csv -o out",
]


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize("line", COPIES)
@pytest.mark.parametrize("given", [0o600, 0o640, 0o644])
def test_what_is_made_from_a_model_has_its_readers(trained, line, given):
    for path in Path().iterdir():
        path.chmod(given if path.suffix == ".evg" else 0o644)
    trained.ok(line)
    assert mode("out") == given


def test_an_open_file_that_is_replaced_is_closed(trained):
    trained.ok("update m.evg more.csv -o out")
    Path("out").chmod(0o666)
    Path("m.evg").chmod(0o600)
    evergrow.load("m.evg").save("out")
    assert mode("out") == 0o600


def test_a_private_table_closes_a_new_model_but_not_one_updated_in_place(trained):
    Path("more.csv").chmod(0o600)
    Path("m.evg").chmod(0o644)
    for line in (
        "train more.csv --target kind -o a",
        "update m.evg more.csv -o b",
        "update m.evg more.csv",
    ):
        trained.ok(line)
    assert [mode(name) for name in ("a", "b", "m.evg")] == [0o600, 0o600, 0o644]


def test_another_group_gets_nothing():
    assert Readers(False, 5).narrowed(0o664, group=6) == 0o600
    assert Readers(False, 5).narrowed(0o664, group=5) == 0o660
    assert ANYONE.narrowed(0o664, group=6) == 0o664
