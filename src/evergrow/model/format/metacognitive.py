"""The records of PBL-McRBFN and McNN."""

import numpy as np

from evergrow.learners.metacognitive.learner import MetacognitiveLearner
from evergrow.learners.metacognitive.mcnn import McNNLearner
from evergrow.learners.metacognitive.network import Network
from evergrow.learners.metacognitive.pbl import PBLLearner
from evergrow.learners.metacognitive.reserve import Reserve
from evergrow.learners.metacognitive.settings import McNNSettings, PBLSettings, Thresholds
from evergrow.learners.metacognitive.tally import Tally
from evergrow.model.format.description import (
    COUNT,
    FLAG,
    NUMBER,
    WHOLE,
    Array,
    Maybe,
    Plain,
    Record,
    Whole,
    require,
)
from evergrow.model.format.methods import Form
from evergrow.model.format.scaled import (
    BOUNDS,
    FIRST_ROWS,
    SCALED,
    check_first_rows,
    check_scale,
    count_inputs,
    read_scaling,
    write_scaling,
)
from evergrow.model.format.symmetric import (
    SYMMETRIC,
    read_symmetric,
    symmetric_from_format_1,
    write_symmetric,
)

MAX_ROWS = 2**60  # leaves a count room to go on rising


def _check_network(network: Plain) -> None:
    require(network["size"] <= len(network["classes"]), "the number of neurons is wrong")
    require((network["sharpness"][: network["size"]] > 0).all(), "a width is not positive")


def _check_shared(record: Plain) -> None:
    network, reserve, tally = record["network"], record["reserve"], record["tally"]
    n_inputs, n_classes = count_inputs(record), record["n_classes"]
    widths = len(network["centres"]), reserve["inputs"].shape[1]
    require(widths == (n_inputs, n_inputs), "the neurons do not fit the scale")
    require(len(network["weights"]) == n_classes + 1, "a class has no weights")
    require(reserve["size"] <= len(reserve["labels"]), "the size of the reserve is wrong")
    require(tally["rows"] < tally["next_entry"], "the count of rows is out of range")


def _check_pbl(record: Plain) -> None:
    fits = record["inverse"]["size"] == record["network"]["size"]
    require(fits, "the inverse does not fit the neurons")


def _check_mcnn(record: Plain) -> None:
    slots, n_kinds = record["slots"], 1 + count_inputs(record) + record["n_classes"]
    require(slots.shape == (n_kinds, record["network"]["size"]), "the parameters do not fit")
    every_row = np.arange(record["covariance"]["size"])
    require(np.array_equal(np.sort(slots, axis=None), every_row), "a parameter is lost")


THRESHOLDS = Record(
    {
        "delete_confidence": NUMBER,
        "grow_error": NUMBER,
        "grow_significance": NUMBER,
        "update_error": NUMBER,
        "slope": NUMBER,
        "overlap": NUMBER,
        "shift": NUMBER,
        "prune_response": NUMBER,
        "prune_after": COUNT,
    }
)
SETTINGS = BOUNDS.extended(
    {
        "thresholds": THRESHOLDS,
        "search": COUNT,
        "shuffle": Maybe(FLAG),
        "max_reserve": COUNT,
        "random_state": COUNT,
    }
)
NETWORK = Record(
    {
        "size": COUNT,
        "centres": Array(np.float64, "n_inputs", "capacity"),
        "weights": Array(np.float64, "n_outputs", "capacity"),
        "sharpness": Array(np.float64, "capacity"),
        "classes": Array(np.int64, "capacity", below="n_classes"),
        "idle": Array(np.int64, "capacity"),
    },
    _check_network,
)
RESERVE = Record(
    {
        "size": COUNT,
        "inputs": Array(np.float64, "room", "n_inputs"),
        "labels": Array(np.int64, "room", below="n_classes"),
    }
)
TALLY = Record(
    {
        "rows": COUNT,
        "correct": WHOLE,
        "pruned": WHOLE,
        "strategies": Array(np.int64, 4),  # deleted, grown, updated, reserved
        "placements": Array(np.int64, 4),  # distinct, then no, slight and strong overlap
        "past": Array(np.int64, "n_entries", 8),  # rows, correct, neurons, pruned, strategies
        "next_entry": Whole(below=MAX_ROWS),
    }
)
SHARED = SCALED.extended(
    {
        **FIRST_ROWS,
        "chosen": Maybe(THRESHOLDS),
        "shuffled": FLAG,
        # The first four thresholds as they have adapted, then prune_response and slope.
        "levels": Array(np.float64, 6),
        "network": NETWORK,
        "reserve": RESERVE,
        "tally": TALLY,
    },
    check_scale,
    check_first_rows,
    _check_shared,
)

PBL_SETTINGS = SETTINGS.extended({"max_neurons": COUNT})
PBL = SHARED.extended(
    {"settings": PBL_SETTINGS, "inverse": SYMMETRIC, "singular_steps": WHOLE}, _check_pbl
)

MCNN_SETTINGS = SETTINGS.extended(
    {"max_memory": COUNT, "noise": NUMBER, "uncertainty": NUMBER, "drift": NUMBER}
)
MCNN = SHARED.extended(
    {
        "settings": MCNN_SETTINGS,
        "covariance": SYMMETRIC,
        "slots": Array(np.int64, "n_kinds", "n_slots"),
    },
    _check_mcnn,
)


def _write_shared(learner: MetacognitiveLearner, settings: Record) -> Plain:
    thresholds = THRESHOLDS.take(learner.settings.thresholds)
    return {
        "settings": settings.take(learner.settings, thresholds=thresholds),
        "scaling": write_scaling(learner.scaling),
        "chosen": learner.chosen and THRESHOLDS.take(learner.chosen),
        "network": NETWORK.take(learner.network),
        "reserve": RESERVE.take(learner.reserve),
        "tally": TALLY.take(learner.tally),
    }


def _read_shared(record: Plain) -> Plain:
    return record | {
        "scaling": read_scaling(record),
        "chosen": record["chosen"] and Thresholds(**record["chosen"]),
        "network": Network(**record["network"]),
        "reserve": Reserve(**record["reserve"]),
        "tally": Tally(**record["tally"]),
    }


def _write_pbl(learner: PBLLearner) -> Plain:
    inverse = write_symmetric(learner.inverse)
    return PBL.take(learner, **_write_shared(learner, PBL_SETTINGS), inverse=inverse)


def _read_pbl(record: Plain) -> PBLLearner:
    parts: Plain = {
        "settings": PBLSettings(**record["settings"]),
        "inverse": read_symmetric(record["inverse"]),
    }
    return PBLLearner(**_read_shared(record) | parts)


def _pbl_from_format_1(record: Plain) -> Plain:
    return record | {"inverse": symmetric_from_format_1(record["inverse"], "learner.inverse")}


def _write_mcnn(learner: McNNLearner) -> Plain:
    covariance = write_symmetric(learner.covariance)
    return MCNN.take(learner, **_write_shared(learner, MCNN_SETTINGS), covariance=covariance)


def _read_mcnn(record: Plain) -> McNNLearner:
    parts: Plain = {
        "settings": McNNSettings(**record["settings"]),
        "covariance": read_symmetric(record["covariance"]),
    }
    return McNNLearner(**_read_shared(record) | parts)


def _mcnn_from_format_1(record: Plain) -> Plain:
    covariance = symmetric_from_format_1(record["covariance"], "learner.covariance")
    return record | {"covariance": covariance}


FORMS = {
    "pbl": Form(PBL, _write_pbl, _read_pbl, {1: _pbl_from_format_1}),
    "mcnn": Form(MCNN, _write_mcnn, _read_mcnn, {1: _mcnn_from_format_1}),
}
