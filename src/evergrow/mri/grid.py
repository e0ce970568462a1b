"""The common grid, and smoothing and resampling onto it."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import nibabel
import numpy as np
from nibabel.affines import apply_affine, voxel_sizes
from scipy.ndimage import gaussian_filter1d

from evergrow.arrays import Floats, Ints, Singles
from evergrow.errors import InputError, LimitError
from evergrow.mri.images import Image

FINEST_DEFAULT = 2.0  # mm; smoothed maps hold nothing that a finer grid would show
MAX_GRID_VOXELS = 20_000_000
FWHM_PER_SIGMA = math.sqrt(8 * math.log(2))

_BAND = 16


@dataclass(frozen=True, eq=False)
class Grid:
    """Cubic voxels along the axes of the maps' space. `origin` is the first one's centre in mm.

    Voxels are numbered as NIfTI stores them, with x changing fastest.
    """

    shape: tuple[int, ...]
    origin: Floats
    voxel_size: float

    @classmethod
    def covering(cls, images: Sequence[Image], voxel_size: float | None = None) -> Self:
        """The box that most of the images have, so that one stray image does not set it."""
        boxes = Counter(_box(image) for image in images)
        *corners, own_size = max(boxes, key=lambda box: (boxes[box], box))
        low, high = np.reshape(corners, (2, 3))
        voxel_size = float(voxel_size or max(own_size, FINEST_DEFAULT))
        shape = tuple(int(steps + 1e-3) + 1 for steps in (high - low) / voxel_size)
        if math.prod(shape) > MAX_GRID_VOXELS:
            raise LimitError(
                f"a grid of {voxel_size:g} mm over these maps has {math.prod(shape):,} voxels and "
                f"the limit is {MAX_GRID_VOXELS:,}; choose a larger voxel size"
            )
        if min(shape) < 2:
            raise InputError(f"these maps are less than two voxels of {voxel_size:g} mm across")
        return cls(shape, low, voxel_size)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def affine(self) -> Floats:
        affine = np.diag([self.voxel_size] * 3 + [1.0])
        affine[:3, 3] = self.origin
        return affine

    def coarser(self, voxel_size: float) -> Grid:
        """The same box with voxels of at least this size."""
        ratio = min(self.voxel_size / voxel_size, 1)
        shape = tuple(int((size - 1) * ratio) + 1 for size in self.shape)
        return Grid(shape, self.origin, max(voxel_size, self.voxel_size))

    def positions(self, voxels: Ints) -> Floats:
        """The centres of numbered voxels in mm, shape (voxels, 3)."""
        indices = np.unravel_index(voxels, self.shape, order="F")
        return self.origin + self.voxel_size * np.column_stack(indices)

    def image(self, voxels: Ints, values: Any) -> Any:
        """A NIfTI image with `values` at the numbered voxels and 0 elsewhere."""
        flat = np.zeros(self.size, np.float32)
        flat[voxels] = values
        image = nibabel.Nifti1Image(flat.reshape(self.shape, order="F"), self.affine)
        image.header.set_xyzt_units("mm")
        return image

    def sample(self, values: Singles, affine: Floats, fwhm: float) -> Singles:
        """Smooth a map by `fwhm` mm, then interpolate it linearly at this grid's voxels."""
        to_map = np.linalg.solve(affine, self.affine)
        axes = np.abs(to_map[:3, :3]).argmax(axis=0)  # the map's axis for each of the grid's
        steps = to_map[axes, range(3)]
        if len(set(axes)) < 3 or np.abs(to_map[:3, :3]).sum() - np.abs(steps).sum() > 1e-5:
            return self._sample_oblique(values, affine, fwhm)

        # Along parallel axes both steps are one small matrix an axis, which BLAS applies several
        # times faster than a filter runs.
        sigmas = fwhm / FWHM_PER_SIGMA / voxel_sizes(affine)
        sampled = values.transpose(axes).T  # z, y, x: the order in which NIfTI stores them
        for axis, step, size in zip(axes[::-1], steps[::-1], self.shape[::-1], strict=True):
            bands = _bands(len(sampled), sigmas[axis], to_map[axis, 3], step, size)
            # Each product turns the first axis into the last, so nothing needs copying.
            lines = sampled.reshape(len(sampled), -1).T
            sampled = np.empty((*sampled.shape[1:], size), np.float32)
            for inputs, outputs, weights in bands:
                np.matmul(lines[:, inputs], weights, out=sampled.reshape(-1, size)[:, outputs])
        return sampled.T

    def labels(self, values: Singles, affine: Floats) -> Singles:
        """The nearest value of an atlas or a mask at each voxel, and 0 outside it."""
        places = apply_affine(np.linalg.inv(affine), self.positions(np.arange(self.size)))
        nearest = np.floor(places + 0.5).astype(np.int64)
        inside = ((nearest >= 0) & (nearest < values.shape)).all(axis=1)
        found = np.zeros(self.size, np.float32)
        found[inside] = values[tuple(nearest[inside].T)]
        return found

    def _sample_oblique(self, values: Singles, affine: Floats, fwhm: float) -> Singles:
        from nilearn.image import resample_img, smooth_img  # a second to import, seldom needed

        smooth = smooth_img(nibabel.Nifti1Image(values, affine), fwhm or None)
        try:
            sampled = resample_img(smooth, self.affine, self.shape, interpolation="linear")
        except ValueError:  # nilearn's answer to an image wholly outside the grid
            return np.zeros(self.shape, np.float32)
        return np.asarray(sampled.dataobj, np.float32)


def _box(image: Image) -> tuple[float, ...]:
    """The lowest and highest voxel centres in mm, and the smallest voxel edge."""
    corners = apply_affine(
        image.affine, list(itertools.product(*((0, n - 1) for n in image.shape)))
    )
    box = [*corners.min(axis=0), *corners.max(axis=0), voxel_sizes(image.affine).min()]
    return tuple(round(float(value), 4) for value in box)


@lru_cache(maxsize=32)
def _bands(
    length: int, sigma: float, start: float, step: float, size: int
) -> list[tuple[slice, slice, Singles]]:
    """The weights from one axis of a map to one of the grid, cut into blocks around their band."""
    places = start + step * np.arange(size)
    weights = np.maximum(1 - np.abs(np.arange(length)[:, None] - places), 0)
    if sigma:
        # The filter is symmetric, so smoothing the weights is smoothing the map.
        weights = gaussian_filter1d(weights, sigma, axis=0)
    bands = []
    for first in range(0, size, _BAND):
        outputs = slice(first, first + _BAND)
        used = np.flatnonzero(weights[:, outputs].any(axis=1))
        inputs = slice(used[0], used[-1] + 1) if len(used) else slice(0, 1)
        bands.append((inputs, outputs, weights[inputs, outputs].astype(np.float32)))
    return bands
