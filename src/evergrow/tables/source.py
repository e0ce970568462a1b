"""A file's bytes and text, as often as they are wanted: plain, compressed or from a pipe."""

import bz2
import codecs
import glob
import gzip
import io
import lzma
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from itertools import islice
from os import PathLike, fspath
from pathlib import Path
from typing import IO, Any

from chardetng_py import detect

from evergrow.errors import InputError, LimitError
from evergrow.tables.options import MAX_LINE

Location = str | PathLike[str]

_HEAD_BYTES = 1 << 18
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CODECS = {"Shift_JIS": "cp932", "EUC-KR": "cp949"}  # what browsers mean by these names
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


def expand(patterns: Location | Iterable[Location]) -> list[str]:
    """The files that some patterns name, `part2` before `part10`.

    A name that exists is never taken for a pattern, so `d[1].csv` opens.
    """
    paths = []
    for location in [patterns] if isinstance(patterns, str | PathLike) else patterns:
        pattern = fspath(location)
        if not re.search(r"[*?[]", pattern) or Path(pattern).exists():
            paths.append(pattern)
        elif matches := glob.glob(pattern, recursive=True):  # noqa: PTH207 (may be absolute)
            paths += sorted(
                matches, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path)
            )
        else:
            raise InputError(f"no file matches {pattern!r}")
    return paths


class Source:
    """One input. A pipe is copied to a temporary file, which lives as long as `cleanup`."""

    def __init__(self, location: str, encoding: str | None, cleanup: ExitStack) -> None:
        self.name = location if location.isprintable() else repr(location)
        self.path = Path(location)
        self.progress = 0.0
        self._encoding = encoding
        self._cleanup = cleanup
        with self._explained():
            if location == "-":
                self.name = "standard input"
                self.path = self._spool(sys.stdin.buffer)
            elif not self.path.is_file():
                with self.path.open("rb") as pipe:
                    self.path = self._spool(pipe)
        with self._bytes() as (stream, _):
            # Ending on a whole line keeps the last character whole.
            self.head: bytes = stream.read(_HEAD_BYTES) + stream.readline(_HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        marked = next((name for mark, name in _MARKS.items() if self.head.startswith(mark)), None)
        name = self._encoding or marked or detect(self.head, allow_utf8=True)
        try:
            start = self.head.decode(name := _CODECS.get(name, name), "replace")
        except LookupError:
            raise InputError(f"--encoding {name!r} is not a known encoding") from None
        if "\0" in start:
            raise InputError(
                f"{self.name} is not a table: it has NUL bytes; if it is text, give its --encoding"
            )
        return name

    def plain_path(self) -> Path:
        """The uncompressed file, for libraries that open it themselves."""
        with self._bytes() as (stream, raw):
            return self.path if stream is raw else self._spool(stream)

    def chunks(self, size: int = 1 << 16, skip: int = 0) -> Iterator[str]:
        """The text after `skip` lines, in pieces of whole lines that each end in a line feed."""
        size_on_disk = max(self.path.stat().st_size, 1)
        with self._bytes() as (stream, raw):
            try:
                text = io.TextIOWrapper(stream, self.encoding)
                deque(islice(iter(partial(text.readline, MAX_LINE), ""), skip), maxlen=0)
                chunk = text.read(size).removeprefix("\ufeff")
                while chunk:
                    chunk += text.readline(MAX_LINE + 1)
                    if len(chunk) - chunk.rfind("\n", 0, -1) > MAX_LINE:
                        raise LimitError(f"{self.name} has a line of over {MAX_LINE:,} characters")
                    self.progress = raw.tell() / size_on_disk
                    yield chunk if chunk.endswith("\n") else chunk + "\n"
                    chunk = text.read(size)
            except UnicodeError:
                raise InputError(
                    f"{self.name}, line {self._undecodable_line()}: not {self.encoding} text; "
                    "give the encoding, such as --encoding cp1252 or mac_roman"
                ) from None

    def lines(self, skip: int = 0) -> Iterator[str]:
        for chunk in self.chunks(skip=skip):
            yield from chunk[:-1].split("\n")

    def _undecodable_line(self) -> int:
        with self._bytes() as (data, _), io.TextIOWrapper(data, self.encoding, "replace") as text:
            return next((number for number, line in enumerate(text, 1) if "\ufffd" in line), 1)

    @contextmanager
    def _bytes(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The uncompressed stream, and the file under it."""
        with self._explained(), self.path.open("rb") as raw, ExitStack() as stack:
            start = raw.peek(8)
            stream: IO[bytes] = raw
            for magic, decompress in _COMPRESSIONS.items():
                if re.match(magic, start):
                    stream = stack.enter_context(decompress(raw))
            if start.startswith(b"PK\3\4"):
                archive = stack.enter_context(zipfile.ZipFile(raw))
                files = [n for n in archive.namelist() if not re.search("/$|^__MACOSX/", n)]
                raw.seek(0)
                if len(files) == 1:  # workbooks are archives too, of many files
                    stream = stack.enter_context(archive.open(files[0]))
            yield stream, raw

    def _spool(self, stream: IO[bytes]) -> Path:
        folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="evergrow-"))
        path = Path(folder, "input")
        with path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        return path

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
            raise InputError(f"cannot read {self.name}: {cause}") from None
