"""The names, labels and categories of a later file, beside those that are already known."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from evergrow.errors import InputError
from evergrow.model.cells import look
from evergrow.tables.reader import Reader
from evergrow.tables.wording import quote

_USUAL = ["utf_8", "cp1252", "cp1250", "cp1251", "cp1253", "cp932", "cp949", "gb18030"]
_SAVED = [*_USUAL, "mac_roman", "cp850", "cp852", "cp866", "iso8859_2", "koi8_r", "big5"]
_SAVED += ["cp1254", "cp1255", "cp1256", "cp1257", "cp1258", "cp874", "euc_jp"]


class Spellings:
    """Known texts, which a file must not split in two by how it happens to be saved."""

    def __init__(self, known: Iterable[str], reader: Reader) -> None:
        self.known = dict.fromkeys(known)
        self._reader = reader

    def adopt(self, text: str) -> str:
        """The known text that differs only in spaces or how accents are composed, or this one."""
        if text in self.known:
            return text
        self.refuse_misreading(text := self._by_look.get(look(text), text))
        return text

    def refuse_misreading(self, text: str) -> None:
        """A short file's encoding is a guess, and a wrong one shows as two texts of equal bytes."""
        if text.isascii() or text in self.known or not self.known or self._reader.options.encoding:
            return
        for encoding, data in _encoded(text):
            for known, other in self._by_bytes.get(data, ()):
                if encoding in _USUAL or other in _USUAL:
                    raise InputError(
                        f"{self._reader.source.name}: {quote(text)} and the known {quote(known)} "
                        "are the same bytes in two encodings, so one file was misread; give its "
                        f"--encoding (perhaps {other} for this one), or mend it"
                    )

    @cached_property
    def _by_look(self) -> dict[str, str]:
        return {look(text): text for text in self.known}

    @cached_property
    def _by_bytes(self) -> dict[bytes, list[tuple[str, str]]]:
        index: dict[bytes, list[tuple[str, str]]] = {}
        for text in self.known:
            for encoding, data in () if text.isascii() else _encoded(text):
                index.setdefault(data, []).append((text, encoding))
        return index


def _encoded(text: str) -> list[tuple[str, bytes]]:
    found = []
    for encoding in _SAVED:
        with suppress(UnicodeError):
            found.append((encoding, text.encode(encoding)))
    return found
