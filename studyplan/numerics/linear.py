"""Least squares for all features at once, and which contrasts a design can estimate."""

from dataclasses import dataclass

import numpy as np

from studyplan.numerics.arrays import Floats, Mask, tiles

_NULL = 1e-9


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


def span(columns: Floats) -> Floats:
    """An orthonormal basis of the columns; aliased ones add nothing."""
    lengths = np.linalg.norm(columns, axis=0)
    left, singular, _ = np.linalg.svd(columns / np.where(lengths > 0, lengths, 1.0), full_matrices=False)
    basis: Floats = left[:, singular > _NULL * singular.max(initial=0.0)]
    return basis


def _invert(information: Floats, contrasts: Floats) -> tuple[Floats, Mask, Floats]:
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
    inverse, estimable, _ = _invert((terms.mT @ terms - shared.mT @ shared) / size, contrasts)
    return np.where(estimable, ((contrasts @ inverse) * contrasts).sum(axis=-1) / size, np.inf)


def fit_features(values: Floats, terms: Floats, nuisance: Floats, contrasts: Floats) -> LinearFit:
    """Regress each column of `values` on `terms` and `nuisance`, which holds an intercept, over its present rows."""
    design = np.hstack([terms, nuisance])
    basis = span(design)
    # Each contrast as weights on the basis: the least-norm solution is right wherever the contrast is estimable.
    lengths = np.linalg.norm(design, axis=0)
    lengths[lengths == 0] = 1.0
    padded = np.hstack([contrasts, np.zeros((len(contrasts), nuisance.shape[1]))]) / lengths
    wanted = padded @ np.linalg.pinv(basis.T @ (design / lengths))

    width = values.shape[1]
    effect, unscaled = np.empty((len(contrasts), width)), np.empty((len(contrasts), width))
    squares, rank, count = np.empty(width), np.empty(width), np.empty(width)
    for tile in tiles(width, len(values)):
        part = values[:, tile]
        present = ~np.isnan(part)
        count[tile] = present.sum(axis=0)
        # Shifting by one of its own values keeps digits, and leaves a constant feature exactly zero.
        shifted = part - part[present.argmax(axis=0), np.arange(part.shape[1])]
        gappy = np.flatnonzero(count[tile] < len(part))
        if gappy.size:
            shifted[~present] = 0.0
        coefficients = basis.T @ shifted
        unscaled[:, tile], rank[tile] = (wanted**2).sum(axis=1, keepdims=True), basis.shape[1]
        for some in tiles(len(gappy), basis.size):
            columns = gappy[some]
            patterns, pattern_of = np.unique(present[:, columns].T, axis=0, return_inverse=True)
            inverse, estimable, ranks = _invert((basis.T * patterns[:, None, :]) @ basis, wanted)
            coefficients[:, columns] = np.einsum("fij,jf->if", inverse[pattern_of], coefficients[:, columns])
            variances = np.where(estimable, ((wanted @ inverse) * wanted).sum(axis=-1), np.nan)
            unscaled[:, tile][:, columns], rank[tile][columns] = variances[pattern_of].T, ranks[pattern_of]
        residuals = shifted - basis @ coefficients
        if gappy.size:
            residuals[~present] = 0.0
        left = np.einsum("ij,ij->j", residuals, residuals)
        squares[tile] = np.where(left > 1e-24 * np.einsum("ij,ij->j", shifted, shifted), left, 0.0)
        effect[:, tile] = wanted @ coefficients

    unscaled[np.isinf(contrast_variances(terms, span(nuisance), contrasts))] = np.nan
    effect[np.isnan(unscaled)] = np.nan
    df = count - rank
    return LinearFit(effect, unscaled, np.divide(squares, df, out=np.full(width, np.nan), where=df > 0), df, count)
