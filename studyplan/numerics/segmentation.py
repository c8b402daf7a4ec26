"""Circular binary segmentation (Olshen et al. 2004)."""

from math import erfc, sqrt

import numpy as np

from studyplan.numerics.arrays import Floats, Ints
from studyplan.numerics.compiling import jit

_NARROWEST = 2
_CERTAIN, _WIDE = 7.0, 25
_STRAYS = 3


@jit()
def _best_arc(values: Floats, floor: float) -> tuple[float, int, int]:
    """The arc of centred values that differs most from the rest, by its sum of squares, if that is above `floor`.

    Blocks of partial sums bound what any arc between two of them can reach, so most pairs are never looked into.
    """
    count = len(values)
    sums = np.zeros(count + 1)
    sums[1:] = np.cumsum(values)
    width = max(int(count ** (1 / 3)), 4)
    blocks = count // width + 1
    lows, highs = np.empty(blocks), np.empty(blocks)
    for block in range(blocks):
        own = sums[block * width : (block + 1) * width]
        lows[block], highs[block] = own.min(), own.max()
    best, start, stop = floor, 0, 0
    for first in range(blocks):
        for last in range(first, blocks):
            shortest = max((last - first - 1) * width, _NARROWEST)
            longest = min((last - first + 1) * width, count - _NARROWEST)
            reach = max(highs[last] - lows[first], highs[first] - lows[last])
            if reach**2 * count <= best * min(shortest * (count - shortest), longest * (count - longest)):
                continue
            for i in range(first * width, min((first + 1) * width, count)):
                for j in range(max(last * width, i + _NARROWEST), min((last + 1) * width, count + 1)):
                    size = j - i
                    if size <= count - _NARROWEST and (sums[j] - sums[i]) ** 2 * count > best * size * (count - size):
                        best, start, stop = (sums[j] - sums[i]) ** 2 * count / (size * (count - size)), i, j
    return best, start, stop


def _beyond_chance(values: Floats, observed: float, level: float, rng: np.random.Generator) -> bool:
    """By permutation. It stops once so many are as extreme that the rest could hardly change the answer."""
    draws, as_extreme = round(10 / level) - 1, 0
    for done in range(1, draws + 1):
        as_extreme += _best_arc(rng.permutation(values), observed * (1 - 1e-9))[2] > 0
        if as_extreme + 1 > level * (draws + 1) or as_extreme > _STRAYS + 3 * level * done:
            return False
    return True


def _differs(values: Floats, cut: int, level: float) -> bool:
    left, right = values[:cut], values[cut:]
    if min(len(left), len(right)) < _NARROWEST:
        return False
    within = (left.var() * len(left) + right.var() * len(right)) / (len(values) - 2)
    error = sqrt(within * (1 / len(left) + 1 / len(right)))
    return error == 0 or erfc(abs(left.mean() - right.mean()) / error / sqrt(2)) <= level


def _cuts(values: Floats, level: float, rng: np.random.Generator) -> list[int]:
    if len(values) < 2 * _NARROWEST or np.ptp(values) == 0:
        return []
    centred = (values - values.mean()) / values.std()
    between, start, stop = _best_arc(centred, 0.0)
    # The mean of a wide arc is close to normal, and so large a statistic needs no permutation.
    certain = between * (len(values) - 2) >= _CERTAIN**2 * (len(values) - between)
    if not (certain and _WIDE <= stop - start <= len(values) - _WIDE) and not _beyond_chance(
        centred, between, level, rng
    ):
        return []
    if start == 0 or stop == len(values):
        return [start or stop]
    # An arc may end just short of the edge by chance, so each of its ends must stand alone.
    ends = [(start, _differs(values[:stop], start, level)), (stop, _differs(values[start:], stop - start, level))]
    return [end for end, stands in ends if stands]


def segment_starts(values: Floats, level: float, rng: np.random.Generator) -> Ints:
    """Of one chromosome of one sample, without gaps."""
    starts, waiting = [], [(0, len(values))]
    while waiting:
        start, stop = waiting.pop()
        if cuts := [start + cut for cut in _cuts(values[start:stop], level, rng)]:
            waiting += zip([start, *cuts], [*cuts, stop], strict=True)
        else:
            starts.append(start)
    return np.sort(starts)
