"""Robust locally weighted linear regression (Cleveland 1979)."""

import numpy as np

from studyplan.numerics.arrays import Floats, Ints
from studyplan.numerics.compiling import jit

_SKIP = 0.01  # of the range: points nearer than this to a fitted one are interpolated


def lowess(x: Floats, y: Floats, span: float, robust_rounds: int = 3) -> Floats:
    """The smooth of `y` at each `x`, which rises. Each local line sees the share `span` of the points."""
    if len(x) < 2:
        return y.copy()
    anchors, neighbours = _anchors(x), min(max(int(span * len(x) + 1e-7), 2), len(x))
    trust = np.ones(len(x))
    for _ in range(robust_rounds + 1):
        smooth: Floats = np.interp(x, x[anchors], _local_lines(x, y, trust, anchors, neighbours))
        misses = np.abs(y - smooth)
        limit = 6 * np.median(misses)
        if limit <= 1e-7 * misses.mean():
            break
        trust = (1 - np.minimum(misses / limit, 1) ** 2) ** 2
    return smooth


@jit()
def _anchors(x: Floats) -> Ints:
    anchors = [0]
    while x[anchors[-1]] < x[-1]:
        here = x[anchors[-1]]
        furthest = np.searchsorted(x, here + _SKIP * (x[-1] - x[0]), "right") - 1
        anchors.append(int(max(furthest, np.searchsorted(x, here, "right"))))
    return np.array(anchors)


@jit(fastmath={"reassoc", "contract", "nsz", "arcp"}, error_model="numpy")
def _local_lines(x: Floats, y: Floats, trust: Floats, anchors: Ints, neighbours: int) -> Floats:
    fitted, first = y[anchors], 0
    for at, anchor in enumerate(anchors):
        centre = x[anchor]
        while first + neighbours < len(x) and centre - x[first] > x[first + neighbours] - centre:
            first += 1
        reach = max(centre - x[first], x[first + neighbours - 1] - centre)
        end = max(first + neighbours, int(np.searchsorted(x, centre, "right")))
        xs, ys, trusts, inverse = x[first:end], y[first:end], trust[first:end], 1 / reach if reach > 0 else 0.0
        total = sum_x = sum_y = sum_xx = sum_xy = 0.0
        for point in range(len(xs)):
            offset = xs[point] - centre
            weight = trusts[point] * (1 - abs(offset * inverse) ** 3) ** 3
            total += weight
            sum_x += weight * offset
            sum_y += weight * ys[point]
            sum_xx += weight * offset * offset
            sum_xy += weight * offset * ys[point]
        if total > 1e-12:
            mean_x, mean_y = sum_x / total, sum_y / total
            spread = sum_xx / total - mean_x**2
            has_slope = spread > (1e-3 * (x[-1] - x[0])) ** 2
            fitted[at] = mean_y - (mean_x * (sum_xy / total - mean_x * mean_y) / spread if has_slope else 0.0)
    return fitted
