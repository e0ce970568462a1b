"""The names, labels and categories of a later file, beside those that are already known."""

from collections.abc import Iterable
from functools import cached_property

from evergrow.errors import InputError
from evergrow.model.cells import shown
from evergrow.tables.reader import Reader

_USUAL = ["utf_8", "cp1252", "cp1250", "cp1251", "cp1253", "cp932", "cp949", "gb18030"]
_SAVED = [*_USUAL, "mac_roman", "cp850", "cp852", "cp866", "iso8859_2", "koi8_r", "big5"]
_SAVED += ["cp1254", "cp1255", "cp1256", "cp1257", "cp1258", "cp874", "euc_jp"]


class Spellings:
    """Known texts, which a file must not split in two by its encoding."""

    def __init__(self, known: Iterable[str], reader: Reader) -> None:
        self.known = dict.fromkeys(known)
        self._reader = reader

    def refuse_misreading(self, text: str) -> None:
        """A short file's encoding is a guess, and a wrong one shows as two texts of equal bytes."""
        if text.isascii() or text in self.known or not self.known or self._reader.options.encoding:
            return
        for encoding in _SAVED:
            known, other = self._by_bytes.get(text.encode(encoding, "namereplace"), (None, ""))
            if known and (encoding in _USUAL or other in _USUAL):
                raise InputError(
                    f"{self._reader.source.name}: {shown(text)} and the known {shown(known)} "
                    "are the same bytes in two encodings, so one file was misread; give its "
                    f"--encoding (perhaps {other} for this one), or mend it"
                )

    @cached_property
    def _by_bytes(self) -> dict[bytes, tuple[str, str]]:
        """Each with the most usual encoding that gives these bytes."""
        texts = [text for text in self.known if not text.isascii()]
        return {text.encode(e, "namereplace"): (text, e) for e in _SAVED[::-1] for text in texts}
