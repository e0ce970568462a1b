"""A class's label as a JSON value."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any

from evergrow.errors import InputError
from evergrow.model.cells import shown
from evergrow.model.format.description import require

# Labels that JSON has no type for are saved as {type name: text}.
LABEL_TYPES: dict[type, tuple[Any, Any]] = {
    bytes: (bytes.hex, bytes.fromhex),
    date: (date.isoformat, date.fromisoformat),
    datetime: (datetime.isoformat, datetime.fromisoformat),
    Decimal: (str, Decimal),
}


def write_label(label: Any) -> Any:
    kind = type(label)
    if kind in (str, int, float, bool):
        return label
    if kind is tuple:
        return [write_label(part) for part in label]
    if kind in LABEL_TYPES:
        return {kind.__name__: LABEL_TYPES[kind][0](label)}
    raise InputError(
        f"the label {shown(label)} is a {kind.__name__}, which a model file cannot hold; "
        "use text or numbers as labels, or pickle the estimator"
    )


def read_label(saved: Any) -> Any:
    if isinstance(saved, list):
        return tuple(map(read_label, saved))
    if isinstance(saved, dict):
        ((name, text),) = saved.items()
        return {kind.__name__: read for kind, (_, read) in LABEL_TYPES.items()}[name](text)
    require(saved is not None and saved == saved, "a class has no label")
    return saved
