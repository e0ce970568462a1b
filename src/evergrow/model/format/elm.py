"""The records of ELM and OS-ELM."""

import numpy as np

from evergrow.learners.elm import ELMLearner, ELMSettings, OSELMLearner, OSELMSettings
from evergrow.model.format.description import COUNT, NUMBER, Array, Maybe, Plain, Record, require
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


def _check_network(record: Plain) -> None:
    fits = len(record["layer"]) == 1 + count_inputs(record)
    require(fits, "the hidden layer does not fit the scale")
    require(len(record["weights"]) > record["n_classes"], "a class has no weights")


NETWORK = SCALED.extended(
    {
        "layer": Array(np.float64, "n_layer", "n_hidden"),
        "weights": Array(np.float64, "n_outputs", "n_hidden"),
    },
    check_scale,
    _check_network,
)

ELM_SETTINGS = Record({"n_hidden": Maybe(COUNT), "ridge": NUMBER, "random_state": COUNT})
ELM = NETWORK.extended({"settings": ELM_SETTINGS})

OSELM_SETTINGS = BOUNDS.extended({"n_hidden": COUNT, "ridge": NUMBER, "random_state": COUNT})
OSELM = NETWORK.extended(
    {
        "settings": OSELM_SETTINGS,
        **FIRST_ROWS,
        "inverse": Array(np.float64, "n_hidden", "n_hidden"),
    },
    check_first_rows,
)


def _write_elm(learner: ELMLearner) -> Plain:
    settings = ELM_SETTINGS.take(learner.settings)
    return ELM.take(learner, settings=settings, scaling=write_scaling(learner.scaling))


def _read_elm(record: Plain) -> ELMLearner:
    parts: Plain = {"settings": ELMSettings(**record["settings"]), "scaling": read_scaling(record)}
    return ELMLearner(**record | parts)


def _write_oselm(learner: OSELMLearner) -> Plain:
    settings = OSELM_SETTINGS.take(learner.settings)
    return OSELM.take(learner, settings=settings, scaling=write_scaling(learner.scaling))


def _read_oselm(record: Plain) -> OSELMLearner:
    parts: Plain = {
        "settings": OSELMSettings(**record["settings"]),
        "scaling": read_scaling(record),
    }
    return OSELMLearner(**record | parts)


FORMS = {
    "elm": Form(ELM, _write_elm, _read_elm),
    "oselm": Form(OSELM, _write_oselm, _read_oselm),
}
