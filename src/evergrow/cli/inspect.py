"""evergrow inspect"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evergrow.cli.learning import model_facts
from evergrow.cli.options import json_option
from evergrow.cli.paths import MODEL
from evergrow.cli.printing import listing, print_facts, print_json, print_table, say
from evergrow.learners import CLASSIFY, REGRESS

if TYPE_CHECKING:
    from evergrow.model import Model

MOST_IMPORTANT = 10
MOST_LISTED = 100
MOST_UPDATES = 20
NEURON_LABEL = {CLASSIFY: "class", REGRESS: "prediction"}


@click.command("inspect")
@click.argument("path", metavar="MODEL", type=MODEL)
@click.option(
    "--neurons", is_flag=True, help="List each neuron's centre, with its class or prediction."
)
@json_option
def command(path: Path, neurons: bool, as_json: bool) -> None:
    """Describe MODEL: its columns, classes, size, settings and history."""
    from evergrow.model import load

    model = load(path)
    summary = described(model, path)
    if neurons:
        summary["centres"] = listed_neurons(model)
    if as_json:
        print_json(summary)
    else:
        print_summary(summary)


def listed_neurons(model: Model) -> list[dict[str, Any]]:
    learner: Any = model.learner
    if not hasattr(learner, "neurons"):
        raise learner.unsupported("list its neurons")
    if not model.rows_learned:
        return []
    centres, codes = learner.neurons()
    labels = learner.scores(centres)[:, 0] if model.regression else model.labels.by_code[codes]
    pairs = zip(labels, model.schema.decode(centres[:, model.schema.slots]), strict=True)
    return [{NEURON_LABEL[model.task]: label, "centre": centre} for label, centre in pairs]


def described(model: Model, path: Path) -> dict[str, Any]:
    summary = model.summary() | {"file_size": path.stat().st_size}
    if model.has_importances:
        shares = zip(model.schema.names, model.importances().tolist(), strict=True)
        summary["importances"] = dict(sorted(shares, key=lambda pair: -pair[1]))
    return summary


def print_summary(summary: Mapping[str, Any]) -> None:
    facts = model_facts(summary)
    facts["size"] = f"{summary['memory']:,} bytes in memory, {summary['file_size']:,} on disk"
    for name in ("strategies", "settings"):
        if summary.get(name):
            facts[name] = listing((f"{k}={v}" for k, v in summary[name].items()), MOST_LISTED)
    print_facts(facts)
    print_history(summary)
    if shares := list(summary.get("importances", {}).items())[:MOST_IMPORTANT]:
        say()
        print_table(["column", "importance"], [[name, f"{value:.3f}"] for name, value in shares])
    if "centres" in summary:
        say()
        label = NEURON_LABEL[summary["task"]]
        rows = [list(map(cell, [x[label], *x["centre"].values()])) for x in summary["centres"]]
        print_table([label, *summary["features"]], rows)


def print_history(summary: Mapping[str, Any]) -> None:
    from evergrow.model.history import remarks

    if updates := summary["history"][-MOST_UPDATES:]:
        say()
        rows = [[u["update"], u["source"] or "", f"{u['rows']:,}", remarks(u)] for u in updates]
        print_table(["update", "source", "rows", "notes"], rows, left=4)
    if changes := summary.get("changes", [])[-MOST_UPDATES:]:
        say()
        rows = [[f"{c['row']:,}", f"{c['noticed']:,}", cell(c["update"])] for c in changes]
        print_table(["change from row", "noticed at row", "in update"], rows, left=0)


def cell(value: object) -> object:
    return f"{value:.6g}" if isinstance(value, float) else "" if value is None else value
