"""Compiled log-likelihoods of the logistic, conditional logistic and Cox models.

Each takes a design (rows by terms) and its linear predictor, adds to `score` and to the lower triangle of
`information`, and returns the log-likelihood. Rows are sorted by stratum, and within it by falling time.
"""

import numpy as np

from studyplan.numerics.arrays import Floats, Ints, Mask
from studyplan.numerics.compiling import jit

compiled = jit(error_model="numpy")


@compiled
def logistic(design: Floats, linear: Floats, cases: Mask, score: Floats, information: Floats) -> float:
    total = 0.0
    for i in range(len(linear)):
        sign = 1.0 if cases[i] else -1.0
        fit = sign * linear[i]
        small = np.exp(-abs(fit))
        total += min(fit, 0.0) - np.log1p(small)
        miss, weight = (small if fit > 0 else 1.0) / (1 + small), small / (1 + small) ** 2
        for a in range(len(score)):
            score[a] += sign * miss * design[i, a]
            weighted = weight * design[i, a]
            for b in range(a + 1):
                information[a, b] += weighted * design[i, b]
    return total


@compiled
def conditional(design: Floats, linear: Floats, cases: Mask, strata: Ints, score: Floats, information: Floats) -> float:
    """Exact for any number of cases in a stratum.

    Entry m holds the log total weight of all ways to pick m of the rows so far, and the mean and covariance of the
    picked rows' sum. A new row mixes entry m with entry m - 1 plus itself.
    """
    total, start, width = 0.0, 0, len(score)
    most = cases.sum() + 1
    mass, mean, spread, gap = np.empty(most), np.empty((most, width)), np.empty((most, width, width)), np.empty(width)
    while start < len(linear):
        end, count = start, 0
        while end < len(linear) and strata[end] == strata[start]:
            count += cases[end]
            end += 1
        mass[: count + 1], mean[: count + 1], spread[: count + 1] = -np.inf, 0.0, 0.0
        mass[0] = 0.0
        for i in range(start, end):
            for m in range(min(count, i - start + 1), 0, -1):
                picked = mass[m - 1] + linear[i]
                mass[m] = np.logaddexp(mass[m], picked)
                share = np.exp(picked - mass[m])
                for a in range(width):
                    gap[a] = mean[m - 1, a] + design[i, a] - mean[m, a]
                    mean[m, a] += share * gap[a]
                    for b in range(a + 1):
                        mixed = spread[m - 1, a, b] - spread[m, a, b] + (1 - share) * gap[a] * gap[b]
                        spread[m, a, b] += share * mixed
            if cases[i]:
                total += linear[i]
                for a in range(width):
                    score[a] += design[i, a]
        total -= mass[count]
        for a in range(width):
            score[a] -= mean[count, a]
            for b in range(a + 1):
                information[a, b] += spread[count, a, b]
        start = end
    return total


@compiled
def cox(
    design: Floats, linear: Floats, events: Mask, strata: Ints, moments: Ints, score: Floats, information: Floats
) -> float:
    """Efron's partial likelihood. Rows share a code in `moments` if they share stratum and time.

    A first pass takes the mean of each risk set. A second gives each row its cumulative hazard, which spares the
    risk sets a matrix of their own.
    """
    rows, width = design.shape
    risk, hazard, relief = np.empty(rows), np.zeros(rows), np.zeros(rows)
    at_risk, dying, mean = np.zeros(width), np.zeros(width), np.empty(width)
    total, product, mass, start, top = 0.0, 1.0, 0.0, 0, linear.max()
    while start < rows:
        if start and strata[start] != strata[start - 1]:
            mass = 0.0
            at_risk[:] = 0.0
        end, deaths, dying_mass = start, 0, 0.0
        while end < rows and moments[end] == moments[start]:
            risk[end] = np.exp(linear[end] - top)
            mass += risk[end]
            for a in range(width):
                at_risk[a] += risk[end] * design[end, a]
            if events[end]:
                for a in range(width):
                    dying[a] = risk[end] * design[end, a] + (dying[a] if deaths else 0.0)
                deaths += 1
                dying_mass += risk[end]
                total += linear[end] - top
            end += 1
        for death in range(deaths):
            gone = death / deaths
            inverse = 1 / (mass - gone * dying_mass)
            hazard[end - 1] += inverse
            relief[end - 1] += gone * inverse
            product *= inverse
            if not 1e-100 < product < 1e100:  # one logarithm serves many events
                total, product = total + np.log(product), 1.0
            for a in range(width):
                mean[a] = (at_risk[a] - gone * dying[a]) * inverse
                for b in range(a + 1):
                    information[a, b] -= mean[a] * mean[b]
        start = end
    cumulative = spared = 0.0
    for i in range(rows - 1, -1, -1):
        if i == rows - 1 or moments[i] != moments[i + 1]:
            cumulative = hazard[i] + (cumulative if i < rows - 1 and strata[i] == strata[i + 1] else 0.0)
            spared = relief[i]
        expected = risk[i] * (cumulative - spared * events[i])
        for a in range(width):
            score[a] += (events[i] - expected) * design[i, a]
            for b in range(a + 1):
                information[a, b] += expected * design[i, a] * design[i, b]
    return float(total + np.log(product))
