"""The record of a model's updates."""

from evergrow.model.format.description import (
    COUNT,
    TEXT,
    WHOLE,
    Instance,
    ListOf,
    Maybe,
    OneOf,
    Plain,
    Record,
    require,
)
from evergrow.model.history import History, Source, Update

NAMES = ("new_classes", "new_columns")


def _scores_are_numbers(update: Plain) -> None:
    scores = [*(update["before"] or {}).values(), *(update["expected"] or {}).values()]
    require(all(x is None or type(x) in (int, float) for x in scores), "a score is no number")


def _in_order(history: Plain) -> None:
    ends = [history["start"], *(update["end"] for update in history["updates"])]
    numbers = [*(update["number"] for update in history["updates"]), history["number"]]
    require(
        ends == sorted(ends) and numbers == sorted(set(numbers)), "its updates are out of order"
    )


SOURCE = Record({"name": Maybe(TEXT), "digest": Maybe(WHOLE), "length": COUNT})
UPDATE = Record(
    {
        **dict.fromkeys(("number", "end", "rows", "repeated", "forgotten"), COUNT),
        "source": SOURCE,
        "verdict": Maybe(OneOf("as expected", "contradicts")),
        **dict.fromkeys(("before", "expected"), Maybe(Instance(dict))),
        **dict.fromkeys(NAMES, ListOf(TEXT)),
    },
    _scores_are_numbers,
)
HISTORY = Record(
    {"updates": ListOf(UPDATE), **dict.fromkeys(("start", "number", "classes", "columns"), COUNT)},
    _in_order,
)


def write_history(history: History) -> Plain:
    updates = [
        UPDATE.take(u, source=SOURCE.take(u.source), **{key: list(vars(u)[key]) for key in NAMES})
        for u in history.updates
    ]
    return HISTORY.take(history, updates=updates)


def read_history(record: Plain) -> History:
    updates = tuple(
        Update(**u | {"source": Source(**u["source"])} | {key: tuple(u[key]) for key in NAMES})
        for u in record["updates"]
    )
    record["updates"] = updates
    return History(**record)
