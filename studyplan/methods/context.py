"""What is known of samples besides their values and their outcome."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from studyplan.numerics.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Context:
    """One entry for each row of a matrix. A new sample brings its own, so a fitted step may read it."""

    qc: Mask
    blank: Mask
    batches: dict[str, NDArray[np.str_]] = field(default_factory=dict)
    """Each batch column's labels; empty text where the batch is unknown."""
    run_order: Floats | None = None
    out_of_range: NDArray[np.int8] | None = None
    """Rows by features: -1 for a gap that lies below the assay's range, 1 above it, and otherwise 0."""

    @classmethod
    def plain(cls, rows: int) -> "Context":
        return cls(np.zeros(rows, dtype=bool), np.zeros(rows, dtype=bool))

    def take(self, rows: Ints) -> "Context":
        return Context(
            self.qc[rows],
            self.blank[rows],
            {column: labels[rows] for column, labels in self.batches.items()},
            None if self.run_order is None else self.run_order[rows],
            None if self.out_of_range is None else self.out_of_range[rows],
        )
