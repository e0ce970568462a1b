"""The core: rows with names and labels, the model that learns them, and its file."""

from evergrow.model.atomic import atomic_path, atomic_write
from evergrow.model.batch import Batch
from evergrow.model.explanation import Explanation
from evergrow.model.file import load, save
from evergrow.model.lesson import Changes
from evergrow.model.locks import locked
from evergrow.model.model import Model
from evergrow.model.schema import Schema

__all__ = [
    "Batch",
    "Changes",
    "Explanation",
    "Model",
    "Schema",
    "atomic_path",
    "atomic_write",
    "load",
    "locked",
    "save",
]
