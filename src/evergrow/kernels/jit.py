"""The one decorator that compiles kernels."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast, overload

import numba
import numpy as np

from evergrow.kernels.cache import KernelCache

type Function = Callable[..., Any]

# Every fast-math flag but those that assume away NaN and infinity: NaN marks a missing cell.
FAST_MATH = {"arcp", "contract", "nsz", "reassoc"}


# Numba compiles a kernel anew for each constant that another kernel passes it, unless so wrapped.
as_variable = cast(Callable[[int], int], np.intp)


@cache
def source_digest(path: Path) -> str:
    """Digest of a kernel module and of the kernel modules that it imports."""
    source = path.read_bytes()
    digest = hashlib.sha256(source)
    for name in re.findall(rb"^from evergrow\.kernels\.(\w+) import", source, re.MULTILINE):
        digest.update(source_digest(path.with_name(f"{name.decode()}.py")).encode())
    return digest.hexdigest()[:12]


@overload
def kernel[F: Function](function: F, /) -> F: ...
@overload
def kernel[F: Function](
    *, inline: bool = False, inner: bool = False, reorder: bool = True
) -> Callable[[F], F]: ...
def kernel[F: Function](
    function: F | None = None, /, *, inline: bool = False, inner: bool = False, reorder: bool = True
) -> F | Callable[[F], F]:
    """Compile a function on first use and cache it on disk.

    `inline` merges a small helper into its callers. Only kernels may call an `inner` one: it gets
    no wrapper for Python, which is slow to compile for tuples of arrays. `reorder=False` keeps the
    arithmetic in the order written, for results that must not depend on a row's place in its batch.
    """

    def compile_lazily(function: F) -> F:
        # Cache files are named by qualname, and Numba does not notice an edited callee.
        function.__qualname__ += "_" + source_digest(Path(function.__code__.co_filename))
        compiled = numba.njit(
            nogil=True,
            error_model="numpy",
            fastmath=FAST_MATH if reorder else False,
            forceinline=inline,
            no_cfunc_wrapper=True,
            no_cpython_wrapper=inner,
        )(function)
        with suppress(RuntimeError):  # no writable cache folder
            compiled._cache = KernelCache(function)
        return cast(F, compiled)

    return compile_lazily if function is None else compile_lazily(function)


def without_dispatch[F: Function](compiled: F) -> F:
    """A kernel that keeps the argument types of its first call, and never looks at them again.

    Typing tuples of arrays is most of the cost of a call on one row. Nothing is checked, so the
    caller must make sure of each array's dtype, dimensions and C order.
    """
    entry = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:
            types = [numba.typeof(argument) for argument in arguments]
            # One compilation serves writable and read-only arrays.
            array = numba.types.Array
            types = [t.copy(readonly=False) if isinstance(t, array) else t for t in types]
            entry = cast(Any, compiled).compile(tuple(types))
        return entry(*arguments)

    return cast(F, call)
