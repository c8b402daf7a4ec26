"""A training set: a view of a shared matrix, so that hundreds of them cost little more than one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from studyplan.methods.context import Context
from studyplan.methods.options import Scale
from studyplan.numerics.arrays import Floats, Ints, Mask
from studyplan.numerics.moments import Moments, moments


@dataclass(frozen=True)
class Target:
    """The outcome of every row: class codes from 0, the reference, or else values. Held-out rows read 0."""

    values: Floats
    classes: int


@dataclass(frozen=True)
class TrainingSet:
    matrix: Floats
    """All samples by all features, each feature contiguous. Never written to."""
    weights: Floats
    """How often each row counts; 0 for a held-out one, and for a control, which `context` marks."""
    features: Mask
    scale: Scale
    context: Context
    target: Target | None = None
    """Absent for a step that does not declare that it reads the outcome."""
    rescaling: tuple[Floats, Floats] | None = None
    """A shift and a divisor for each feature, still to be applied to the matrix."""

    @property
    def outcome(self) -> Target:
        if self.target is None:
            raise TypeError("a method read the outcome without declaring `reads_outcome`")
        return self.target

    def values(self, rows: Ints, columns: Ints) -> Floats:
        """`rows` and `columns` rise. The result may be the matrix itself."""
        if self.rescaling is None and self.matrix.shape == (len(rows), len(columns)):
            return self.matrix
        values: Floats = self.matrix.T[np.ix_(columns, rows)].T
        if self.rescaling is not None:
            values -= self.rescaling[0][columns]
            values /= self.rescaling[1][columns]
        return values

    def scaled_matrix(self) -> Floats:
        return self.matrix if self.rescaling is None else (self.matrix - self.rescaling[0]) / self.rescaling[1]

    def with_matrix(self, matrix: Floats) -> "TrainingSet":
        return replace(self, matrix=np.asfortranarray(matrix), rescaling=None)


def sharing_a_matrix(trainings: Sequence[TrainingSet]) -> Iterator[list[TrainingSet]]:
    """The training sets in order, cut where the matrix changes."""
    return (list(run) for _, run in groupby(trainings, key=lambda training: id(training.matrix)))


def moments_of(trainings: Sequence[TrainingSet], *, by_class: bool = False) -> Iterator[Moments]:
    """For each training set, the moments of its features: one row, or one for each class."""
    for run in sharing_a_matrix(trainings):
        parts = run[0].outcome.classes if by_class else 1
        weights = [
            training.weights * (training.outcome.values == part if by_class else 1)
            for training in run
            for part in range(parts)
        ]
        summary = moments(run[0].matrix, np.stack(weights))
        for position, training in enumerate(run):
            own = summary[position * parts : (position + 1) * parts]
            if training.rescaling is not None:
                shift, divisor = training.rescaling
                own = Moments(own.count, (own.mean - shift) / divisor, own.squares / divisor**2)
            yield own
