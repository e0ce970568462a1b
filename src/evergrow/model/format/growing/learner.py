"""Everything around the layers: gains, the reserve, and the policies' state."""

import numpy as np

from evergrow.learners.growing.change import Changes
from evergrow.learners.growing.ensemble import Ensemble
from evergrow.learners.growing.gaussians.recipes import Recipe
from evergrow.learners.growing.history import History
from evergrow.learners.growing.learner import GrowingLearner
from evergrow.learners.growing.mixing import Mixer, Mixing
from evergrow.learners.growing.reserve import Reserve, Rows
from evergrow.learners.growing.schedule import Schedule, Window
from evergrow.learners.growing.settings import GrowingSettings
from evergrow.learners.growing.steps import Steps
from evergrow.learners.growing.witness import Witnesses
from evergrow.model.format.description import (
    FLAG,
    SIZE,
    TEXT,
    WHOLE,
    Array,
    ListOf,
    Maybe,
    Number,
    OneOf,
    Plain,
    Record,
    Whole,
    require,
)
from evergrow.model.format.growing.layers import (
    FITTED,
    LAYER,
    METRIC,
    PREDICTOR,
    SLOTS,
    WITNESS,
    Pool,
    layers_suit_their_slots,
    read_layers,
    read_predictor,
)
from evergrow.model.format.methods import LEARNER

MOST_ROWS = 2**60  # so that sums of counts do not overflow
MOST_CODES = 2**22
ROW = Whole(0, MOST_ROWS)
GAINS = Array(np.float64, SLOTS, least=0)
POSITIVE = Number(above=0, most=1e30)

SETTINGS = Record(
    {
        "max_neurons": WHOLE,
        "max_memory": WHOLE,
        "balanced": FLAG,
        "random_state": WHOLE,
        "units": TEXT,
        "label_delay": Maybe(WHOLE),
    }
)
MIXER = Record(
    {
        "confidences": Array(np.float32, "ring"),
        "gains": GAINS,
        "curvature": Array(np.float64, SLOTS, SLOTS),
        "judged": Array(np.int64, 1, below=MOST_ROWS),
    },
    lambda mixer: require(len(mixer["confidences"]), "a mixer has no room for answers"),
)
MIXING = Record({"next_row": MIXER, "lasting": MIXER, "steady": GAINS})
STEPS = Record(
    {
        "base_gains": GAINS,
        "sharpness": Number(least=0),
        "seen": Array(np.float32, "leaves", least=0),
    }
)
RESERVE = Record(
    {
        "X": Array(np.float64, "rows", "n_columns", missing=True),
        "y": Array(np.int64, "rows", below="n_classes"),
        "arrivals": Array(np.int64, "rows", below=MOST_ROWS),
        "weights": Array(np.float64, "rows", least=np.nextafter(0, 1)),
        "misses": Array(np.float32, "rows"),
        "total_weight": Number(least=0),
    },
    lambda rows: require((np.diff(rows["arrivals"]) >= 0).all(), "its rows are out of order"),
)
RECIPE = Record(
    {
        "squash": Number(least=0),
        "weighting": OneOf("equal", "discriminability", "significance", "slopes"),
        "rotated": FLAG,
        "sharpness": POSITIVE,
        "ridge": POSITIVE,
    }
)
WINDOW = Record({"start": ROW, "due": ROW, "searched": ROW, "recipe": RECIPE})
SCHEDULE = Record(
    {
        "long": WINDOW,
        "recent": WINDOW,
        "anchored": FLAG,
        "interval": ROW,
        "fitted_counts": Array(np.int64, "n_classes", below=MOST_ROWS),
        "unlearned": Array(np.float64, 1),
        "earliest": ROW,
        "settled": ROW,
    }
)
CHANGES = Record(
    {
        "watched": Array(np.float64, 5, least=0),
        "run": Array(np.float64, 3),
        "first_values": Array(np.int64, "n_columns", below=MOST_ROWS, missing=True),
        "reviewed": ROW,
    }
)
# The counts are rows, neurons, correct, deleted, grown, updated, pruned and reserved, of which
# `past` has earlier values; then the entries in use there, and the row count of the next.
TALLIES = Record(
    {
        "counts": Array(np.int64, 10, below=MOST_ROWS),
        "past": Array(np.int64, "entries", 8, below=MOST_ROWS),
    },
    lambda tallies: require(tallies["counts"][8] < len(tallies["past"]), "its history is too long"),
)


def _rows_agree(learner: Plain) -> None:
    rows, reserve = learner["tallies"]["counts"][0], learner["reserve"]
    require(rows == learner["class_counts"].sum(), "its counts of rows disagree")
    require(reserve is None or bool(rows) == bool(len(reserve["y"])), "its reserve is lost")
    require(reserve is None or (reserve["arrivals"] < rows).all(), "a row is yet to come")
    starts = (learner["schedule"][window]["start"] for window in ("long", "recent"))
    require(max(*starts, learner["changes"]["watched"][-1]) <= rows, "a row is yet to come")


def _categories_are_codes(learner: Plain) -> None:
    """Trees have a table with a place for each code."""
    for column in np.flatnonzero(learner["categorical"]) if learner["reserve"] else ():
        cells = learner["reserve"]["X"][:, column]
        require(not ((cells < 0) | (cells > MOST_CODES)).any(), "a category is out of range")


GROWING = LEARNER.extended(
    {
        "settings": SETTINGS,
        "metrics": ListOf(METRIC, "n_metrics"),
        "layers": ListOf(LAYER, "n_layers"),
        "predictor": PREDICTOR,
        "witnesses": ListOf(WITNESS, most=2),
        "mixing": MIXING,
        "steps": Maybe(STEPS),
        "support": Array(np.float64, FITTED, least=0),
        "merit": Array(np.float64, FITTED),
        "credited": ROW,
        "reserve": Maybe(RESERVE),
        "schedule": SCHEDULE,
        "changes": CHANGES,
        "tallies": TALLIES,
        "class_counts": Array(np.int64, "n_classes", below=MOST_ROWS),
        "given_weights": Array(np.float64, "weighed", least=0),
        "overhead": SIZE,
    },
    layers_suit_their_slots,
    _rows_agree,
    _categories_are_codes,
)


def write(learner: GrowingLearner) -> Plain:
    ensemble, schedule, reserve = learner.ensemble, learner.schedule, learner.reserve
    mixing, turns = ensemble.mixing, ensemble.witnesses.turns
    pool = Pool([ensemble.predictor, *(predictor for _, predictor in turns)])
    mixers = {"next_row": MIXER.take(mixing.next_row), "lasting": MIXER.take(mixing.lasting)}
    long, recent = (
        WINDOW.take(window, recipe=RECIPE.take(window.recipe))
        for window in (schedule.long, schedule.recent)
    )
    rows = None
    if reserve is not None:
        rows = RESERVE.take(reserve.rows, total_weight=reserve.total_weight.item())
    return GROWING.take(
        learner,
        settings=SETTINGS.take(learner.settings),
        metrics=pool.metrics,
        layers=pool.layers,
        predictor=pool.write(ensemble.predictor),
        witnesses=[pool.write(predictor) | {"start": start} for start, predictor in turns],
        mixing=MIXING.take(mixing, **mixers),
        steps=ensemble.steps and STEPS.take(ensemble.steps),
        support=ensemble.support,
        merit=ensemble.merit,
        credited=ensemble.credited,
        reserve=rows,
        schedule=SCHEDULE.take(schedule, long=long, recent=recent),
        changes=CHANGES.take(learner.changes),
        tallies=TALLIES.take(learner.tallies),
    )


def read(record: Plain) -> GrowingLearner:
    layers, mixing, schedule = read_layers(record), record["mixing"], record["schedule"]
    ensemble = Ensemble(
        Mixing(Mixer(**mixing["next_row"]), Mixer(**mixing["lasting"]), mixing["steady"]),
        read_predictor(record["predictor"], layers),
        record["steps"] and Steps(**record["steps"]),
        Witnesses([(each["start"], read_predictor(each, layers)) for each in record["witnesses"]]),
        **{key: record[key] for key in ("support", "merit", "credited")},
    )
    windows = {
        name: Window(**schedule[name] | {"recipe": Recipe(**schedule[name]["recipe"])})
        for name in ("long", "recent")
    }
    reserve = None
    if rows := record["reserve"]:
        total_weight = np.array([rows.pop("total_weight")])
        reserve = Reserve(Rows(**rows), np.array([len(rows["y"])]), total_weight)
    return GrowingLearner(
        settings=GrowingSettings(**record["settings"]),
        ensemble=ensemble,
        reserve=reserve,
        schedule=Schedule(**schedule | windows),
        changes=Changes(**record["changes"]),
        tallies=History(**record["tallies"]),
        **{
            key: record[key] for key in (*LEARNER.keys, "class_counts", "given_weights", "overhead")
        },
    )
