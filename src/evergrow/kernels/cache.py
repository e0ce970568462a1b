"""Compiled kernels on disk. A cache that is damaged, full or shared costs only a compilation."""

import hashlib
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(FunctionCache):  # type: ignore[misc]
    """One checked file for each kernel, set of argument types and processor.

    Numba's own cache numbers its files as they come, so two workers that compile at once may
    each be given the other's code. It also loads whatever a file holds.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(OSError):
            saved = self._path(signature, context.codegen()).read_bytes()
            checksum, data = saved[:_CHECKSUM_BYTES], saved[_CHECKSUM_BYTES:]
            if hashlib.sha256(data).digest() == checksum:
                types, code = pickle.loads(data)
                return self._impl.rebuild(context, code) if types == signature else None
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._impl.check_cachable(compiled):
            data = dumps((signature, self._impl.reduce(compiled)))
            with suppress(OSError):
                self._impl.locator.ensure_cache_path()
                path = self._path(signature, compiled.codegen)
                path.write_bytes(hashlib.sha256(data).digest() + data)

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = repr((numba.__version__, self._index_key(signature, codegen)))
        digest = hashlib.sha256(key.encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._impl.filename_base}.{digest}.nbc")
