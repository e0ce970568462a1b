"""evergrow compare"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evergrow.cli.evaluate import scores_for
from evergrow.cli.learning import print_notes, skipped_facts, with_reasons
from evergrow.cli.options import json_option, label_case_option
from evergrow.cli.paths import TABLE
from evergrow.cli.printing import (
    listing,
    percent,
    print_facts,
    print_json,
    print_table,
    progress,
    say,
)
from evergrow.cli.reading import Reading, reading_options
from evergrow.cli.scores import OF_PROBABILITIES, cells, wordings
from evergrow.cli.splitting import (
    check_choices,
    layout_to_split,
    split,
    table_split_options,
    twins_fact,
)
from evergrow.errors import InputError
from evergrow.learners import METHODS

if TYPE_CHECKING:
    from evergrow.evaluation.comparison import Contender
    from evergrow.evaluation.rows import LabelledRows
    from evergrow.evaluation.splits import Split

CHOICES = (*METHODS, "svm", "logistic", "boosting")


def parse_methods(text: str) -> list[str]:
    names = [name.strip().lower() for name in str(text).split(",")]
    if unknown := [name for name in names if name not in CHOICES]:
        raise ValueError(f"unknown method {unknown[0]!r}; choose from {', '.join(CHOICES)}")
    return names


@click.command("compare")
@click.argument("files", metavar="DATA...", type=TABLE, nargs=-1, required=True)
@click.option(
    "--method",
    "--methods",
    "methods",
    type=parse_methods,
    multiple=True,
    metavar="NAME",
    help=f"Repeat it, or list several with commas: {', '.join(CHOICES)}.  [default: all]",
)
@table_split_options
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="Seed for random choices.")
@reading_options
@label_case_option
@json_option
def command(
    files: tuple[str, ...],
    methods: tuple[list[str], ...],
    positive: str | None,
    seed: int,
    reading: Reading,
    label_case: Any,
    as_json: bool,
    **splitting: Any,
) -> None:
    """Try evergrow's classifiers and three baselines on the same splits of each table.

    The baselines are scikit-learn's SVM, logistic regression and boosted trees. With several
    tables, Friedman's test says whether the methods' ranks really differ.
    """
    from evergrow.evaluation.comparison import contender, warm_up

    check_choices(False, False, splitting)
    names = [name for listed in methods for name in listed] or CHOICES
    contenders = {name: contender(name, seed) for name in names}
    # A slip in the last table must not wait for the work on all the others.
    with ExitStack() as stack:
        tables = [
            stack.enter_context(prepared(path, reading, label_case, seed, positive, splitting))
            for path in distinct_files(files)
        ]
        warm_up(contenders)
        results = []
        for table in tables:
            results.append(measure(contenders, *table))
            if not as_json:
                print_result(results[-1])
    ranks = rank_test(results, list(contenders))
    if as_json:
        print_json({"tables": results, "rank_test": ranks})
    elif ranks:
        print_ranks(ranks)
    elif len(results) > 1:
        say("No rank test: it needs two methods, and two tables that every method took.")


def distinct_files(files: tuple[str, ...]) -> list[str]:
    """Each file that a name or pattern stands for, once: a repeat would count twice in the test."""
    from evergrow.tables.source import expand

    return list({Path(path).resolve(): path for path in expand(files)}.values())


@contextmanager
def prepared(
    path: str,
    reading: Reading,
    label_case: Any,
    seed: int,
    positive: str | None,
    splitting: dict[str, Any],
) -> Iterator[tuple[LabelledRows, list[Split], dict[str, Any]]]:
    with reading.open(path) as table:
        try:
            layout = layout_to_split(table, reading, splitting["group"])
            layout.require_classes("a comparison of classifiers")
            rows, splits, how = split(table, layout, reading, label_case, seed, **splitting)
            how["positive"] = scores_for(rows.class_weights, positive, None).positive
        except InputError as error:
            named = table.name in str(error)
            raise type(error)(str(error) if named else f"{table.name}: {error}") from error
        print_notes(table)
        counts = {"rows": len(rows.labels), "skipped": rows.skipped, "bad_rows": table.rows_skipped}
        yield rows, splits, {"table": path, **how, **counts}


def measure(
    contenders: Mapping[str, Contender],
    rows: LabelledRows,
    splits: list[Split],
    facts: dict[str, Any],
) -> dict[str, Any]:
    from evergrow.evaluation.comparison import compare, parts_of

    done, total = count(1), len(splits) * len(contenders)
    with progress(facts["table"]) as advance:
        parts, positive = parts_of(rows, splits), facts["positive"]
        results = compare(contenders, parts, lambda: advance(next(done) / total), positive)
    if all(result.refusal for result in results.values()):
        raise InputError(f"{facts['table']}: {next(iter(results.values())).refusal}")
    methods = {name: result.summary() for name, result in results.items()}
    guessing = next(of["majority_accuracy"] for of in methods.values() if not of["refused"])
    return facts | {"majority_accuracy": guessing, "methods": methods}


def rank_test(results: list[dict[str, Any]], names: list[str]) -> dict[str, Any] | None:
    """As in Babu and Suresh (2013): by balanced accuracy, on the tables that no method refused."""
    from evergrow.evaluation import friedman

    refused = [r["table"] for r in results if any(m["refused"] for m in r["methods"].values())]
    if len(names) < 2 or len(results) - len(refused) < 2:
        return None
    test = friedman([[r["methods"][name]["balanced_accuracy"] for name in names] for r in results])
    mean_ranks = dict(zip(names, test.mean_ranks.tolist(), strict=True))
    return asdict(test) | {"mean_ranks": mean_ranks, "left_out": refused}


def print_result(result: dict[str, Any]) -> None:
    facts = {name: result[name] for name in ("table", "protocol", "target", "group")}
    facts |= {"rows": f"{result['rows']:,}", "ignored": with_reasons(result["ignored"])}
    facts |= skipped_facts(result["skipped"], result["bad_rows"])
    facts |= {"twins": twins_fact(result["twins"]), "positive class": result["positive"]}
    facts["guessing the commonest"] = percent(result["majority_accuracy"])
    print_facts({name: value for name, value in facts.items() if value})
    say()
    methods = result["methods"].items()
    scored = [(name, of) for name, of in methods if not of["refused"]]
    header = ["method", "accuracy", "+/-", "balanced", "+/-", *wordings(OF_PROBABILITIES)]
    print_table(header, [[name, *quality(of)] for name, of in scored])
    say()
    header = ["method", "neurons", "trees", "rows used", "seconds"]
    print_table(header, [[name, *cost(of)] for name, of in scored])
    for name, of in methods:
        if of["refused"]:
            say(f"{name} refused: {of['refused']}")
    say()


def quality(of: dict[str, Any]) -> list[str]:
    shares = [
        part[name] for name in ("accuracy", "balanced_accuracy") for part in (of, of["spread"])
    ]
    return [*map(percent, shares), *cells(of, OF_PROBABILITIES)]


def cost(of: dict[str, Any]) -> list[str]:
    counts = [f"{of[name]:,.0f}" for name in ("neurons", "trees", "rows_used")]
    return [*counts, f"{of['seconds']:.3f}"]


def print_ranks(test: dict[str, Any]) -> None:
    ordered = sorted(test["mean_ranks"].items(), key=lambda pair: pair[1])
    print_table(["method", "mean rank"], [[name, f"{rank:.2f}"] for name, rank in ordered])
    say()
    verdict = "the methods differ" if test["p_value"] < 0.05 else "no difference is shown"
    facts = {
        "ranked": f"{test['n_sets']} tables, by balanced accuracy",
        "left out": listing(test["left_out"]),
        "Friedman test": f"F = {test['f_statistic']:.2f}, p = {test['p_value']:.2g}: {verdict}",
        "critical difference": f"{test['critical_difference']:.2f} (Bonferroni-Dunn, 5%)",
    }
    print_facts({name: value for name, value in facts.items() if value})
