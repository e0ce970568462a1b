"""The record of an extractor, which a model file holds among its notes and attachments."""

import math

import numpy as np

from evergrow.model.format.description import (
    TEXT,
    WHOLE,
    Array,
    ListOf,
    Maybe,
    Number,
    Plain,
    Record,
    Whole,
    require,
)
from evergrow.mri.covariates import Covariate
from evergrow.mri.extractor import Extractor
from evergrow.mri.grid import Grid

# The format's own numbers. The limits may rise with those for training, but never fall.
MAX_FWHM = 50.0  # mm
MAX_GRID_VOXELS = 20_000_000
OUTLINE_VOXEL_SIZE = 8.0  # mm


def _check_grid(grid: Plain) -> None:
    require(math.prod(grid["shape"]) <= MAX_GRID_VOXELS, "the grid is too large")


def _check(record: Plain) -> None:
    grid, outline = _read_grid(record["grid"]), record["outline"]
    fits = len(outline) == grid.coarser(OUTLINE_VOXEL_SIZE).size
    require(fits, "the outline does not fit the grid")
    require(outline.any(), "the outline is empty")
    for voxels in (record["mask"], record["voxels"]):
        require(len(voxels) and voxels.max() < grid.size, "the mask does not fit the grid")
    count = len(record["statistic"])
    require(len(np.unique(record["owners"])) == count, "a measure has no voxels")
    named = record["voxels"] if record["regions"] is None else record["regions"]
    require(len(named) == count, "the measures do not match their names")
    widths = [Covariate(**covariate).width for covariate in record["covariates"]]
    require(min(widths, default=0) >= 0, "a covariate has no levels")
    require(sum(widths) == len(record["slopes"]), "the covariates do not match their slopes")


GRID = Record(
    {
        "shape": ListOf(Whole(least=1), 3),
        "origin": Array(np.float64, 3),
        "voxel_size": Number(above=0),
    },
    _check_grid,
)
COVARIATE = Record({"name": TEXT, "levels": Maybe(ListOf(TEXT))})
EXTRACTOR = Record(
    {
        "grid": GRID,
        "fwhm": Number(least=0, most=MAX_FWHM),
        "outline": Array(np.float64, "outline", least=0),
        "mask": Array(np.int64, "mask", least=0),
        "mean": Array(np.float64, "mask"),
        "statistic": Array(np.float64, "measures"),
        "n_significant": WHOLE,
        "voxels": Array(np.int64, "voxels", least=0),
        "owners": Array(np.int64, "voxels", below="measures"),
        "regions": Maybe(ListOf(TEXT)),
        "groups": ListOf(TEXT),
        "covariates": ListOf(COVARIATE),
        "covariate_means": Array(np.float64, "width"),
        "slopes": Array(np.float64, "width", "measures"),
        "unmixing": Maybe(Array(np.float64, "measures", "components")),
    },
    _check,
)


def write_extractor(extractor: Extractor) -> Plain:
    covariates = [COVARIATE.take(covariate) for covariate in extractor.covariates]
    return EXTRACTOR.take(extractor, grid=GRID.take(extractor.grid), covariates=covariates)


def read_extractor(record: Plain, path: str) -> Extractor:
    """Validate a record, and then build its extractor."""
    record = EXTRACTOR.validate(record, path)
    covariates = [Covariate(**covariate) for covariate in record["covariates"]]
    return Extractor(**record | {"grid": _read_grid(record["grid"]), "covariates": covariates})


def _read_grid(grid: Plain) -> Grid:
    return Grid(tuple(grid["shape"]), grid["origin"], grid["voxel_size"])
