"""Metrics, layers and predictors. Slots name their layers by position, since some are shared."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from evergrow.kernels.leaves import Features
from evergrow.kernels.numbers import Scale
from evergrow.learners.growing.gaussians.metric import Metric
from evergrow.learners.growing.gaussians.network import Network, Neurons
from evergrow.learners.growing.layer import Layer
from evergrow.learners.growing.predictor import Predictor
from evergrow.learners.growing.trees.forest import Forest
from evergrow.model.format.description import (
    COUNT,
    Array,
    Either,
    ListOf,
    Maybe,
    Number,
    Plain,
    Record,
    Whole,
    require,
)

SLOTS, FITTED, LONG = 9, 5, 1
MOST_LAYERS = 256  # in a slot
DEEPEST = 8
MOST_LEAVES = 2**24  # in a forest: kernels number them in float32
MOST_FREE_PLACES = 2**14
GAIN = Number(least=0, most=1e6)


def _few_dimensions(metric: Plain) -> None:
    rotation = metric["rotation"]
    require(rotation is None or rotation.shape[1] <= len(rotation), "a metric is unsound")


METRIC = Record(
    {
        "sources": Array(np.int64, "features", below="n_columns"),
        "codes": Array(np.int64, "features"),
        "centres": Array(np.float64, "features"),
        "scales": Array(np.float64, "features"),
        "weights": Array(np.float32, "features"),
        "squash": Number(least=0),
        "rotation": Maybe(Array(np.float32, "features", "dimensions")),
    },
    _few_dimensions,
)


def _neurons_fit(layer: Plain) -> None:
    count, places = len(layer["centres"]), layer["places"]
    fits = count == min(layer["grown"], places) and places <= count + MOST_FREE_PLACES
    require(fits, "a layer's neurons do not fit its places")


GAUSSIANS = Record(
    {
        "gain": GAIN,
        "metric": Whole(0, below="n_metrics"),
        "centres": Array(np.float64, "neurons", "width", missing=True),
        "classes": Array(np.int64, "neurons", below="n_classes"),
        "sharpness": Array(np.float32, "neurons", least=0),
        "weights": Array(np.float32, "neurons", "n_classes"),
        "bias": Array(np.float32, "n_classes"),
        "places": Whole(least=1),
        "grown": Whole(0, 2**62),
    },
    _neurons_fit,
)


def _trees_are_whole(layer: Plain) -> None:
    (trees, depth), leaves = layer["questions"].shape, layer["leaves"].shape[1]
    whole = 0 < depth <= DEEPEST and leaves == 1 << depth and 0 < trees * leaves <= MOST_LEAVES
    require(whole, "a tree has the wrong number of leaves")
    sizes, room = layer["sizes"], len(layer["table"])
    require((sizes <= room).all() and sizes.sum() == room, "a table of categories is cut short")


TREES = Record(
    {
        "gain": GAIN,
        "sources": Array(np.int64, "features", below="n_columns"),
        "sizes": Array(np.int64, "features", least=0),
        "fills": Array(np.float64, "features", infinite=True),
        "typical": Array(np.float64, "features", infinite=True),
        "table": Array(np.float32, "statistics"),
        "questions": Array(np.int64, "trees", "depth", below="features"),
        "thresholds": Array(np.float64, "trees", "depth", infinite=True),
        "leaves": Array(np.float32, "trees", "leaves", "n_classes"),
    },
    _trees_are_whole,
)
LAYER = Either(gaussians=GAUSSIANS, trees=TREES)
LAYERS = ListOf(Whole(0, below="n_layers"), most=MOST_LAYERS)
NUMBERS = Record(
    {
        "centre": Number(),
        "unit": Number(least=0),
        "reach": Number(least=0),
        "noise": Array(np.float32, 1),  # the prior of the spread
        "spread": LAYERS,
    }
)
PREDICTOR = Record(
    {
        "prior": Array(np.float32, "n_classes"),
        "slots": ListOf(LAYERS, SLOTS),
        "numbers": Maybe(NUMBERS),
    }
)
WITNESS = PREDICTOR.extended({"start": COUNT})


def layers_suit_their_slots(learner: Plain) -> None:
    layers, steps, slots = learner["layers"], learner["steps"], learner["predictor"]["slots"]
    for layer in layers:
        if layer["kind"] == "gaussians":
            width, sources = (
                layer["centres"].shape[1],
                learner["metrics"][layer["metric"]]["sources"],
            )
            require(sources.max(initial=-1) < width <= learner["n_columns"], "a centre is too wide")
            n_bytes = layer["places"] * (width + len(sources) + learner["n_classes"])
            require(n_bytes <= learner["settings"]["max_memory"], "a layer is past the memory cap")
    if settled := learner["settlement"]:
        require(not any(settled["predictor"]["slots"][FITTED:]), "a settled layer takes steps")
    for slot, chosen in (
        *enumerate(slots),
        *enumerate(settled["predictor"]["slots"] if settled else ()),
    ):
        require(slot < FITTED or len(chosen) <= 1, "a slot has too many layers")
        for layer in (layers[i] for i in chosen):
            if slot < FITTED:
                require(slot and layer.get("grown", 1), "a fitted layer is empty")
                continue
            is_trees = layer["kind"] == "trees"
            require(layer["gain"] > 0 and is_trees == (slot % 2 == 0), "a layer cannot take steps")
            if is_trees and steps:
                require(layer["leaves"][..., 0].size == len(steps["seen"]), "steps lack a leaf")


class Pool:
    """Numbers the distinct layers and metrics of some predictors."""

    def __init__(self, predictors: Iterable[Predictor]) -> None:
        layers = {id(layer): layer for each in predictors for layer in each.all_layers}
        metrics = {id(x.metric): x.metric for x in layers.values() if isinstance(x, Network)}
        self._numbers = {key: i for found in (layers, metrics) for i, key in enumerate(found)}
        self.metrics = [METRIC.take(metric) for metric in metrics.values()]
        self.layers = [self._write_layer(layer) for layer in layers.values()]

    def write(self, predictor: Predictor) -> Plain:
        slots = [[self._numbers[id(layer)] for layer in slot] for slot in predictor.slots]
        numbers = None
        if predictor.scale and (spread := predictor.spread):
            places = [self._numbers[id(layer)] for layer in spread.layers]
            numbers = NUMBERS.take(predictor.scale, noise=spread.prior, spread=places)
        return PREDICTOR.take(predictor, slots=slots, numbers=numbers)

    def _write_layer(self, layer: Layer) -> Plain:
        gain = layer.gain.item()
        if isinstance(layer, Network):
            metric, grown = self._numbers[id(layer.metric)], layer.grown.item()
            given = vars(layer.neurons) | {"gain": gain, "metric": metric, "grown": grown}
            return GAUSSIANS.take(layer, **given) | {"kind": "gaussians"}
        assert isinstance(layer, Forest)
        return TREES.take(layer, gain=gain, **layer.features._asdict()) | {"kind": "trees"}


def read_layers(learner: Plain) -> list[Layer]:
    metrics = [Metric(**metric) for metric in learner["metrics"]]
    return [_read_layer(layer, metrics) for layer in learner["layers"]]


def read_predictor(record: Plain, layers: list[Layer]) -> Predictor:
    slots, scale, spread = tuple(tuple(layers[i] for i in s) for s in record["slots"]), None, None
    if numbers := record["numbers"]:
        scale = Scale(numbers["centre"], numbers["unit"], numbers["reach"])
        spread = Predictor(numbers["noise"]).with_slots(
            {LONG: (layers[i] for i in numbers["spread"])}
        )
    return Predictor(record["prior"], slots, scale, spread)


def _read_layer(record: Plain, metrics: list[Metric]) -> Layer:
    def of(*keys: str) -> list[Any]:
        return [record[key] for key in keys]

    if record["kind"] == "gaussians":
        neurons = Neurons(*of("centres", "classes", "sharpness", "weights"))
        network = Network.of(metrics[record["metric"]], neurons, *of("bias", "gain", "places"))
        network.grown[0] = record["grown"]
        return network
    starts = record["sizes"].cumsum() - record["sizes"]
    features = Features(record["sources"], starts, *of("sizes", "fills", "table"))
    keys = "typical", "questions", "thresholds", "leaves"
    return Forest(features, gain=np.array([record["gain"]]), **{key: record[key] for key in keys})
