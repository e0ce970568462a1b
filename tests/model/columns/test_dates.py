"""Columns of dates in a model."""

import numpy as np
import pytest

from evergrow import GrowingRBFClassifier, IALClassifier, OSELMClassifier, load
from evergrow.errors import InputError, ModelFileError
from evergrow.model import Batch, Model
from evergrow.model.format.facts import read_model, write_model
from tests.model.support import state, visits


@pytest.fixture(scope="module")
def fitted():
    return GrowingRBFClassifier().fit(*visits(900))


def test_what_recurs_holds_years_past_the_last_date(fitted):
    frame, y = visits(300, seed=1, start="2031-01-01")
    assert fitted.score(frame, y) > 0.9


def test_a_date_past_the_last_counts_as_the_last():
    frame, _ = visits(400)
    late = frame.seen > frame.seen.quantile(0.7)
    model = GrowingRBFClassifier().fit(frame, late)
    assert model.predict(visits(100, start="2050-01-01")[0]).mean() > 0.5
    # 400 years are whole weeks and whole years, so only the elapsed time differs.
    far, further = ([{"seen": f"{year}-05-01", "dose": 0.0}] for year in (2050, 2450))
    assert np.allclose(model.predict_proba(far), model.predict_proba(further), atol=1e-6)
    chances = model.model_.row_probabilities(further[0])
    assert np.allclose(list(chances.values()), model.predict_proba(far))


def test_answers_speak_of_the_users_column(fitted):
    frame, _ = visits(900)
    explanation = fitted.explain(frame[:50])
    assert fitted.feature_names_in_.tolist() == list(explanation.columns) == ["dose", "seen"]
    assert np.abs(explanation.column_effects).mean(axis=0).argmax() == 1
    assert fitted.summary()["time_columns"] == {"seen": "date"}
    assert explanation.reference["seen"].startswith("202")
    assert fitted.similar_rows(frame[:1])[0][0]["row"]["seen"].startswith(str(frame.seen[0])[:10])
    assert fitted.feature_importances_[1] > 0.9
    ial = IALClassifier().fit(*visits(120))
    assert (ial.feature_importances_.argmax(), len(ial.support_)) == (1, 2)


@pytest.mark.parametrize("size", [1, 7])
def test_late_dates_give_one_model_in_any_chunks_with_saves_between(size, tmp_path):
    frame, y = visits(60)
    frame = frame.assign(seen=frame.seen.astype(str), paid=frame.seen.dt.strftime("28/%m/%Y"))
    frame.loc[:30, "paid"], frame.loc[:10, "seen"] = None, "NA"
    y = np.where(np.arange(60) % 9 == 4, None, y)
    whole, pieces, answers = GrowingRBFClassifier(), GrowingRBFClassifier(), []
    for start in range(0, 60, size):
        answers += list(pieces.test_then_train(frame[start:][:size], y[start:][:size]))
        if start % 7 == 0:
            pieces.save(tmp_path / "model")
            pieces = load(tmp_path / "model")
    assert list(whole.test_then_train(frame, y)) == answers
    assert state(whole) == state(pieces)


def test_a_table_may_show_its_dates_only_in_a_later_batch():
    frame, y = visits(120)
    rows = [
        row | {"seen": None if i < 40 else row["seen"]}
        for i, row in enumerate(frame.to_dict("records"))
    ]
    model = Model.create("elm")
    model.fit([Batch.from_data(rows[:40], y[:40]), Batch.from_data(rows[40:], y[40:])])
    assert (list(model.schema.time_columns), model.rows_learned) == (["seen"], 120)


def test_a_date_is_renamed_and_retired_whole(tmp_path):
    frame, y = visits(200)
    frame = frame.assign(born=frame.seen[::-1].to_numpy())
    model = (
        GrowingRBFClassifier().partial_fit(frame, y).partial_fit(frame.assign(iron=y == "calm"), y)
    )
    model.rename_columns({"born": "birth"}).retire_columns(["seen"]).save(tmp_path / "model")
    model, frame = load(tmp_path / "model"), frame.rename(columns={"born": "birth"})
    assert model.feature_names_in_.tolist() == ["dose", "birth", "iron"]
    assert model.model_.schema.owners.tolist() == [0, *[1] * 6, 2]
    frame["iron"] = y == "calm"
    assert model.partial_fit(frame, y).score(frame, y) > 0.9


def test_the_saved_column_fixes_the_order(tmp_path):
    OSELMClassifier().fit([["25/01/2024"], ["03/02/2024"]], [0, 1]).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert np.array_equal(*model.predict_proba([["04/03/2024"], ["2024-03-04"]]))
    with pytest.raises(InputError, match="'01/25/2024', which is not a date in the order dmy"):
        model.predict([["01/25/2024"]])


def test_a_column_keeps_its_kind(fitted):
    frame, y = visits(5)
    before = state(fitted)
    for wrong, message in [
        (frame.assign(dose=frame.seen), "'dose' holds numbers, but now has dates"),
        (frame.assign(seen=frame.seen - frame.seen[0]), "'seen' holds dates, but now has times"),
        (frame.assign(seen=1.5), "'seen' holds dates but has '1.5'"),
        ([{"dose": frame.seen[0]}] * 5, "'dose' holds numbers but has"),
    ]:
        with pytest.raises(InputError, match=message):
            fitted.partial_fit(wrong, y)
    assert state(fitted) == before


@pytest.mark.parametrize("damage", [{"cycles": 3}, {"cycles": None}, {"kind": "x"}, {"order": "x"}])
def test_a_damaged_date_column_is_refused(fitted, damage):
    record = write_model(fitted.model_)
    record["model"]["time_columns"][0] |= damage
    with pytest.raises(ModelFileError):
        read_model(record)
