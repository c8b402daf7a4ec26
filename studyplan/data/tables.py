"""A delimited text file as a header and rows of text."""

import csv
import gzip
import hashlib
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from studyplan.errors import DataError

GAPS = frozenset({"", "na", "n/a", "#n/a", "nan", "<na>"})
"""Cells that mean no value, in lower case."""

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SEPARATORS = "\t,;"


@dataclass(frozen=True)
class Table:
    name: str
    """The file as the plan names it."""
    sha256: str
    content: bytes
    encoding: str
    separator: str

    def error(self, line: int | None, message: str, remedy: str) -> DataError:
        return DataError(f"{self.name}{f':{line}' if line else ''}: {message}\n   remedy: {remedy}")

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        text = io.TextIOWrapper(io.BytesIO(self.content), self.encoding, newline="")
        reader = csv.reader(text, delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            yield from ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))
        except csv.Error as error:
            raise self.error(reader.line_num, f"this line cannot be read ({error})", "check its quotes") from None

    @property
    def header(self) -> list[str]:
        for _, cells in self._records():
            return [cell.strip() for cell in cells]
        raise self.error(None, "the file is empty", "give it a header and one row for each sample or feature")

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The line and the cells of each row below the header."""
        width = len(self.header)
        for line, cells in islice(self._records(), 1, None):
            if len(cells) != width:
                message = f"this row has {len(cells)} cells, but the header has {width}"
                raise self.error(line, message, "start the file with its header, and give each row the same columns")
            yield line, cells


def read_table(path: Path, name: str) -> Table:
    import chardet

    try:
        stored = path.read_bytes()
        content = gzip.decompress(stored) if stored.startswith(b"\x1f\x8b") else stored
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{name}: cannot be read ({error})\n   remedy: check the file, or copy it again") from None
    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise DataError(f"{name}: this is not a text table\n   remedy: save it as CSV or TSV")
    first = next(filter(str.strip, io.TextIOWrapper(io.BytesIO(content), encoding)), "")
    separator = max(_SEPARATORS, key=lambda each: "".join(first.split('"')[::2]).count(each))
    return Table(name, hashlib.sha256(stored).hexdigest(), content, encoding, separator)
