"""Brings a file's record up to today's format, a step at a time, before it is validated.

To add or change a key: raise `archive.FORMAT`, add a step here (or to a method's `migrations`)
that gives older records the key, and change the description. A released step never changes.
"""

from collections.abc import Callable

from evergrow.model.archive import FORMAT
from evergrow.model.format.description import TEXT, ListOf, Plain
from evergrow.model.format.members import Members
from evergrow.model.format.methods import form_of

FORMAT_1_CAP = 1_000  # categories in a column, past which values were missing cells


def _from_format_1(record: Plain, members: Members) -> None:
    names = ListOf(TEXT).validate(record["model"].pop("attachments"), "model.attachments")
    record["attachments"] = [
        {"name": name, "array": members[f"attachment.{i}"]} for i, name in enumerate(names)
    ]
    record["class_weight"] = record["class_weight"] or None  # an empty mapping was saved as one
    text = zip(record["model"]["text_columns"], record["categories"], strict=False)
    record["model"]["capped_columns"] = [j for j, values in text if len(values) == FORMAT_1_CAP]
    record["model"]["time_columns"] = []
    record["history"] = {"updates": [], "start": 0, "number": 0, "classes": 0, "columns": 0}


# By the format that each starts from. The learner's record is left to its method.
STEPS: dict[int, Callable[[Plain, Members], None]] = {1: _from_format_1}


def migrate(record: Plain, members: Members, version: int) -> None:
    """Change a record of format `version` in place."""
    for start in range(version, FORMAT):
        if step := STEPS.get(start):
            step(record, members)
        if learner_step := form_of(record["model"]["method"]).migrations.get(start):
            record["learner"] = learner_step(record["learner"])
