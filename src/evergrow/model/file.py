"""Saving and loading a model. No pickle: a file holds only JSON and arrays, and all is checked."""

import json
import os

from evergrow.errors import InputError, ModelFileError
from evergrow.model.archive import FORMAT, read_archive, write_archive
from evergrow.model.atomic import PathLike
from evergrow.model.format.description import Plain
from evergrow.model.format.facts import read_model, write_model
from evergrow.model.format.members import Members, attach, detach
from evergrow.model.format.migration import migrate
from evergrow.model.model import Model

# A migration reads a record that nothing has validated yet, and may trip on it in these ways.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def save(model: Model, path: PathLike, predict_only: bool = False) -> None:
    """Write the model to exactly `path`, whole or not at all.

    `predict_only` writes `model.predict_only()`.
    """
    # A file that would not load must never replace one that does.
    try:
        metadata, members = detach(write_model(model.predict_only() if predict_only else model))
        _build(json.loads(json.dumps(metadata)), members, FORMAT)
    except (ModelFileError, TypeError) as error:
        raise ModelFileError(f"nothing was saved, as it would not load again: {error}") from error
    write_archive(path, metadata, members, model.readers)


def load(path: PathLike) -> Model:
    """Read a model of any format so far, ready to predict and to go on learning."""
    try:
        metadata, members = read_archive(path)
        version = metadata.pop("format")
        model = _build(metadata, members, version)
    except ModelFileError as error:
        raise ModelFileError(f"{os.fspath(path)}: {error}") from error.__cause__
    model.readers = model.readers.within([path])
    return model


def _build(metadata: Plain, members: Members, version: int) -> Model:
    try:
        record = attach(metadata, members)
        migrate(record, members, version)
        return read_model(record)
    except ModelFileError:
        raise
    except InputError as error:
        raise ModelFileError(f"the model is damaged: {error}") from error
    except MALFORMED as error:
        raise ModelFileError("the model is damaged: its description is not valid") from error
