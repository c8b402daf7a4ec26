"""Least squares for all features at once, and which contrasts a design can estimate."""

from dataclasses import dataclass

import numpy as np

from studyplan.numerics.arrays import Floats, Ints, Mask, indicators, recode, tiles

_NULL = 1e-9
_NEARLY_EXACT = 1e-5


@dataclass(frozen=True)
class LinearFit:
    """`effect` and `unscaled` (its variance over the residual variance) are contrasts by features.

    Both are NaN where a feature's gaps leave the contrast inestimable.
    """

    effect: Floats
    unscaled: Floats
    variance: Floats
    df: Floats
    count: Floats
    mean: Floats
    coefficients: Floats
    """On the basis of `Design.of`, by features."""


def span(columns: Floats) -> Floats:
    """An orthonormal basis of the columns; aliased ones add nothing."""
    lengths = np.linalg.norm(columns, axis=0)
    left, singular, _ = np.linalg.svd(columns / np.where(lengths > 0, lengths, 1.0), full_matrices=False)
    basis: Floats = left[:, singular > _NULL * singular.max(initial=0.0)]
    return basis


def invert(information: Floats, contrasts: Floats) -> tuple[Floats, Mask, Floats]:
    """Generalised inverses of stacked matrices with eigenvalues up to 1, what each can estimate, and their ranks."""
    values, vectors = np.linalg.eigh(information)
    real = values > _NULL
    inverse = (vectors * np.where(real, 1 / np.where(real, values, 1.0), 0.0)[..., None, :]) @ vectors.mT
    outside = ((contrasts @ vectors) ** 2 * ~real[..., None, :]).sum(axis=-1)
    return inverse, outside <= _NULL * (contrasts**2).sum(axis=-1), real.sum(axis=-1).astype(np.float64)


def contrast_variances(terms: Floats, nuisance: Floats, contrasts: Floats) -> Floats:
    """Unscaled variances of contrasts of `terms` (rows by terms, or a stack of such) beside an orthonormal `nuisance`.

    Infinite where a contrast cannot be estimated.
    """
    size = max(float((terms**2).sum(axis=-2).max(initial=0.0)), np.finfo(np.float64).tiny)
    shared = nuisance.T @ terms
    inverse, estimable, _ = invert((terms.mT @ terms - shared.mT @ shared) / size, contrasts)
    return np.where(estimable, ((contrasts @ inverse) * contrasts).sum(axis=-1) / size, np.inf)


@dataclass(frozen=True)
class Design:
    """A design as an orthonormal basis, so that no result depends on how its columns were coded."""

    basis: Floats
    contrasts: Floats
    """Weights on the basis, which mean something only where the contrast is `estimable`."""
    estimable: Mask

    @classmethod
    def of(cls, terms: Floats, nuisance: Floats, contrasts: Floats) -> "Design":
        columns = np.hstack([terms, nuisance])
        basis, lengths = span(columns), np.linalg.norm(columns, axis=0)
        lengths[lengths == 0] = 1.0
        padded = np.hstack([contrasts, np.zeros((len(contrasts), nuisance.shape[1]))]) / lengths
        # The least-norm solution is right wherever the contrast is estimable.
        weights = padded @ np.linalg.pinv(basis.T @ (columns / lengths))
        return cls(basis, weights, np.isfinite(contrast_variances(terms, span(nuisance), contrasts)))

    @property
    def df(self) -> int:
        return len(self.basis) - int(self.basis.shape[1])


@dataclass(frozen=True)
class Correlated:
    """Rows with the same code share one correlation."""

    codes: Ints
    correlation: float

    def whitened(self, values: Floats, present: Mask) -> Floats:
        """Makes the rows (the last axis) independent. Absent ones are zero, before and after."""
        codes, rho = recode(self.codes), self.correlation
        members = indicators(codes)
        sizes = np.maximum(present @ members, 1)
        share = (1 - np.sqrt((1 - rho) / (1 + (sizes - 1) * rho))) / sizes
        return np.asarray((values - present * (share * (values @ members))[..., codes]) / np.sqrt(1 - rho))


def fit_features(
    values: Floats,
    terms: Floats,
    nuisance: Floats,
    contrasts: Floats,
    weights: Floats | None = None,
    correlated: Correlated | None = None,
) -> LinearFit:
    """Regress each column of `values` on `terms` and `nuisance`, which holds an intercept, over its present rows.

    `weights` are positive precisions, one for each value.
    """
    design = Design.of(terms, nuisance, contrasts)
    basis, (rows, width) = design.basis, values.shape
    intercept = basis.sum(axis=0)
    coefficients, unscaled = np.empty((len(intercept), width)), np.empty((len(contrasts), width))
    squares, mean = np.empty(width), np.empty(width)
    df, count = np.full(width, float(design.df)), np.full(width, float(rows))
    hard = np.ones(width, dtype=bool)

    if weights is None and correlated is None:
        unscaled[:] = (design.contrasts**2).sum(axis=1, keepdims=True)
        for tile in tiles(width, 4 * rows):
            # Shifting by one of its own values keeps digits, and leaves a constant feature exactly zero.
            shifted = values[:, tile] - values[0, tile]
            found, total = basis.T @ shifted, np.vecdot(shifted.T, shifted.T)
            squares[tile] = total - np.einsum("ij,ij->j", found, found)
            coefficients[:, tile], mean[tile] = found, intercept @ found / rows
            hard[tile] = ~(squares[tile] >= _NEARLY_EXACT * total)

    shift, left = values[0].copy(), np.flatnonzero(hard)
    for some in tiles(len(left), basis.size):
        at = left[some]
        part = values[:, at].T
        present = ~np.isnan(part)
        shift[at], count[at] = part[np.arange(len(at)), present.argmax(axis=1)], present.sum(axis=1)
        part = np.where(present, part - shift[at, None], 0.0)
        mean[at] = part.sum(axis=1) / np.maximum(count[at], 1)
        precisions = None if weights is None else weights[:, at].T
        coefficients[:, at], unscaled[:, at], squares[at], rank = _general(
            part, present, design, precisions, correlated
        )
        df[at] = count[at] - rank

    unscaled[~design.estimable] = np.nan
    effect = np.where(np.isnan(unscaled), np.nan, design.contrasts @ coefficients)
    variance = np.divide(squares, df, out=np.full(width, np.nan), where=df > 0)
    coefficients += np.outer(intercept, shift)
    return LinearFit(effect, unscaled, variance, df, count, mean + shift, coefficients)


def _general(
    values: Floats, present: Mask, design: Design, weights: Floats | None, correlated: Correlated | None
) -> tuple[Floats, Floats, Floats, Floats]:
    """Coefficients, unscaled variances, residual squares and ranks, from features by rows that are zero in gaps."""

    def whitened(array: Floats, there: Mask) -> Floats:
        return correlated.whitened(array, there) if correlated else array

    basis, wanted = design.basis, design.contrasts
    roots, alike = present.astype(np.float64), np.arange(len(values))
    if weights is None:
        # Features with the same gaps share one inverse.
        packed = np.ascontiguousarray(np.packbits(present, axis=1))
        _, first, alike = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    else:
        roots, first = roots * np.sqrt(weights), alike
    columns = whitened(basis.T * roots[first, None, :], present[first, None, :])
    if present.all():
        inverse, ranks = np.linalg.inv(columns @ columns.mT), np.full(len(first), float(basis.shape[1]))
        estimable = np.ones((len(first), len(wanted)), dtype=bool)
    else:
        inverse, estimable, ranks = invert(columns @ columns.mT, wanted)

    scaled = whitened(roots * values, present)
    coefficients = np.einsum("fij,fj->fi", inverse[alike], (roots * whitened(scaled, present)) @ basis)
    residuals = scaled - whitened(roots * (coefficients @ basis.T), present)
    squares = np.vecdot(residuals, residuals)
    squares[squares <= 1e-24 * np.vecdot(scaled, scaled)] = 0.0
    unscaled = np.where(estimable, np.vecdot(wanted @ inverse, wanted), np.nan)
    return coefficients.T, unscaled[alike].T, squares, ranks[alike]
