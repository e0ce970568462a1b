import shutil
import stat

import numpy as np
import pytest

from evergrow.answering import store
from evergrow.answering.journal import catch_up
from evergrow.answering.store import Store
from evergrow.answering.stored import forget_stored, rename_stored
from evergrow.model import Batch, Model, load, save


def rows(start, stop):
    return [{"id": n, "x": n % 2 + n / 99, "y": "ab"[n % 2]} for n in range(start, stop)]


def stored_bytes(path):
    return b"".join(file.read_bytes() for file in path.parent.glob("*.sqlite*"))


def test_recovery_gives_the_model_that_was_killed(start, monkeypatch):
    monkeypatch.setattr(store, "SLICE", 7)
    run = start(text=["zip"], date_order="dmy")
    run(*rows(0, 10))
    run.save()
    run(*(row | {"zip": 100 + row["id"] % 3, "on": "01/02/2024"} for row in rows(10, 40)))
    probe = Batch.from_data([{"x": 0.5, "zip": "101"}])
    expected = run.model.probabilities(probe)
    for told in ["Recovered 30 rows that were learned but not saved."], []:
        again = start()
        assert (again.told, again.model.summary()) == (told, run.model.summary())
        assert np.array_equal(again.model.probabilities(probe), expected)
    assert all(reply["duplicate"] for reply in again(*rows(0, 10)))


def test_a_kill_just_after_the_save_doubles_nothing(start, monkeypatch):
    run = start()
    run(*rows(0, 5))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Store, "note_saved", lambda *_: 1 / 0)
        run.save()
    assert start().model.rows_learned == 5


@pytest.mark.parametrize("catches_up", [True, False])
def test_an_update_after_a_kill_loses_and_doubles_nothing(start, path, catches_up):
    start()(*rows(0, 6), {"id": "late", "x": 1})
    for expected in 6, 0:
        model = load(path)
        assert not catches_up or catch_up(model, path) == expected
        model.learn(Batch.from_data([{"x": 5}], ["c"]))
        save(model, path)
    run = start()
    run({"id": "late", "y": "b"}, *rows(0, 6))
    assert run.model.class_counts.tolist() == [3, 4, 2]


@pytest.mark.parametrize("replacement", ["trained anew", "restored", "deleted"])
def test_another_model_has_not_learned_what_the_store_remembers(start, path, replacement):
    run = start()
    run(*rows(0, 2))
    run.save()
    backup = shutil.copy(path, path.with_name("backup"))
    run(*rows(2, 4))
    run.save()
    run(*rows(4, 7), {"id": "late", "x": 1})
    path.unlink()
    if replacement == "restored":
        backup.rename(path)
    elif replacement == "trained anew":
        save(Model.create(), path)
    run = start()
    assert "3 rows" in run.told[0]
    run(*rows(0, 7), {"id": "late", "y": "a"})
    assert run.model.rows_learned == start().model.rows_learned == 8


def test_only_the_last_ids_are_remembered(start, monkeypatch):
    monkeypatch.setattr(store, "REMEMBERED", 3)
    run = start()
    run(*rows(0, 8))
    run.save()
    assert [list(found) for found in run.store.entries("learned")] == [[6, 7, 8]]


def test_forgotten_rows_leave_no_byte_and_do_not_come_back(start, path):
    def person(name, x, **more):
        return {"id": f"id of {name}", "x": x, "town": f"town of {name}"} | more

    run = start()
    run(person("saved", 1.25, y="a"), person("kept", 2, y="a"))
    run.save()
    run(person("unsaved", 3, y="b"), person("waiting", "4.50"), person("other", 4.5))
    run({"id": "odd", "x": 1, "new": 1}, person("again", 1.25, town="Town of saved"))
    names = b"of saved", b"of unsaved", b"of waiting", b"of again"
    assert all(name in stored_bytes(path) for name in names)

    model = load(path)  # the log is still there, as after a kill
    catch_up(model, path)
    table = [[1.25, "town of saved"], [3, "town of unsaved"], [4.5, "town of waiting"]]
    batch = Batch.from_data([{"x": x, "town": town} for x, town in table])
    assert forget_stored(model, path, [batch]) == 4
    assert not any(name in stored_bytes(path) for name in names)

    run = start()
    assert (run.told, run.model.rows_learned) == ([], 3)
    labels = [{"id": f"id of {name}", "y": "a"} for name in ("waiting", "saved", "kept", "other")]
    assert [reply.get("learned") for reply in run(*labels)] == [None, None, False, True]

    run({"id": "waits", "x": 1})
    run.save()
    assert forget_stored(run.model, path) == 2
    assert (b"of kept" in stored_bytes(path), b"waits" in stored_bytes(path)) == (False, True)


def test_waiting_rows_follow_a_renamed_column(start, path):
    run = start()
    run(*rows(0, 2), {"id": "late", "x": 1})
    run.model.rename_columns({"x": "z"})
    run.save()
    rename_stored(path, {"x": "z"})
    run = start()
    assert run({"id": "late", "y": "a"})[0]["learned"]
    assert run.model.schema.names == ("z",)


def test_the_store_is_no_more_readable_than_the_model(start, path):
    def modes():
        return [stat.S_IMODE(file.stat().st_mode) for file in path.parent.glob("*.sqlite*")]

    start()({"id": 1, "x": 1})
    assert modes() == [0o600] * 3  # there is no model yet
    save(Model.create(), path)
    path.chmod(0o640)
    run = start()
    assert modes() == [0o640] * 3
    path.chmod(0o600)
    run.store.expire()
    assert modes() == [0o600] * 3


def test_a_damaged_store_is_named_and_left_alone(start, path):
    damaged = path.with_name("m.evg.sqlite")
    damaged.write_bytes(b"something else" * 100)
    with pytest.raises(OSError, match=r"not a database.*m\.evg\.sqlite"):
        start()
    assert damaged.read_bytes() == b"something else" * 100
