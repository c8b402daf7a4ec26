"""Calls a test on arrays, as the engine would."""

import numpy as np

from studyplan.methods.registry import methods_in
from studyplan.methods.tests.base import Comparison


def made(name, **options):
    return methods_in("tests", "multiplicity")[name](method=name, **options)


def grouped(groups, pairs=((1, 0),), covariate=None, **units):
    levels = np.eye(max(groups) + 1)
    nuisance = np.column_stack([np.ones(len(groups)), *([] if covariate is None else [covariate])])
    contrasts = np.array([levels[level] - (0 if against is None else levels[against]) for level, against in pairs])
    return Comparison(levels[groups], nuisance, contrasts, **units)


def continuous(outcome, **units):
    return Comparison(outcome[:, None], np.ones((len(outcome), 1)), np.ones((1, 1)), grouped=False, **units)


def westfall_young(test, values, comparison, permutations=10_000):
    p_values = test.estimate(values, comparison).p_value
    return made("westfall-young", permutations=permutations).evidence(test, values, comparison, p_values)
