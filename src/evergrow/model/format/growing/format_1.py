"""From format 1, whose networks had three layers of Gaussians with outputs near -1 and +1.

This converts data only. Its numbers are facts of the two formats, and must never change.
"""

import numpy as np

from evergrow.arrays import Floats
from evergrow.model.format.description import (
    ANYTHING,
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    WHOLE,
    Array,
    Maybe,
    Number,
    Plain,
    Record,
    require,
)
from evergrow.model.format.methods import LEARNER

TILE = 64
PROJECTED, LOCAL, FADING = range(3)
PRIOR, LONG, RECENT, SLOW, FAST, SLOTS, FITTED = 0, 1, 2, 5, 7, 9, 5  # of format 2
ROWS, JUDGED, STORED, RECORDED = 0, 8, 13, 14  # places in the counts
FITTED_SCALE, STEP_SCALE = 2, 3  # format 2's outputs, for 1 of format 1
QUICK_NEURONS, SETTLED_NEURONS = 191, 1471  # only a cluster's network had more


def _spans_fit(network: Plain) -> None:
    places, centres = len(network["classes"]), len(network["centres"])
    require(places == len(network["weights"]) * TILE, "a bad layer")
    for first, used, _, centre in network["spans"].tolist():
        require(first + used <= places and centre + used <= centres, "a bad layer")


NETWORK = Record(
    {
        "metric": ANYTHING,  # such parts pass to format 2 as they are, and are validated there
        "centres": Array(np.float64, "room", "n_columns", missing=True),
        "classes": Array(np.int64, "places"),
        "sharpness": Array(np.float32, "places"),
        "weights": Array(np.float32, "tiles", "n_classes", TILE),
        "bias": Array(np.float32, "n_classes"),
        "spans": Array(np.int64, 3, 4, least=0),  # first place, neurons, room, first centre
        "cursors": Array(np.int64, 3),
        "usual_sharpness": NUMBER,
    },
    _spans_fit,
)
OLDER = Record(
    {
        "network": NETWORK,
        "gains": Array(np.float64, 3),
        "shares": Array(np.float64, "n_classes"),
        "until": COUNT,
    }
)
RESERVE = Record(
    {
        "rows": Array(np.float64, "stored", "n_columns", missing=True),
        "labels": Array(np.int64, "stored"),
        "arrivals": Array(np.int64, "stored"),
        "weights": Array(np.float32, "stored", least=0),
        "margins": Array(np.float32, "stored"),
        "strengths": Array(np.float32, "stored"),
    }
)
MONITOR = Record(
    {
        "counts": Array(np.int64, 16, least=0),
        "class_counts": Array(np.int64, "n_classes"),
        "gains": Array(np.float64, 3),
        "confidences": Array(np.float32, 2048),
        "levels": Array(np.float64, 2),
        "class_weights": Array(np.float64, "n_classes"),
        "curvature": Array(np.float64, 3, 3),
        "past": ANYTHING,
    }
)
TIMES = "cut restart projected due tuned tuned_rows tuned_classes challenges absorbed"
FORMAT_1 = LEARNER.extended(
    {
        "settings": Record(
            {"max_neurons": WHOLE, "max_memory": WHOLE, "balanced": FLAG, "random_state": WHOLE}
        ),
        "network": NETWORK,
        "older": Maybe(OLDER),
        "reserve": Maybe(RESERVE),
        "monitor": MONITOR,
        "recipe": Record(
            dict.fromkeys(("squash", "sharpness", "ridge"), Number(above=0))
            | dict.fromkeys(("weighting", "rotation"), TEXT)
        ),
        "times": Record(dict.fromkeys(TIMES.split(), COUNT)),
        "first_values": Array(np.int64, "n_columns"),
        "limits": Array(np.int64, 5),
        "given_weights": ANYTHING,
        "overhead": ANYTHING,
    }
)


def convert(record: Plain) -> Plain:
    old = FORMAT_1.validate(record, "learner")
    monitor, counts = old["monitor"], old["monitor"]["counts"]
    metrics, layers, slots, gains = _layers(old)
    support, neurons = np.zeros(FITTED), old["network"]["spans"][PROJECTED, 1]
    if not old["times"]["cut"]:
        known = counts[ROWS if neurons > SETTLED_NEURONS else STORED]
        support[LONG] = known if neurons > QUICK_NEURONS else known / 4
    # The projected layer's outputs are shifted up by 1, and the prior takes that back.
    prior = np.full(old["n_classes"], -monitor["gains"][PROJECTED], np.float32)
    return {key: old[key] for key in (*LEARNER.keys, "given_weights", "overhead")} | {
        "settings": old["settings"] | {"units": "auto", "label_delay": None, "task": "classify"},
        "metrics": metrics,
        "layers": layers,
        "predictor": {"prior": prior, "slots": slots, "numbers": None},
        "witnesses": [],
        "mixing": _mixing(old, gains),
        "steps": None,
        "support": support,
        "merit": gains[:FITTED] * counts[ROWS],
        "credited": int(counts[ROWS]),
        "reserve": old["reserve"] and _reserve(old["reserve"], counts[STORED], counts[ROWS]),
        "schedule": _schedule(old, fitted=bool(slots[LONG])),
        "changes": _changes(old),
        "tallies": {"counts": np.append(counts[:8], counts[RECORDED:]), "past": monitor["past"]},
        "settlement": None,
        "update_began": int(counts[ROWS]),
        "agreement": None,
        "class_counts": monitor["class_counts"],
    }


def _layers(old: Plain) -> tuple[list[Plain], list[Plain], list[list[int]], Floats]:
    """The network from before late columns is the long layer, and one after a cut the recent."""
    network, older, old_gains = old["network"], old["older"], old["monitor"]["gains"]
    metrics = [network["metric"]]
    layers: list[Plain] = []
    slots: list[list[int]] = [[] for _ in range(SLOTS)]
    gains = 1.0 * (np.arange(SLOTS) == PRIOR)

    def place(slot: int, gain: float, source: Plain, factors: Floats, bias: Floats) -> None:
        """`factors` is (format 1's layers, classes), with NaN for a layer to leave out."""
        gains[slot] = max(gain, 0)
        chosen = np.flatnonzero(~np.isnan(factors[:, 0])).tolist()
        parts = [_neurons(source, layer, factors[layer]) for layer in chosen]
        layer = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        if count := len(layer["classes"]):
            slots[slot].append(len(layers))
            rest = {"kind": "gaussians", "gain": 1.0, "metric": int(source is not network)}
            layers.append(
                layer | rest | {"bias": bias.astype(np.float32), "places": count, "grown": count}
            )

    if not old["n_classes"]:
        gains[LONG] = 1
        return [], layers, slots, gains
    if older:
        metrics.append(older["network"]["metric"])
        factors = FITTED_SCALE * np.outer(older["gains"], older["shares"])
        bias = factors[PROJECTED] * older["network"]["bias"]
        place(LONG, old_gains[PROJECTED] / FITTED_SCALE, older["network"], factors, bias)
    fitted = RECENT if older or old["times"]["cut"] else LONG
    for layer, slot in enumerate((fitted, SLOW, FAST)):
        scale, factors = (
            STEP_SCALE if layer else FITTED_SCALE,
            np.full((3, old["n_classes"]), np.nan),
        )
        factors[layer] = scale
        bias = scale * (network["bias"] + 1.0) * (layer == PROJECTED)
        place(slot, old_gains[layer] / scale, network, factors, bias)
    return metrics, layers, slots, gains


def _neurons(network: Plain, layer: int, factors: Floats) -> Plain:
    """Oldest first."""
    first, used, _, centre = network["spans"][layer].tolist()
    order = np.roll(np.arange(used), -network["cursors"][layer])
    at = first + order
    return {
        "centres": network["centres"][centre + order],
        "classes": network["classes"][at],
        "sharpness": network["sharpness"][at],
        "weights": (network["weights"][at // TILE, :, at % TILE] * factors).astype(np.float32),
    }


def _mixing(old: Plain, gains: Floats) -> Plain:
    """Both sets answer as the one did. The lasting one will let the fast layer's gain fade."""
    confidences, judged = old["monitor"]["confidences"], old["monitor"]["counts"][[JUDGED]]
    few = min(max(old["settings"]["max_memory"] // 128, 1), len(confidences))  # under a small cap
    classes = old["n_classes"]
    of_a_class = min(min(old["settings"]["max_memory"] // 1024, 2**16) // max(classes, 1), 512)
    next_row, lasting = (
        {
            "calibration": {
                "confidences": confidences[:ring].copy(),
                "judged": judged.copy(),
                "by_class": np.zeros((classes, of_a_class), np.float32),
                "judged_by_class": np.zeros(classes, np.int64),
                "errors": np.array([1.0, 0.0]),
            },
            "gains": gains * (np.arange(SLOTS) < slots),
            "curvature": np.zeros((SLOTS, SLOTS)),
        }
        for ring, slots in ((few, SLOTS), (len(confidences), FAST))
    )
    return {"next_row": next_row, "lasting": lasting, "steady": gains}


def _reserve(reserve: Plain, stored: int, rows: int) -> Plain:
    require(stored <= len(reserve["labels"]), "a bad reserve size")
    hardness = np.clip(2.2 - 2 * reserve["margins"][:stored], 0, 1)
    return {
        "X": reserve["rows"][:stored],
        "y": reserve["labels"][:stored],
        "arrivals": reserve["arrivals"][:stored],
        "weights": np.maximum(reserve["weights"][:stored], 1e-6, dtype=np.float64),
        "misses": hardness / np.float32(5),
        "targets": np.zeros((stored, 0)),
        "total_weight": float(rows),
    }


def _schedule(old: Plain, fitted: bool) -> Plain:
    times, recipe, now = old["times"], dict(old["recipe"]), int(old["monitor"]["counts"][ROWS])
    recipe["rotated"] = recipe.pop("rotation") != "none"
    window = {"start": 0, "due": max(times["due"], now + 1), "searched": 0, "recipe": recipe}
    recent = {"start": times["cut"]} if times["cut"] else {"due": now + 3000}
    return {
        "long": window if fitted else window | {"due": now + 1},
        "recent": window | recent,
        "anchored": times["cut"] > 0,
        "interval": 750,
        "fitted_counts": old["monitor"]["class_counts"].copy(),
        "unlearned": np.zeros(1),
        "earliest": 0,
        "settled": 0,
    }


def _changes(old: Plain) -> Plain:
    """Columns that were folded in count as always there."""
    began, reviewed = old["first_values"], max(old["times"]["absorbed"], 64)
    since = min(old["older"]["until"], reviewed) if old["older"] else reviewed
    counts = old["monitor"]["counts"]
    misses = np.clip(1 - old["monitor"]["confidences"][: counts[JUDGED]], 0, 1)
    usual = (misses.mean(), misses.var()) if len(misses) else (0, 0)
    return {
        "watched": np.array([min(len(misses), 512), *usual, 0, counts[ROWS]], np.float64),
        "run": np.array([-1.0, 1.0, 1.0]),
        "first_values": np.where(began < since, np.minimum(began, 0), began),
        "reviewed": reviewed,
        "tabled": int(counts[ROWS]),
        "noticed": np.array(
            [[cut, cut + 1]] if (cut := old["times"]["cut"]) else [], np.int64
        ).reshape(-1, 2),
    }
