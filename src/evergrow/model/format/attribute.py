"""The record of incremental attribute learning."""

import numpy as np

from evergrow.learners.attribute.learner import IALLearner
from evergrow.learners.attribute.network import Network
from evergrow.learners.attribute.settings import IALSettings
from evergrow.model.format.description import (
    COUNT,
    FLAG,
    TEXT,
    Array,
    Maybe,
    Number,
    Plain,
    Record,
    require,
)
from evergrow.model.format.methods import Form
from evergrow.model.format.scaled import SCALED, count_inputs, read_scaling, write_scaling


def _check(record: Plain) -> None:
    n_classes, order = record["n_classes"], record["order"]
    if not n_classes and not len(order):
        return
    require(record["scaling"] and record["subnetworks"] and n_classes, "it has no network")
    complete = len(set(order)) == len(order) == record["scaling"]["n_columns"]
    require(complete and order.max(initial=0) < len(order), "its order is incomplete")
    require(record["class_rows"].any(), "it has no class counts")
    # The top network reads the sub-networks' outputs as well.
    for network, n_more in ((record["subnetworks"], 0), (record["top"], n_classes)):
        fits = network is None or len(network["direct"]) == count_inputs(record) + n_more
        require(fits, "a network does not fit its inputs")


SETTINGS = Record(
    {
        "preset": TEXT,
        "architecture": TEXT,
        "ordering": TEXT,
        "chunk_size": Maybe(COUNT),
        "select_columns": Maybe(FLAG),
        "prune": FLAG,
        "random_state": COUNT,
    }
)
NETWORK = Record(
    {
        "direct": Array(np.float64, "n_inputs", "n_classes"),
        "bias": Array(np.float64, "n_classes"),
        "hidden": Array(np.float64, "n_inputs", "n_units"),
        "hidden_bias": Array(np.float64, "n_units"),
        "outgoing": Array(np.float64, "n_units", "n_classes"),
        "rectified": FLAG,
    }
)
IAL = SCALED.extended(
    {
        "settings": SETTINGS,
        "subnetworks": Maybe(NETWORK),
        "top": Maybe(NETWORK),
        "sharpness": Number(above=0),
        "class_rows": Array(np.int64, "n_classes", least=0),
        "order": Array(np.int64, "n_learned", below="n_columns"),
        "errors": Array(np.float64, "n_learned"),
        "useful": Array(np.bool_, "n_learned"),
        "discriminability": Array(np.float64, "n_learned"),
    },
    _check,
)


def _write(learner: IALLearner) -> Plain:
    return IAL.take(
        learner,
        settings=SETTINGS.take(learner.settings),
        scaling=write_scaling(learner.scaling),
        subnetworks=learner.subnetworks and NETWORK.take(learner.subnetworks),
        top=learner.top and NETWORK.take(learner.top),
    )


def _read(record: Plain) -> IALLearner:
    parts: Plain = {
        "settings": IALSettings(**record["settings"]),
        "scaling": read_scaling(record),
        "subnetworks": record["subnetworks"] and Network(**record["subnetworks"]),
        "top": record["top"] and Network(**record["top"]),
    }
    return IALLearner(**record | parts)


FORMS = {"ial": Form(IAL, _write, _read)}
