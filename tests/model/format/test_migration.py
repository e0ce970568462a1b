"""Steps between formats. `tests/saved` shows that the migrated models answer as they did."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from evergrow.errors import ModelFileError
from evergrow.learners import METHODS
from evergrow.model import load
from evergrow.model.archive import FORMAT, read_archive, write_archive
from evergrow.model.format import elm, migration
from tests.model.support import places
from tests.saved.make import FOLDER


@pytest.fixture
def load_parts(tmp_path):
    def load_parts(metadata, arrays):
        write_archive(tmp_path / "model", metadata, arrays)
        return load(tmp_path / "model")

    return load_parts


def format_1(method):
    return read_archive(FOLDER / "format-1" / f"{method}.evg")


def test_steps_run_in_order_from_the_files_own_format(monkeypatch):
    form = replace(elm.FORMS["elm"], migrations={1: lambda r: [*r, 1], 3: lambda r: [*r, 3]})
    monkeypatch.setitem(elm.FORMS, "elm", form)
    monkeypatch.setattr(migration, "FORMAT", 4)
    monkeypatch.setattr(migration, "STEPS", {2: lambda record, _: record["learner"].append(2)})
    for version in (1, 2, 3, 4):
        record = {"model": {"method": "elm"}, "learner": []}
        migration.migrate(record, {}, version)
        assert record["learner"] == list(range(version, 4))


@pytest.mark.parametrize("version", [0, -1, True, 1.0, "1", None, FORMAT])
def test_a_file_under_a_wrong_format_number_is_refused(load_parts, version):
    metadata, arrays = format_1("elm")
    with pytest.raises(ModelFileError, match="damaged"):
        load_parts(metadata | {"format": version}, arrays)


def test_format_1_keeps_its_attachments_and_may_have_an_empty_class_weight(load_parts):
    metadata, arrays = format_1("growing")
    metadata["model"]["attachments"], metadata["class_weight"] = ["a.b"], {}
    model = load_parts(metadata, arrays | {"attachment.0": np.arange(3)})
    assert (model.attachments["a.b"].tolist(), model.class_weight) == ([0, 1, 2], None)
    with pytest.raises(ModelFileError, match="damaged"):
        load_parts(metadata, arrays)


@pytest.mark.parametrize("method", METHODS)
def test_every_array_of_format_1_is_checked_for_shape_and_type(load_parts, method):
    metadata, arrays = format_1(method)
    for name, array in arrays.items():
        for wrong in (array[None], array.astype(np.complex64), None):
            changed = {key: a for key, a in (arrays | {name: wrong}).items() if a is not None}
            with pytest.raises(ModelFileError, match="damaged"):
                load_parts(metadata, changed)


@pytest.mark.parametrize("method", METHODS)
def test_a_migration_meets_a_wrong_value_with_no_other_error(load_parts, method):
    metadata, arrays = format_1(method)
    for container, key in list(places(metadata)):
        true = container[key]
        for container[key] in (None, 10**12):
            with suppress(ModelFileError):
                load_parts(metadata, arrays)
        container[key] = true
