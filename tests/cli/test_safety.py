"""Accidents never cost a model, and users' text stays text."""

import errno
import os
import signal
import time
from pathlib import Path

import pytest

from evergrow.model import load, locked

# The system stops a write past this size: with an error, or by killing the process on the spot.
SIZE_LIMIT = """
import resource, evergrow.model
def save(*arguments, save=evergrow.model.save):
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
    save(*arguments)
evergrow.model.save = save
"""
KILL_AT_LIMIT = (
    "import os, signal; signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), 9))"
)


def test_two_updates_at_once_both_count(trained):
    with locked("m.evg"):
        runs = [trained.start(f"update m.evg {name}") for name in ("trees.csv --again", "more.csv")]
        waited = [run.stderr.readline() for run in runs]
    for run in runs:
        run.communicate()
    assert all("Waiting" in line for line in waited)
    assert load("m.evg").class_counts.tolist() == [40, 40, 20]


def test_a_full_disk_leaves_the_model(trained):
    before = trained.files()
    process = trained.start("update m.evg more.csv", SIZE_LIMIT)
    printed, complaint = process.communicate()
    assert (process.returncode, printed) == (1, "")
    assert len(complaint.splitlines()) == 1
    assert os.strerror(errno.EFBIG) in complaint
    assert trained.files() == before


def test_a_kill_in_the_middle_of_saving_leaves_the_model_and_frees_the_lock(trained):
    before = Path("m.evg").read_bytes()
    process = trained.start("update m.evg more.csv", f"{SIZE_LIMIT}\n{KILL_AT_LIMIT}")
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    assert Path("m.evg").read_bytes() == before
    assert trained.json("update m.evg more.csv")["total_rows"] == 60


@pytest.mark.parametrize(
    "work", ["time.sleep(600)", "hashlib.pbkdf2_hmac('sha1', b'', b'', 2**30)"]
)
def test_ctrl_c_stops_python_and_compiled_work(trained, work):
    before = Path("m.evg").read_bytes()
    endless = f"lambda *_, **__: (print(flush=True), {work})"
    prelude = f"import hashlib, time, evergrow.model as m; m.Model.learn = {endless}"
    with trained.start("update m.evg more.csv", prelude) as process:
        process.stdout.readline()
        time.sleep(0.2)  # to be well inside the work
        process.send_signal(signal.SIGINT)
        try:
            assert process.communicate(timeout=20)[1].endswith("Error: interrupted\n")
        finally:
            process.kill()
    assert process.returncode == 130
    assert Path("m.evg").read_bytes() == before


def test_a_closed_pipe_is_quiet(trained):
    with trained.start("predict m.evg trees.csv") as process:
        process.stdout.close()
        assert process.stderr.read() == ""


@pytest.mark.parametrize(
    "line",
    [
        "train trees.csv -o ./trees.csv",
        "train trees.csv -o link.csv",
        "train 't*.csv' -o trees.csv",
        "update m.evg more.csv -o more.csv",
        "predict m.evg trees.csv -o m.evg",
        "predict m.evg trees.csv -o link.csv",
    ],
)
def test_an_output_that_is_an_input_is_refused(trained, line):
    Path("link.csv").symlink_to("trees.csv")
    assert "is the input" in trained.refused(line)


def test_markup_and_escapes_are_shown_not_obeyed(shell):
    names = {"ash": "[/bold]\x1b[2J", "birch": "=1+1"}
    rows = [{"\x1b]0;x\x07": row["height"], "kind": names[row["kind"]]} for row in shell.trees()]
    shell.write("t.csv", rows)
    for line in ("train t.csv -o m.evg", "inspect m.evg --neurons", "evaluate m.evg t.csv"):
        printed = shell.ok(line).output
        assert "[/bold]\\x1b[2J" in printed
        assert "\x07" not in printed
    assert shell.rows("predict m.evg t.csv")[1] == {"prediction": "'=1+1"}
