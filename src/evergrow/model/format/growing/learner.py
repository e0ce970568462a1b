"""Everything around the layers: gains, the reserve, and the policies' state."""

import numpy as np

from evergrow.learners.growing.calibration import Calibration
from evergrow.learners.growing.change import Changes
from evergrow.learners.growing.ensemble import Ensemble
from evergrow.learners.growing.gaussians.recipes import Recipe
from evergrow.learners.growing.history import History
from evergrow.learners.growing.layer import Layer
from evergrow.learners.growing.learner import GrowingLearner
from evergrow.learners.growing.mixing import Mixer, Mixing
from evergrow.learners.growing.reserve import Reserve, Rows
from evergrow.learners.growing.schedule import Schedule, Window
from evergrow.learners.growing.settings import GrowingSettings
from evergrow.learners.growing.settlement import Settlement, Tier
from evergrow.learners.growing.steps import Steps
from evergrow.learners.growing.witness import Witnesses
from evergrow.model.format.description import (
    FLAG,
    SIZE,
    TEXT,
    WHOLE,
    Array,
    Instance,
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
PLAIN_FIELDS = ("class_counts", "given_weights", "overhead", "update_began", "agreement")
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
        "task": TEXT,
    }
)
CALIBRATION = Record(
    {
        "confidences": Array(np.float32, "ring"),
        "judged": Array(np.int64, 1, below=MOST_ROWS),
        "by_class": Array(np.float32, "n_classes", "class_ring"),
        "judged_by_class": Array(np.int64, "n_classes", below=MOST_ROWS),
        "errors": Array(np.float64, 2, least=0),
    },
    lambda rings: require(len(rings["confidences"]), "a mixer has no room for answers"),
)
MIXER = Record(
    {"calibration": CALIBRATION, "gains": GAINS, "curvature": Array(np.float64, SLOTS, SLOTS)}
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
        "targets": Array(np.float64, "rows", "numbers"),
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
        "tabled": ROW,
        "noticed": Array(np.int64, "changes", 2, below=MOST_ROWS),
    }
)


def _tiers_are_in_order(settled: Plain) -> None:
    rows, layers = zip(*settled["tiers"], strict=True) if settled["tiers"] else ((), ())
    whole = layers[-1:] == (len(settled["predictor"]["slots"][settled["slot"]]),)
    ordered = list(rows) == sorted(rows) and list(layers) == sorted(layers)
    require(whole and ordered and settled["gains"][settled["slot"]], "its tiers are unsound")


SETTLEMENT = Record(
    {
        "predictor": PREDICTOR,
        "gains": GAINS,
        "support": Array(np.float64, FITTED, least=0),
        "calibration": CALIBRATION,
        "schedule": SCHEDULE,
        "slot": Whole(1, 3),
        "start": ROW,
        "tiers": ListOf(ListOf(ROW, 2)),  # where each ends, among the rows and in the slot
    },
    _tiers_are_in_order,
)
AGREEMENT = Instance(dict)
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
    starts = [learner["update_began"]]
    for each in filter(None, (learner, learner["settlement"])):
        starts += [each["schedule"][window]["start"] for window in ("long", "recent")]
    if settled := learner["settlement"]:
        starts += [settled["start"], settled["tiers"][-1][0]]
    require(max(*starts, learner["changes"]["watched"][-1]) <= rows, "a row is yet to come")


def _task_agrees(learner: Plain) -> None:
    regression, reserve = learner["settings"]["task"] == "regress", learner["reserve"]
    settled = [learner["settlement"]["predictor"]] if learner["settlement"] else []
    predictors = learner["predictor"], *learner["witnesses"], *settled
    alike = all(bool(predictor["numbers"]) == regression for predictor in predictors)
    alike &= reserve is None or reserve["targets"].shape[1] == regression
    require(alike and not (regression and learner["n_classes"] > 1), "its parts differ in task")
    if agreement := learner["agreement"]:
        names = {"prediction_gap"} if regression else {"same_prediction", "probability_gap"}
        numbers = all(type(value) in (int, float) for value in agreement.values())
        require(numbers and agreement.keys() == {"rows", *names}, "its agreement is unsound")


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
        "settlement": Maybe(SETTLEMENT),
        "reserve": Maybe(RESERVE),
        "schedule": SCHEDULE,
        "changes": CHANGES,
        "tallies": TALLIES,
        "class_counts": Array(np.int64, "n_classes", below=MOST_ROWS),
        "given_weights": Array(np.float64, "weighed", least=0),
        "overhead": SIZE,
        "update_began": ROW,
        "agreement": Maybe(AGREEMENT),
    },
    layers_suit_their_slots,
    _rows_agree,
    _task_agrees,
    _categories_are_codes,
)


def write(learner: GrowingLearner) -> Plain:
    ensemble, reserve = learner.catch_up().ensemble, learner.reserve
    mixing, turns, settled = ensemble.mixing, ensemble.witnesses.turns, ensemble.settlement
    others = [predictor for _, predictor in turns] + ([settled.predictor] if settled else [])
    pool = Pool([ensemble.predictor, *others])
    mixers = {
        name: MIXER.take(mixer, calibration=CALIBRATION.take(mixer.calibration))
        for name, mixer in (("next_row", mixing.next_row), ("lasting", mixing.lasting))
    }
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
        settlement=settled and _write_settlement(settled, pool),
        reserve=rows,
        schedule=_write_schedule(learner.schedule),
        changes=CHANGES.take(learner.changes),
        tallies=TALLIES.take(learner.tallies),
    )


def _write_schedule(schedule: Schedule) -> Plain:
    long, recent = (
        WINDOW.take(window, recipe=RECIPE.take(window.recipe))
        for window in (schedule.long, schedule.recent)
    )
    return SCHEDULE.take(schedule, long=long, recent=recent)


def _write_settlement(settled: Settlement, pool: Pool) -> Plain:
    return SETTLEMENT.take(
        settled,
        predictor=pool.write(settled.predictor),
        calibration=CALIBRATION.take(settled.calibration),
        schedule=_write_schedule(settled.schedule),
        tiers=[list(tier) for tier in settled.tiers],
    )


def _read_schedule(record: Plain) -> Schedule:
    windows: Plain = {
        name: Window(**record[name] | {"recipe": Recipe(**record[name]["recipe"])})
        for name in ("long", "recent")
    }
    return Schedule(**record | windows)


def _read_settlement(record: Plain, layers: list[Layer]) -> Settlement:
    parts: Plain = {
        "predictor": read_predictor(record["predictor"], layers),
        "calibration": Calibration(**record["calibration"]),
        "schedule": _read_schedule(record["schedule"]),
        "tiers": tuple(map(Tier._make, record["tiers"])),
    }
    return Settlement(**record | parts)


def read(record: Plain) -> GrowingLearner:
    layers, mixing = read_layers(record), record["mixing"]
    next_row, lasting = (
        Mixer(**mixer | {"calibration": Calibration(**mixer["calibration"])})
        for mixer in (mixing["next_row"], mixing["lasting"])
    )
    ensemble = Ensemble(
        Mixing(next_row, lasting, mixing["steady"]),
        read_predictor(record["predictor"], layers),
        record["steps"] and Steps(**record["steps"]),
        Witnesses([(each["start"], read_predictor(each, layers)) for each in record["witnesses"]]),
        **{key: record[key] for key in ("support", "merit", "credited")},
        settlement=record["settlement"] and _read_settlement(record["settlement"], layers),
    )
    reserve = None
    if rows := record["reserve"]:
        total_weight = np.array([rows.pop("total_weight")])
        reserve = Reserve(Rows(**rows), np.array([len(rows["y"])]), total_weight)
    return GrowingLearner(
        settings=GrowingSettings(**record["settings"]),
        ensemble=ensemble,
        reserve=reserve,
        schedule=_read_schedule(record["schedule"]),
        changes=Changes(**record["changes"]),
        tallies=History(**record["tallies"]),
        **{key: record[key] for key in (*LEARNER.keys, *PLAIN_FIELDS)},
    )
