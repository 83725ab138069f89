"""The rows of a comparison. Each is a range of its lines: one line, or a fold of equal ones.

Rows are never numbered, so opening a fold costs nothing, however long the traces are.
"""

from collections.abc import Iterator

from attrs import evolve, frozen

from yksched.alignment import Kind
from ykui.playback.comparison import Comparison

_LINES_OF_CONTEXT = 2
_SMALLEST_FOLD = 2


@frozen
class Rows:
    comparison: Comparison
    all_open: bool = False
    exceptions: frozenset[int] = frozenset()  # The first lines of the folds for which `all_open` does not hold.

    def at(self, line: int) -> range:
        fold = self.fold_near(line)
        is_open = self.all_open != (fold.start in self.exceptions)
        return fold if line in fold and not is_open else range(line, line + 1)

    def fold_near(self, line: int) -> range:
        """The lines that can be folded in the stretch of this one. There may be none."""
        kind, lines = self.comparison.stretch_at(line)
        start = lines.start + _LINES_OF_CONTEXT if lines.start else 0
        stop = lines.stop - _LINES_OF_CONTEXT
        return range(start, stop) if kind is Kind.SAME and stop - start >= _SMALLEST_FOLD else range(0)

    def toggled(self, line: int) -> "Rows":
        fold = self.fold_near(line)
        return evolve(self, exceptions=self.exceptions ^ {fold.start}) if fold else self

    def downwards(self, line: int) -> Iterator[range]:
        """From the row of this line on."""
        while line < self.comparison.length:
            row = self.at(line)
            yield row
            line = row.stop

    def upwards(self, line: int) -> Iterator[range]:
        while line >= 0:
            row = self.at(line)
            yield row
            line = row.start - 1

    def moved(self, line: int, rows: int) -> int:
        """The first line of the row that is so many further down, or of the last row that there is."""
        length = self.comparison.length
        if abs(rows) >= length:
            return self.at(length - 1 if rows > 0 else 0).start
        walk = self.downwards(line) if rows > 0 else self.upwards(line)
        return [row.start for _, row in zip(range(abs(rows) + 1), walk, strict=False)][-1]
