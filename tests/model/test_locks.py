import errno
import fcntl
import os
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from evergrow.errors import InputError
from evergrow.model import atomic_write, locked

KILLED_HOLDER = """
import errno, fcntl, os, sys
from evergrow.model import locked
def refuse(*_):
    raise OSError(errno.ENOLCK, "No locks available")
if sys.argv[2] == "False":
    fcntl.flock = refuse
with locked(sys.argv[1], serving=True):
    os.kill(os.getpid(), 9)
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "count").write_text("0")
    return tmp_path / "count"


def without_flock(monkeypatch, number=errno.ENOLCK):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", refuse)


def count_in_turn(path):
    def add_one(_):
        with locked(path), atomic_write(path) as file:
            count = int(path.read_text())
            time.sleep(0.01)
            file.write(b"%d" % (count + 1))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(add_one, range(6)))
    assert path.read_text() == "6"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_writers_take_turns_on_a_file_system_without_flock(path, monkeypatch, number):
    without_flock(monkeypatch, number)
    count_in_turn(path)


@pytest.mark.parametrize("has_flock", [True, False])
def test_a_killed_service_leaves_the_lock_free(path, monkeypatch, has_flock):
    subprocess.run([sys.executable, "-c", KILLED_HOLDER, path, str(has_flock)])
    assert len(list(path.parent.iterdir())) == 3
    if not has_flock:
        without_flock(monkeypatch)
    with locked(path):
        pass
    count_in_turn(path)


def test_a_marker_that_may_only_be_read_still_locks(path, monkeypatch):
    marker, real_open = path.with_name(".count.lock"), os.open
    marker.touch()

    def as_another_user(name, flags, *rest):
        if name == marker and flags & os.O_RDWR and not flags & os.O_EXCL:
            raise PermissionError(errno.EACCES, "Permission denied")
        return real_open(name, flags, *rest)

    monkeypatch.setattr(os, "open", as_another_user)
    count_in_turn(path)


@pytest.mark.parametrize(("folder", "expected"), [(0o770, 0o666), (0o755, 0o600)])
def test_those_who_share_a_folder_can_open_the_marker(path, folder, expected):
    path.parent.chmod(folder)
    before = os.umask(0o077)
    try:
        with locked(path):
            assert stat.S_IMODE(path.with_name(".count.lock").stat().st_mode) == expected
    finally:
        os.umask(before)


def test_nobody_waits_for_a_service(path):
    with locked(path, serving=True), pytest.raises(InputError, match="being served"), locked(path):
        pass
    assert list(path.parent.iterdir()) == [path]
