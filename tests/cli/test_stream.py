import json
import signal
import time
from pathlib import Path

import pytest

from evergrow.model import load


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def exchange(process, rows):
    """Send each row only once the one before it has its answer."""
    for row in rows:
        process.stdin.write(lines([row]))
        process.stdin.flush()
        assert "prediction" in json.loads(process.stdout.readline())


def test_it_starts_a_model_and_the_same_command_goes_on_with_it(shell):
    line = "stream m.evg --target kind --max-neurons 50"
    assert shell.ok(line, lines(shell.trees())).stdout.startswith('{"prediction": null}\n')
    assert shell.ok(line, lines(shell.trees())).stdout.startswith('{"prediction": "ash"}\n')
    assert shell.json("inspect m.evg")["rows"] == 80
    shell.write("trees.csv", shell.trees())
    assert shell.json("evaluate m.evg trees.csv")["accuracy"] > 0.9


def test_no_learn_changes_nothing(trained):
    before = trained.files()
    result = trained.ok("stream m.evg --no-learn --carry kind", lines(trained.trees()))
    assert result.stdout.splitlines()[1] == '{"kind": "birch", "prediction": "birch"}'
    assert trained.files() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("typo.evg", "--target"),
        ("m.evg --max-neurons 7", "cannot change"),
        ("m.evg --target width", "width"),
        ("m.evg --ignore width", "--retire"),
        ("m.evg --id width", "cannot be the id"),
        ("trees.csv --target kind", "trees.csv"),
    ],
)
def test_bad_requests(trained, arguments, cause):
    assert cause in trained.refused(f"stream {arguments}", "")


def test_a_method_that_cannot_learn_stops_at_the_first_label(shell):
    assert "--no-learn" in shell.refused(
        "stream m --target kind --method elm", lines(shell.trees())
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_it_answers_at_once_and_saves_on_a_signal(trained, number):
    with trained.start("stream m.evg") as process:
        exchange(process, trained.trees(count=3))
        process.send_signal(number)
        assert process.wait(60) == 0
    assert load("m.evg").rows_learned == 43


def test_a_quiet_pipe_is_saved_and_an_update_waits_its_turn(trained):
    with trained.start("stream m.evg --checkpoint-seconds 0.1") as stream:
        exchange(stream, trained.trees(count=3))
        deadline = time.monotonic() + 60
        while load("m.evg").rows_learned < 43:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        update = trained.start("update m.evg more.csv")
        waited = update.stderr.readline()
        stream.kill()
    update.communicate()
    assert "Waiting" in waited
    assert load("m.evg").rows_learned == 63


def test_a_label_finds_its_row_by_id_even_after_a_kill(trained):
    rows = [{"id": n, "height": 0, "width": 6} for n in range(2)]
    labels = [{"id": n, "kind": "cedar"} for n in range(2)]
    with trained.start("stream m.evg") as process:
        exchange(process, [*rows, labels[0]])
        process.kill()
    replies = map(json.loads, trained.ok("stream m.evg", lines(labels)).stdout.splitlines())
    assert [reply["learned"] for reply in replies] == [False, True]
    assert load("m.evg").class_counts.tolist() == [20, 20, 2]


def test_no_learn_picks_up_a_new_model_but_not_a_damaged_one(trained):
    def answer():
        process.stdin.write(lines([{"height": 0, "width": 6}]))
        process.stdin.flush()
        return json.loads(process.stdout.readline())["prediction"]

    with trained.start("stream m.evg --no-learn") as process:
        assert answer() != "cedar"
        trained.ok("update m.evg more.csv")
        assert answer() == "cedar"
        Path("m.evg").write_text("damaged")
        assert answer() == answer() == "cedar"
        assert process.communicate()[1].count("will not do") == 1
