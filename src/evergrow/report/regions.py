"""A map of what a model answers over two of its columns."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from evergrow.arrays import Bools, Floats, Ints
from evergrow.errors import InputError, UnsupportedError
from evergrow.learners.scaled import row_blocks
from evergrow.model import Batch, Model
from evergrow.model.cells import shown
from evergrow.report import style
from evergrow.report.assessment import assess_data, classifier

PIXELS = 160  # along each side
MOST_CELLS = 2**23  # of all the pixels' rows, so that a wide table gets a coarser map
MOST_ANCHORS = 400
CANDIDATES = 10  # columns whose pairs are tried
REACH = 0.09  # of the map's side: how far around a pixel its other columns are averaged
MOST_IN_LEGEND = 12


def plot_regions(
    model: object,
    X: object = None,
    y: ArrayLike | None = None,
    *,
    columns: Sequence[str | int] | None = None,
    limits: ArrayLike | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """The predicted class over two number columns, paler where the model is less sure.

    Rings are neurons, and dots are a sample of the rows `X`, coloured by `y` if given. `columns`
    are two names or positions; by default, the pair that best separates the classes. At each spot
    the other columns take values typical of the rows, or else the neurons, that lie near it.
    `limits` gives each of the two columns a (low, high).
    """
    model = classifier(model)
    rows = None
    if X is not None:
        found = assess_data(model, X, model.predict(Batch.from_data(X)) if y is None else y)
        rows = found.sample, found.codes
    anchors = anchors_of(model, rows)
    pair = best_pair(model, *anchors) if columns is None else _positions(model, columns)
    ax = draw_regions(model, *anchors, pair, ax, limits)
    if X is not None:
        across, up = found.sample[:, pair].T
        ax.scatter(across, up, s=9, c=_colours(model)[found.codes], lw=0, zorder=2)
    if legend and len(model.classes) <= MOST_IN_LEGEND:
        names = [style.literal(label, 20) for label in model.classes.tolist()]
        dots = [
            Line2D([], [], ls="", marker="o", c=style.class_colour(i)) for i in range(len(names))
        ]
        ax.legend(dots, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def anchors_of(model: Model, rows: tuple[Floats, Ints] | None) -> tuple[Floats, Ints]:
    """Rows and class codes that show where the data lies: some of those given, or the neurons."""
    if rows is None and not hasattr(model.learner, "neurons"):
        raise UnsupportedError(f"the neurons of '{model.method}' have no place; pass rows as X")
    X, codes = rows or style.ask(model.learner, "neurons", "")
    kept = np.random.default_rng(0).permutation(len(X))[:MOST_ANCHORS]
    return X[kept], codes[kept]


def best_pair(model: Model, X: Floats, codes: Ints) -> list[int]:
    """The two number columns in which neighbours most often share a class."""
    varies = np.fmax.reduce(X, initial=-np.inf) > np.fmin.reduce(X, initial=np.inf)
    usable = np.flatnonzero(varies & _is_number(model))
    if len(usable) < 2:
        raise UnsupportedError("a map needs two number columns whose values vary")
    low, high = _bounds(X[:, usable])
    places = np.nan_to_num((X[:, usable] - low) / (high - low), nan=0.5).clip(0, 1)
    if model.has_importances:
        merit: Any = model.importances()[model.schema.owners[usable]]
    else:
        merit = sum(
            np.sum(codes == c) * np.square(places[codes == c].mean(axis=0) - places.mean(axis=0))
            for c in np.unique(codes)
        )
    alike = codes[:, None] == codes

    def purity(pair: tuple[int, int]) -> float:
        nearness = _nearness(places[:, pair], places[:, pair])
        np.fill_diagonal(nearness, 0)
        return float(np.mean((nearness * alike).sum(axis=1) / (nearness.sum(axis=1) + 1e-12)))

    best = max(combinations(np.argsort(-merit, kind="stable")[:CANDIDATES], 2), key=purity)
    return [int(usable[j]) for j in best]


def draw_regions(
    model: Model,
    anchors: Floats,
    codes: Ints,
    pair: list[int],
    ax: Axes | None,
    limits: ArrayLike | None = None,
) -> Axes:
    centres, classes = anchors[:0], np.zeros(0, np.int64)
    if hasattr(model.learner, "neurons"):
        centres, classes = model.learner.neurons()
    low, high = _bounds(anchors[:, pair]) if limits is None else _checked(limits)
    side = int(np.clip(np.sqrt(MOST_CELLS / anchors.shape[1]), 16, PIXELS))
    ticks = (np.arange(side) + 0.5) / side
    pixels = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
    places = np.nan_to_num((anchors[:, pair] - low) / (high - low), nan=9).clip(-9, 9)
    members = (codes[:, None] == np.unique(codes)).astype(float)

    colours, image = _colours(model), np.empty((len(pixels), 3))
    for block in row_blocks(len(pixels), anchors.shape[1] + len(anchors) + len(colours)):
        # An average of several classes may look like none of them, so the commonest prevails.
        nearness = _nearness(pixels[block], places)
        crowds = nearness @ members
        nearness *= ((crowds / crowds.max(axis=1, keepdims=True)) ** 3) @ members.T
        X = _typical_rows(model, anchors, nearness)
        X[:, pair] = low + pixels[block] * (high - low)
        chances = model.learner.probabilities(X)
        strongest = np.sort(np.pad(chances, ((0, 0), (1, 0))), axis=1)[:, -2:]
        tint = 0.06 + 0.36 * np.diff(strongest, axis=1)
        image[block] = 1 - tint * (1 - colours[chances.argmax(axis=1)])

    x, y = (style.literal(model.schema.names[j], 36) for j in model.schema.owners[pair])
    ax = style.prepared(ax, x, y, (6.4, 4.6))
    box = low[0], high[0], low[1], high[1]
    picture = image.reshape(side, side, 3)
    ax.imshow(picture, extent=box, origin="lower", aspect="auto", interpolation="bilinear")
    area = float(np.clip(3000 / max(len(centres), 1), 5, 36))
    rings: dict[str, Any] = {"fc": "white", "ec": colours[classes], "lw": np.sqrt(area) / 4.5}
    # A neuron sits on a training row; as pixels, it does not give away that row's exact values.
    ax.scatter(centres[:, pair[0]], centres[:, pair[1]], s=area, zorder=3, rasterized=True, **rings)
    ax.set(xlim=box[:2], ylim=box[2:])
    ax.locator_params(nbins=5)
    return ax


def _typical_rows(model: Model, anchors: Floats, nearness: Floats) -> Floats:
    """Numbers are averages by nearness; a category or date is that of the nearest anchor."""
    present, text = ~np.isnan(anchors), ~_is_number(model)
    with np.errstate(invalid="ignore"):
        X: Floats = nearness @ np.where(present, anchors, 0) / (nearness @ present)
    X[:, text] = anchors[:, text][nearness.argmax(axis=1)]
    return X


def _is_number(model: Model) -> Bools:
    """For each column of the learner's matrix."""
    return ~np.isin(model.schema.owners, [*model.schema.categories, *model.schema.times])


def _nearness(points: Floats, others: Floats) -> Floats:
    """Much like a Gaussian, but with tails, so that a far spot has neighbours too."""
    nearness: Floats = 1 / (1 + cdist(points, others, "sqeuclidean") / (4 * REACH**2))
    for _ in range(3):
        nearness *= nearness
    return nearness


def _bounds(X: Floats) -> tuple[Floats, Floats]:
    """Each column's range with a margin, but without gross outliers."""
    X = np.where(np.isnan(X).all(axis=0), 0, X)
    least, low, high, most = np.nanpercentile(X, [0, 5, 95, 100], axis=0)
    reach = np.where(high > low, high - low, np.inf)
    low, high = np.maximum(least, low - reach / 2), np.minimum(most, high + reach / 2)
    margin = np.where(high > low, 0.06 * (high - low), 1 + 0.06 * np.abs(low))
    return low - margin, high + margin


def _checked(limits: ArrayLike) -> tuple[Floats, Floats]:
    box = np.asarray(limits, float)
    if box.shape != (2, 2) or not (np.isfinite(box).all() and (box[:, 0] < box[:, 1]).all()):
        raise InputError(f"limits must be a (low, high) for each column, not {shown(limits)}")
    return box[:, 0], box[:, 1]


def _colours(model: Model) -> Floats:
    """RGB by class code, and last a black for the classes that the model lacks."""
    colours = [*map(style.class_colour, model.labels.rank.tolist()), "black"]
    return np.asarray(to_rgba_array(colours))[:, :3]


def _positions(model: Model, columns: Sequence[str | int]) -> list[int]:
    names = model.schema.names
    known = {key: j for j, name in enumerate(names) for key in (j, name)}
    pair = [known.get(column, -1) for column in columns]
    if (
        len(pair) != 2
        or len(set(pair) - {-1} - {*model.schema.categories, *model.schema.times}) != 2
    ):
        raise InputError(f"columns must be two of the model's number columns, not {shown(columns)}")
    return [model.schema.slots.item(j) for j in pair]
