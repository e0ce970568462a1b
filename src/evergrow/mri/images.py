"""Reading NIfTI images, and refusing by name those that cannot be used."""

import math
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.arrayproxy import ArrayProxy
from nibabel.filebasedimages import ImageFileError
from nibabel.imageglobals import logger
from nibabel.openers import ImageOpener
from nibabel.spatialimages import HeaderDataError

from evergrow.arrays import Floats, Singles
from evergrow.errors import InputError, LimitError

MAX_VOXELS = 100_000_000  # a whole head at 0.5 mm has 70 million
VOXEL_SIZES = 0.01, 100  # mm
_MILLIMETRES = {1: 1000.0, 3: 0.001}  # in a metre and a micron, by their NIfTI codes

# Modulation takes single voxels above 1, but not the tissue as a whole.
MAX_TISSUE_MEAN = 2.5

_DAMAGE = (OSError, EOFError, ValueError, OverflowError, zlib.error, HeaderDataError)


@dataclass(frozen=True)
class Image:
    """A 3-D image whose header has been checked and whose voxels have not been read yet."""

    name: str
    shape: tuple[int, ...]
    affine: Floats
    source: Any

    def voxels(self) -> Singles:
        """The values, with 0 for NaN, which SPM writes outside the brain."""
        with _refusing_damage(self.name):
            values = _read_to_the_end(self.source).reshape(self.shape)
        if not np.isfinite(values).all():
            if np.isinf(values).any():
                raise InputError(f"{self.name} holds infinite values")
            values = np.nan_to_num(values)
        return values

    def grey_matter(self) -> Singles:
        """The values, provided that they can be amounts of grey matter."""
        values = self.voxels()
        low, high = values.min(), values.max()
        if high <= 0:
            raise InputError(f"{self.name} is empty: no voxel is above 0")
        if low < -1 or (
            high > MAX_TISSUE_MEAN and values[values > 0.1].mean(dtype=float) > MAX_TISSUE_MEAN
        ):
            raise InputError(
                f"{self.name} has values from {low:.4g} to {high:.4g}, but a grey-matter map has "
                "about 0 to 1; segment and normalise raw scans with SPM, CAT12 or FSL first"
            )
        return values


def open_image(source: Any, name: str = "the image") -> Image:
    """Check the header of a file or a nibabel image. `name` stands in for a missing file name."""
    if isinstance(source, str | os.PathLike):
        name, source = os.fspath(source), _load(Path(source))
    elif isinstance(source, nibabel.spatialimages.SpatialImage):
        name = source.get_filename() or name
    else:
        raise InputError(f"{name} is a {type(source).__name__}, not a path or a nibabel image")

    shape = tuple(int(size) for size in source.shape)
    sizes = " x ".join(map(str, shape))
    # Some tools write one volume with a fourth axis of length 1.
    if len(shape) < 3 or min(shape[:3]) < 2 or any(size != 1 for size in shape[3:]):
        kind = f"{len(shape)}-D" if len(shape) != 3 else "flat"
        raise InputError(f"{name} is a {kind} image ({sizes}); each file must hold one 3-D map")
    if math.prod(shape) > MAX_VOXELS:
        raise LimitError(f"{name} has {sizes} voxels; the limit is {MAX_VOXELS:,}")
    if source.get_data_dtype().kind not in "iuf":
        raise InputError(f"{name} holds colours or complex numbers, not one value a voxel")
    return Image(name, shape[:3], _position(source, name), source.dataobj)


def _load(path: Path) -> Any:
    with _refusing_damage(str(path)):
        if not path.is_file():
            raise InputError(f"{path} is {'not a file' if path.exists() else 'missing'}")
        # nibabel logs its remarks on a header without saying which file they are about.
        was_disabled, logger.disabled = logger.disabled, True
        try:
            image = nibabel.load(path)
        except ImageFileError:
            image = None
        finally:
            logger.disabled = was_disabled
    if not isinstance(image, nibabel.Nifti1Pair):
        raise InputError(f"{path} is damaged or not a NIfTI image")
    return image


def _position(image: Any, name: str) -> Floats:
    header, affine = image.header, image.affine
    # Without either code nibabel guesses a position, and left and right may be swapped.
    guessed = isinstance(image, nibabel.Nifti1Pair) and not (
        header["sform_code"] or header["qform_code"]
    )
    if guessed or affine is None or not np.isfinite(affine).all():
        raise InputError(f"{name} does not say where it lies in space (no valid sform or qform)")
    unit = int(header["xyzt_units"]) & 7 if isinstance(image, nibabel.Nifti1Pair) else 0
    affine = np.diag([_MILLIMETRES.get(unit, 1.0)] * 3 + [1.0]) @ affine
    sizes, (least, most) = np.linalg.svd(affine[:3, :3], compute_uv=False), VOXEL_SIZES
    if odd := [size for size in sizes if not least <= size <= most]:
        raise InputError(
            f"{name} has voxels of {odd[0]:.3g} mm; its header is damaged or names the wrong unit"
        )
    return np.asarray(affine, np.float64)


def _read_to_the_end(source: Any) -> Singles:
    if not (isinstance(source, ArrayProxy) and isinstance(source.file_like, str)):
        return np.asarray(source, np.float32)
    layout = (source.shape, source.dtype, source.offset, source.slope, source.inter)
    with ImageOpener(source.file_like) as file:
        values = np.asarray(ArrayProxy(file, layout, mmap=False, order=source.order), np.float32)
        # nibabel stops at the last voxel, and gzip tests its checksum only at the end.
        while file.read(1 << 20):
            pass
    return values


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{name} is damaged or cannot be read: {cause}") from error
