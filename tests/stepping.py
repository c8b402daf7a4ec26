"""Runs steps on a bare matrix of samples by features."""

from dataclasses import replace

import numpy as np

from studyplan.methods.context import Context
from studyplan.methods.registry import methods_in
from studyplan.methods.training import TrainingSet


def step_of(options):
    options = {"method": options} if isinstance(options, str) else options
    return methods_in("filters", "preprocess")[options["method"]].model_validate(options)


def start(values, scale, **fields):
    values = np.asfortranarray(values, dtype=float)
    rows, width = values.shape
    return replace(TrainingSet(values, np.ones(rows), np.ones(width, dtype=bool), scale, Context.plain(rows)), **fields)


def prepared(values, scale, *steps):
    training = values if isinstance(values, TrainingSet) else start(values, scale)
    for step in map(step_of, steps):
        fit = step.fit(training)
        assert all(what.endswith(".") and why.endswith(".") for what, why in fit.notes(training))
        training = replace(fit.onto(training), scale=step.scale_after(training.scale))
    return training
