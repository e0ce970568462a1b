import io
import json
import pickle
import zipfile
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evergrow
from evergrow.errors import EvergrowError, ModelFileError, UnsupportedError
from evergrow.learners import METHODS
from evergrow.model import Batch, Model, load, save
from evergrow.model.archive import FORMAT, read_archive, write_archive
from tests.model.support import patients, places, state

FRAME, Y = patients()


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "good.evg"
    evergrow.GrowingRBFClassifier(class_weight={"ill": 2}).partial_fit(FRAME, Y).save(path)
    return path


def load_bytes(data, beside):
    path = beside.with_name("changed.evg")
    path.write_bytes(data)
    return load(path)


def load_parts(metadata, arrays, beside):
    """A well-formed archive, with right checksums, around any content."""
    path = beside.with_name("changed.evg")
    write_archive(path, metadata, arrays)
    return load(path)


def with_member(good, content, compression):
    buffer = io.BytesIO(good.read_bytes())
    with zipfile.ZipFile(buffer, "a", compression) as archive:
        archive.writestr("extra.npy", content)
    body = buffer.getvalue()[:-8]
    return body + b"%08x" % zlib.crc32(body)


def test_everything_survives_a_round_trip(good, tmp_path):
    model = load(good)
    model.target, model.ignored, model.notes = "état", {"id": "an id"}, {"site": [1, None]}
    model.attachments["a/mask"] = np.arange(12).reshape(3, 4).T[::2]
    save(model, tmp_path / "exact.name")
    assert [path.name for path in tmp_path.iterdir()] == ["exact.name"]
    loaded = load(tmp_path / "exact.name")
    assert state(loaded) == state(model)
    assert (loaded.target, loaded.notes, loaded.class_weight) == ("état", model.notes, {"ill": 2})
    assert np.array_equal(loaded.attachments["a/mask"], model.attachments["a/mask"])


def test_the_file_is_plain_npz_and_the_same_each_time(good, tmp_path):
    with np.load(good, allow_pickle=False) as archive:
        assert json.loads(archive["evergrow"].tobytes())["classes"] == ["well", "ill", "critical"]
    save(load(good), tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == good.read_bytes()


def test_a_predict_only_file_answers_alike_without_a_training_row(tmp_path):
    frame, y = patients(700)  # more rows than neurons, which sit on rows
    model = evergrow.GrowingRBFClassifier().partial_fit(frame, y)
    before = state(model)
    model.save(tmp_path / "whole")
    model.save(tmp_path / "small", predict_only=True)
    small = evergrow.load(tmp_path / "small")
    assert np.allclose(small.predict_proba(frame), model.predict_proba(frame), atol=0.01)

    def rows_inside(name):
        saved = (tmp_path / name).read_bytes()
        return sum(value.tobytes() in saved for value in frame.weight.to_numpy())

    assert rows_inside("small") <= 2 < model.n_neurons_ < rows_inside("whole")  # medians stay
    with pytest.raises(UnsupportedError, match="prediction only"):
        small.partial_fit(FRAME, Y)
    assert state(model) == before


def test_a_model_that_would_not_load_does_not_replace_one_that_does(good):
    before, model = good.read_bytes(), load(good)
    model.counts.append(1)
    with pytest.raises(ModelFileError, match="nothing was saved"):
        save(model, good)
    assert good.read_bytes() == before


def test_notes_that_are_not_json_are_not_saved(good):
    model = load(good)
    model.notes["mask"] = np.zeros(3)
    with pytest.raises(ModelFileError, match="nothing was saved"):
        save(model, good)


def test_foreign_files_are_refused(good):
    other = io.BytesIO()
    np.savez(other, weights=np.zeros(3))
    for data in (b"", b"a,b\n1,2\n", pickle.dumps(Model.create()), other.getvalue()):
        with pytest.raises(ModelFileError, match=r"changed\.evg: this is not an evergrow model"):
            load_bytes(data, good)


def test_a_newer_format_says_so(good):
    with pytest.raises(ModelFileError, match="upgrade evergrow"):
        load_parts({"format": FORMAT + 1}, {}, good)


@settings(max_examples=100)
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 7))
def test_any_cut_or_flipped_bit_is_refused(good, where, bit):
    data = bytearray(good.read_bytes())
    at = int(where * len(data))
    with pytest.raises(ModelFileError):
        load_bytes(data[:at], good)
    data[at] ^= 1 << bit
    with pytest.raises(ModelFileError):
        load_bytes(data, good)


def test_sizes_that_the_file_does_not_back_are_refused(good):
    def npy(descr, shape):
        header = io.BytesIO()
        fields = {"descr": descr, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(header, fields)
        return header.getvalue() + bytes(8)

    assert load_bytes(with_member(good, npy("<f8", (1,)), zipfile.ZIP_STORED), good).rows_learned
    for content, compression in [
        (bytes(10**7), zipfile.ZIP_DEFLATED),
        (npy("<f8", (10**12,)), zipfile.ZIP_STORED),
        (npy("|O", (1,)), zipfile.ZIP_STORED),
    ]:
        with pytest.raises(ModelFileError, match="damaged"):
            load_bytes(with_member(good, content, compression), good)


def test_every_array_is_checked_for_shape_and_type(good):
    metadata, arrays = read_archive(good)
    for name, array in arrays.items():
        for wrong in (array[None], array.astype(np.float16), None):
            changed = {key: a for key, a in (arrays | {name: wrong}).items() if a is not None}
            with pytest.raises(ModelFileError, match="damaged"):
                load_parts(metadata, changed, good)


@settings(max_examples=100)
@given(st.data())
def test_changed_content_is_refused_or_gives_a_model_that_works(good, data):
    metadata, arrays = read_archive(good)
    if data.draw(st.booleans()):
        found = list(places(metadata))
        container, key = found[data.draw(st.integers(0, len(found) - 1))]
        container[key] = data.draw(st.sampled_from([None, -1, 0, 10**12, 1.5, "x", [], {}, [[0]]]))
    else:
        name = data.draw(st.sampled_from([name for name in arrays if arrays[name].size]))
        wrong = data.draw(st.sampled_from([None, -7, 10**9]))
        if wrong is None:
            arrays[name] = arrays[name][:-1]
        else:
            arrays[name].flat[data.draw(st.integers(0, arrays[name].size - 1))] = wrong
    try:
        model = load_parts(metadata, arrays, good)
    except ModelFileError:
        return
    try:
        answers = model.probabilities(Batch.from_data(FRAME))
    except EvergrowError:  # such as for a column that now has another name
        return
    assert answers.shape == (len(FRAME), len(model.classes))


@pytest.mark.parametrize("method", METHODS)
def test_a_huge_number_of_columns_is_refused_wherever_it_stands(good, method):
    model, path = Model.create(method), good.with_name("method.evg")
    model.fit([Batch.from_data(FRAME[:30], Y[:30])])
    save(model, path)
    metadata, arrays = read_archive(path)
    holders = [holder for holder, key in places(metadata) if key == "n_columns"]
    assert holders
    for holder in holders:
        true, holder["n_columns"] = holder["n_columns"], 10**12
        with pytest.raises(ModelFileError, match="damaged"):
            load_parts(metadata, arrays, good)
        holder["n_columns"] = true
