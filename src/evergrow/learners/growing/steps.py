"""The layers that step on single rows, between fits. Slow steps last, and fast ones fade."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evergrow.arrays import Floats, Ints, Singles
from evergrow.kernels import online
from evergrow.kernels.jit import without_dispatch
from evergrow.kernels.lists import ListMaker
from evergrow.kernels.scoring import FAST_GAUSSIANS, FAST_TREES, SLOW_GAUSSIANS, SLOW_TREES
from evergrow.kernels.steps import Pace
from evergrow.kernels.tiles import TILE
from evergrow.kernels.watching import Runs, fresh_run
from evergrow.learners.growing.gaussians.network import Network, Neurons
from evergrow.learners.growing.layer import Layer, Room
from evergrow.learners.growing.mixing import Mixing
from evergrow.learners.growing.predictor import Predictor, empty_layers
from evergrow.learners.growing.reserve import Rows
from evergrow.learners.growing.trees.features import values_of
from evergrow.learners.growing.trees.forest import Forest

# Most steps lean only in part on the fitted layers, so that they also know what those do. Their
# sharpness here is a share of the fitted neurons'.
PACES = {
    SLOW_GAUSSIANS: Pace(rate=3.0, fading=1.0, lean=0.5, surprise=0.25, focus=2.0, sharpness=0.5),
    SLOW_TREES: Pace(rate=3.2, fading=1.0, lean=1.0, surprise=0.02, focus=0.3),
    FAST_GAUSSIANS: Pace(rate=4.0, fading=0.96, lean=0.2, surprise=0.02, focus=0.0, sharpness=0.3),
    FAST_TREES: Pace(rate=2.5, fading=0.99, lean=0.6, surprise=0.02, focus=0.0),
}
FAST_SHARPNESS = 1.0  # the least, so that a fast step stays near its row
# A series' next value lies near its last, whatever the cells, so fast steps take the whole error.
NUMBER_PACES = PACES | {
    FAST_GAUSSIANS: PACES[FAST_GAUSSIANS]._replace(fading=0.9, lean=0.5, sharpness=0.01),
    FAST_TREES: PACES[FAST_TREES]._replace(rate=4.0, lean=1.0),
}
SLOW_NEURONS = 3584
SLOW_WORK = 400_000  # multiplications a row, which makes those fewer for wide rows
IDLE_NEURONS, IDLE_GAIN = 256, 0.2  # and so few, while their gain is lower
TREES = 32
FITTED_TREES = 16  # of them, which ask a fitted tree's questions; the others ask at random
SHARE = 0.25  # of the room, for each of the forests and for the fast neurons
REPLAY_ROWS = 256  # that fresh layers step on; the slow neurons take more
REPLAYS = 3  # rows, for each of their places
REPLAY_WORK = 1_200_000_000  # multiplications in all, which bounds the pause

_replay_rows = without_dispatch(online.replay_rows)
_networks, _forests = ListMaker(), ListMaker()


@dataclass(eq=False)
class Steps:
    """What steps need beside their layers. All of it starts again with those."""

    base_gains: Floats  # of the fitted slots, in the scores that steps correct
    sharpness: float  # of the fitted neurons
    seen: Singles  # the curvature that each slow leaf has seen

    def arrays(self, predictor: Predictor, slots: tuple[int, ...] = (*PACES,)) -> online.Steppers:
        networks, forests = [], []
        for slot in slots:
            pace, least = PACES[slot], FAST_SHARPNESS * (slot == FAST_GAUSSIANS)
            if predictor.scale is not None:
                pace, least = NUMBER_PACES[slot], 0.0
            pace = pace._replace(sharpness=max(pace.sharpness * self.sharpness, least))
            for layer in predictor.slots[slot]:
                if isinstance(layer, Network):
                    networks.append((layer.arrays(slot), pace))
                else:
                    forests.append((layer.arrays(slot), pace, self.seen))
        network, forest = empty_layers()
        lists = _networks((network, pace), networks), _forests((forest, pace, self.seen), forests)
        return online.Steppers(*lists, self.base_gains)

    def replay(self, predictor: Predictor, rows: Rows, weights: Floats, class_counts: Ints) -> None:
        """Let fresh layers catch up on the newest rows."""
        many = 0
        for layer in predictor.slots[SLOW_GAUSSIANS]:
            assert isinstance(layer, Network)
            many = min(REPLAYS * layer.places, REPLAY_WORK // (layer.places * _work(layer)))
        last, layers = max(len(rows) - REPLAY_ROWS, 0), online.Layers(*predictor.arrays)
        runs = Runs(fresh_run(), class_counts.copy())
        earlier = slice(max(len(rows) - many, 0), last)
        for part, slots in ((earlier, (SLOW_GAUSSIANS,)), (slice(last, None), (*PACES,))):
            steppers, now = self.arrays(predictor, slots), int(runs.class_counts.sum())
            some = rows.X[part], rows.y[part], rows.targets[part].ravel(), weights[part]
            _replay_rows(*some, now, runs, layers, steppers, predictor.numbers)


def fresh_steps(
    fitted: Sequence[Layer],
    mixing: Mixing,
    room: Room,
    rows: Rows,
    coming: int,
    rng: np.random.Generator,
) -> tuple[Steps, dict[int, list[Layer]]]:
    """Empty layers, each after the first of its kind in `fitted`, for these rows and more."""
    steps = Steps(mixing.fitted_gains(), 1.0, np.zeros(0, np.float32))
    layers: dict[int, list[Layer]] = {slot: [] for slot in PACES}
    if forest := next((layer for layer in fitted if isinstance(layer, Forest)), None):
        _, leaves, n_classes = forest.leaves.shape
        each = Forest.tree_bytes(forest.questions.shape[1], n_classes) + 4 * leaves
        count = min(TREES, int(SHARE * room.n_bytes - forest.feature_bytes) // each)
        for slot in (SLOW_TREES, FAST_TREES) if count > 0 else ():
            layers[slot].append(_empty_forest(forest, count, rows.X, rng))
            steps.seen = np.zeros(count * leaves, np.float32)
            room = room.less(layers[slot])
    room = replace(room, n_bytes=room.n_bytes - steps.seen.nbytes)
    if network := next((layer for layer in fitted if isinstance(layer, Network)), None):
        steps.sharpness = float(network.sharpness[0])
        idle = max(mixing.steady[SLOW_GAUSSIANS], mixing.next_row.gains[SLOW_GAUSSIANS]) < IDLE_GAIN
        slow = IDLE_NEURONS if idle else max(SLOW_WORK // _work(network), IDLE_NEURONS)
        slow = min(slow, SLOW_NEURONS, len(rows) + max(coming, 1))
        layers[FAST_GAUSSIANS] = _empty_network(network, TILE, room * SHARE)
        layers[SLOW_GAUSSIANS] = _empty_network(network, slow, room.less(layers[FAST_GAUSSIANS]))
    return steps, layers


def _work(network: Network) -> int:
    """Multiplications for one neuron and row."""
    return network.metric.dimensions + len(network.bias)


def _empty_forest(fitted: Forest, count: int, X: Floats, rng: np.random.Generator) -> Forest:
    """A random question has a fitted one's feature, and a value midway between two rows'."""
    shape, copied = (
        (count, fitted.questions.shape[1]),
        min(FITTED_TREES, len(fitted.questions), count),
    )
    values = values_of(X[rng.integers(len(X), size=TILE)], fitted.features)
    questions = rng.choice(fitted.questions.ravel(), shape)
    thresholds = values[questions, rng.integers(TILE, size=(2, *shape))].mean(axis=0)
    questions[:copied], thresholds[:copied] = fitted.questions[:copied], fitted.thresholds[:copied]
    leaves = np.zeros((count, *fitted.leaves.shape[1:]), np.float32)
    return Forest(fitted.features, fitted.typical, questions, thresholds, leaves).pruned()


def _empty_network(fitted: Network, most: int, room: Room) -> list[Layer]:
    shape = fitted.centres.shape[1], len(fitted.bias)
    places = min(most, Network.most_neurons(room, fitted.metric, *shape))
    none = Neurons(*(array[:0] for array in vars(fitted.neurons).values()))
    return [Network.of(fitted.metric, none, 0 * fitted.bias, 1.0, places)] if places else []
