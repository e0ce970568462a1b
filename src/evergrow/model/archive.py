"""The container of a model file: an npz archive of JSON metadata and arrays, with a checksum."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from evergrow.errors import ModelFileError
from evergrow.model.atomic import PathLike, atomic_write
from evergrow.model.format.description import require
from evergrow.model.readers import ANYONE, Readers

FORMAT = 2
METADATA = "evergrow"  # the first member, so that its name marks the start of the file
NAME_OFFSET = 30  # of the first member's name in a zip file
CHECKSUM_LENGTH = 8


def write_archive(
    path: PathLike,
    metadata: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
    readers: Readers = ANYONE,
) -> None:
    text = json.dumps({"format": FORMAT, **metadata}).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = bytes(CHECKSUM_LENGTH)
        for name, array in {METADATA: np.frombuffer(text, np.uint8), **arrays}.items():
            # A ZipInfo carries no time of day, so equal models give equal files.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)
    body = buffer.getbuffer()[:-CHECKSUM_LENGTH]
    with atomic_write(path, readers) as file:
        file.write(body)
        file.write(_checksum(body))


def begins_model(start: bytes) -> bool:
    return start.startswith(b"PK") and start.startswith(METADATA.encode(), NAME_OFFSET)


def read_archive(path: PathLike) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The metadata and arrays. Reading takes memory in proportion to the file's size."""
    with Path(path).open("rb", buffering=0) as file:
        if not begins_model(file.read(NAME_OFFSET + len(METADATA))):
            raise ModelFileError("this is not an evergrow model file")
        file.seek(0)
        data = file.read()
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            require(sum(member.file_size for member in members) <= len(data), "sizes are false")
            metadata = json.loads(_read_array(archive, members[0]).tobytes())
            _check_format(metadata["format"])
            body = memoryview(data)[:-CHECKSUM_LENGTH]
            require(data.endswith(_checksum(body)), "its checksum is wrong")
            arrays = {m.filename.removesuffix(".npy"): _read_array(archive, m) for m in members[1:]}
    except ModelFileError, MemoryError:
        raise
    except Exception as error:  # zipfile, NumPy and json have many ways to refuse bad bytes
        raise ModelFileError("the model is damaged: the file is cut short or corrupt") from error
    return metadata, arrays


def _check_format(version: object) -> None:
    if type(version) is int and version > FORMAT:
        raise ModelFileError(
            f"a newer evergrow wrote this model (format {version}; this one reads up to "
            f"{FORMAT}), so upgrade evergrow to open it"
        )
    require(type(version) is int and version >= 1, "its format is unknown")


def _checksum(body: memoryview) -> bytes:
    """Covers the zip headers too, which the members' own checksums do not."""
    return b"%08x" % zlib.crc32(body)


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    require(member.compress_type == zipfile.ZIP_STORED, "a member is compressed")
    stream = io.BytesIO(data := archive.read(member))
    require(npy.read_magic(stream) == (1, 0), "an array has an unknown header")
    shape, _, dtype = npy.read_array_header_1_0(stream)
    # NumPy would allocate whatever the header claims before it finds the data missing.
    size = math.prod(shape) * dtype.itemsize
    require(dtype.itemsize and size == len(data) - stream.tell(), "an array's size is false")
    stream.seek(0)
    array: NDArray[Any] = npy.read_array(stream, allow_pickle=False)
    return array
