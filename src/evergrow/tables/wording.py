"""Users' text inside messages: short, on one line, with no terminal escapes."""

from collections.abc import Sequence

from evergrow.model.cells import shown


def listing(texts: Sequence[str], most: int = 12) -> str:
    """
    >>> listing(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    first = ", ".join(map(shown, texts[:most]))
    return first if len(texts) <= most else f"{first} and {len(texts) - most:,} more"
