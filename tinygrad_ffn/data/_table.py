"""A table as columns of text, each of which can be read as numbers."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ._cells import NO_NUMBER, as_python, decimal_marks, is_number, is_word
from ._text import Notice

Array = NDArray[np.float64]

LARGEST = 1e100  # so that squares and sums stay finite


@dataclass
class Table:
    source: str
    header: Sequence[str] | None
    columns: Sequence[Sequence[str]]
    lines: Sequence[int]  # where each row begins in the file
    notice: Notice
    separator: str = ","

    @cached_property
    def names(self) -> list[str]:
        return [name or f"column {j}" for j, name in enumerate(self.header or [""] * len(self.columns), 1)]

    def shown(self, j: int) -> str:
        return f"column {self.header[j]!r}" if self.header and self.header[j] else self.names[j]

    def place(self, j: int, cell: str) -> str:
        """Where `cell` first stands in column j."""
        return f"{self.source}, line {self.lines[self.columns[j].index(cell)]}, {self.shown(j)}"

    def has_index(self) -> bool:
        """Whether the first column only numbers the rows, as pandas and R write it."""
        if self.header:
            return not self.header[0]
        cells = self.columns[0]
        counts = cells[0] in ("0", "1") and all(cell == str(i) for i, cell in enumerate(cells, int(cells[0])))
        return counts and len(cells) >= 10 and len(self.columns) > 2

    def numbers(self, j: int) -> Array:
        """Column j as numbers, with NaN where one is missing."""
        if (numbers := self.plain_numbers(j)) is not None:
            return numbers
        cells = dict.fromkeys(self.columns[j])
        if word := next(filter(is_word, cells), None):
            raise ValueError(
                f"{self.place(j, word)}: {word!r} stands in a column of numbers. Correct it, or empty the cell"
            )
        decimal = self._decimal_mark(j)
        value = {cell: np.nan if cell in NO_NUMBER else float(as_python(cell, decimal)) for cell in cells}
        if huge := next((cell for cell in cells if abs(value[cell]) > LARGEST), None):
            raise ValueError(f"{self.place(j, huge)}: {huge} is beyond the limit of ±{LARGEST:g}. Use a larger unit")
        return np.array([value[cell] for cell in self.columns[j]])

    def plain_numbers(self, j: int) -> Array | None:
        """The quick way, for a column whose every cell is a number as Python writes it."""
        with contextlib.suppress(ValueError):
            numbers = np.fromiter(map(float, self.columns[j]), float)
            text = "".join(self.columns[j])  # float also takes inf, nan and 1_2
            if (abs(numbers) <= LARGEST).all() and "_" not in text and ("." not in text or "." in self._marks[j]):
                return numbers
        return None

    def _decimal_mark(self, j: int) -> str:
        """The mark that this column proves, or else the one that the other columns agree on."""
        if len(own := self._marks[j]) == 2:
            raise ValueError(
                f"{self.place(j, own[','])}: {own[',']!r} has a decimal comma, but {own['.']!r} in the same column "
                "has a decimal point. Use one of the two"
            )
        if len(marks := set(own) or set().union(*self._marks)) == 1:
            return marks.pop()
        if cell := next((cell for cell in self.columns[j] if "," in cell), None):
            raise ValueError(
                f"{self.place(j, cell)}: {cell!r} could be {as_python(cell, ',')} or {as_python(cell, '.')}. "
                "Save the file with decimal points and no thousands separators"
            )
        cell = next((cell for cell in self.columns[j] if "." in cell and is_number(cell)), None)
        if cell and (marks or self.separator == ";"):  # semicolons often go with points between thousands
            self.notice(
                f"{self.place(j, cell)}: {cell!r} was read with a decimal point, not as {as_python(cell, ',')}."
            )
        return "."

    @cached_property
    def _marks(self) -> list[dict[str, str]]:
        return [decimal_marks(column) for column in self.columns]
