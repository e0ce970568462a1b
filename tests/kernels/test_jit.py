import errno
import importlib.util
import math
import sys
from pathlib import Path

import pytest
from numba.core import caching, codegen, config

from evergrow.kernels.jit import source_digest

HEADER = "from evergrow.kernels.jit import kernel\n"
CALLEE = HEADER + "@kernel\ndef inner():\n    return {}\n"
CALLER = (
    HEADER
    + "from evergrow.kernels.callee import inner\n@kernel\ndef outer():\n    return inner()\n"
)


def import_kernels(folder, name, monkeypatch, source=None):
    """Import a module as a new process would, as though it were in the kernels package."""
    (folder / "jit.py").touch()
    monkeypatch.setattr(config, "CACHE_DIR", "")
    if source is not None:
        (folder / f"{name}.py").write_text(source)
    source_digest.cache_clear()
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    spec = importlib.util.spec_from_file_location(f"evergrow.kernels.{name}", folder / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, spec.name, module)
    spec.loader.exec_module(module)
    return module


def test_a_caller_is_cached_until_its_callee_is_edited(tmp_path, monkeypatch):
    import_kernels(tmp_path, "callee", monkeypatch, CALLEE.format(1))
    assert import_kernels(tmp_path, "caller", monkeypatch, CALLER).outer() == 1
    again = import_kernels(tmp_path, "caller", monkeypatch).outer
    assert (again(), again.stats.cache_hits.total()) == (1, 1)
    import_kernels(tmp_path, "callee", monkeypatch, CALLEE.format(2))
    assert import_kernels(tmp_path, "caller", monkeypatch).outer() == 2


def test_kernels_compile_where_no_cache_can_be_written(tmp_path, monkeypatch):
    def read_only(locator):
        raise PermissionError

    # Permissions alone would not stop a test run by root.
    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", read_only)
    inner = import_kernels(tmp_path, "callee", monkeypatch, CALLEE.format(3)).inner
    assert (inner(), inner.stats.cache_path) == (3, None)


def test_fast_arithmetic_still_sees_missing_cells(tmp_path, monkeypatch):
    source = HEADER + "@kernel\ndef missing(x):\n    return x != x\n"
    missing = import_kernels(tmp_path, "cells", monkeypatch, source).missing
    assert (missing(math.nan), missing(1.0)) == (True, False)


def cached_answer(folder, monkeypatch):
    """What a new process gets from the kernel, and whether it came from the cache."""
    inner = import_kernels(folder, "callee", monkeypatch, CALLEE.format(4)).inner
    return inner(), bool(inner.stats.cache_hits.total())


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:-999] + bytes(999)]
)
def test_a_damaged_cache_is_compiled_again_and_mended(tmp_path, monkeypatch, damage):
    cached_answer(tmp_path, monkeypatch)
    (path,) = tmp_path.rglob("*.nb?")
    path.write_bytes(damage(path.read_bytes()))
    assert cached_answer(tmp_path, monkeypatch) == (4, False)
    assert cached_answer(tmp_path, monkeypatch) == (4, True)


def test_kernels_run_where_the_cache_has_no_room(tmp_path, monkeypatch):
    def full(path, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert [cached_answer(tmp_path, monkeypatch) for _ in range(2)] == [(4, False)] * 2


def test_processors_that_compile_at_once_keep_their_own_files(tmp_path, monkeypatch):
    def compile_alone(processor):
        monkeypatch.setattr(codegen.JITCPUCodegen, "magic_tuple", lambda _: processor)
        assert cached_answer(tmp_path, monkeypatch) == (4, False)
        (path,) = tmp_path.rglob("*.nb?")
        path.unlink()
        return path

    assert compile_alone("with AVX-512") != compile_alone("without")
