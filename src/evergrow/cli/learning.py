"""What the commands that read a table for a model share: locks, progress and reports."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evergrow.cli.printing import counted, listing, note
from evergrow.errors import InputError
from evergrow.learners import REGRESS

if TYPE_CHECKING:
    from evergrow.model import Batch, Model
    from evergrow.tables import Layout, Table

MOST_SOURCES = 3


def turn_to_write(path: Path, serving: bool = False) -> AbstractContextManager[None]:
    """The model's lock, with a word to the user if another run has it."""
    from evergrow.model import locked

    if str(path) == "-":
        raise InputError("a model is saved to a file, and not to standard output")
    if path.exists() and not path.is_file():  # a pipe or a device holds no model to lose
        return nullcontext()
    waiting = f"Waiting for another run to finish with {path} ..."
    return locked(path, lambda: note(waiting), serving=serving)


@dataclass
class Watched:
    """A table's batches, moving a progress bar on each pass."""

    table: Table
    batches: Iterable[Batch]
    advance: Callable[[float | None], None]

    def __iter__(self) -> Iterator[Batch]:
        for batch in self.batches:
            yield batch
            self.advance(self.table.progress)
        self.advance(None)  # the work after the last row has no known length


def print_notes(table: Table) -> None:
    for remark in table.notes:
        note(f"Note: {remark}")


def note_weights(model: Model, layout: Layout, asked: str | None) -> None:
    """Say what became of the model's own column of weights, unless the user named one."""
    if asked is not None or model.weight_column is None:
        return
    if layout.weight is None:
        note(f"Note: without the model's weights, {model.weight_column!r}, each row counts as 1")
    else:
        note(f"Note: rows are weighted by {layout.weight!r}, as the model's were")


def size_facts(summary: Mapping[str, Any]) -> dict[str, str]:
    return {name: f"{summary[name]:,}" for name in ("neurons", "trees")}


def source_name(table: Table) -> str:
    """For a model's history, which travels with it and so names no folder."""
    return listing((Path(path).name for path in table.paths), MOST_SOURCES)


def privacy_facts(summary: Mapping[str, Any]) -> dict[str, str]:
    """What a model's file gives away, and what it cost to leave that out."""
    facts = {"training rows": f"{summary['rows_held']:,} in the file"}
    if agreement := summary.get("agreement"):
        rows = counted(agreement["rows"], "row")
        if "prediction_gap" in agreement:
            said = f"typically {agreement['prediction_gap']:.3g} from the full model, on {rows}"
        else:
            said = (
                f"the full model's prediction for {agreement['same_prediction']:.1%} of {rows}; "
                f"probabilities differ by {agreement['probability_gap']:.3f} on average"
            )
        facts["agreement"] = said
    return facts


def with_reasons(ignored: Mapping[str, str]) -> str:
    return listing(f"{name} ({reason})" for name, reason in ignored.items())


def skipped_facts(unlabelled: int, unreadable: int = 0) -> dict[str, str]:
    counts = {"without a label": unlabelled, "that could not be read": unreadable}
    parts = [f"{counted(count, 'row')} {why}" for why, count in counts.items() if count]
    return {"skipped": ", ".join(parts)} if parts else {}


def model_facts(summary: Mapping[str, Any]) -> dict[str, object]:
    """The lines that describe any model, from its `summary()`."""
    features, classes = summary["features"], summary["classes"]
    regression = summary["task"] == REGRESS
    amounts = listing((f"{label} ({rows:,})" for label, rows in classes.items()), 10)
    facts = {
        "method": summary["method"],
        "target": summary["target"] or "not recorded",
        "task": "regression: the target is a number" if regression else None,
        "weight": summary["weight"],
        "rows": f"{summary['rows']:,}",
        **skipped_facts(summary["skipped"], summary.get("bad_rows", 0)),
        "features": f"{len(features):,}: {listing(features, 8)}",
        "text columns": listing(summary["text_columns"], 8),
        "dates and times": listing(summary["time_columns"], 8),
        "ignored": with_reasons(summary["ignored"]),
        "classes": None if regression else f"{len(classes):,}: {amounts}",
        **size_facts(summary),
        **privacy_facts(summary),
    }
    return {name: value for name, value in facts.items() if value}
