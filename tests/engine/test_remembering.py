import pickle
import weakref
from dataclasses import replace

import numpy as np

from studyplan.methods.context import Context
from studyplan.methods.training import TrainingSet


def training_of(matrix, memory):
    rows, width = matrix.shape
    return TrainingSet(matrix, np.ones(rows), np.ones(width, dtype=bool), "log", Context.plain(rows), memory=memory)


def test_a_result_serves_sets_with_the_same_matrix_and_features_only():
    calls = []

    def total(matrix, columns):
        calls.append(1)
        return matrix[:, columns].sum()

    first = training_of(np.arange(6.0).reshape(2, 3), {})
    second = first.with_matrix(first.matrix + 1)
    for _ in range(2):
        assert (first.with_weights(np.array([1.0, 0.0])).remembered(total), second.remembered(total)) == (15, 21)
    assert len(calls) == 2
    assert first.with_features(np.array([True, False, False])).remembered(total) == 3
    assert replace(first, rescaling=(np.zeros(3), np.full(3, 3.0))).remembered(total) == 5


def test_no_matrix_is_held_and_nothing_travels_to_another_process():
    memory = {}
    training = training_of(np.ones((2, 3)), memory)
    assert training.of_matrix(np.sum) == 6
    assert not any(pickle.loads(pickle.dumps(training)).memory.values())
    held = weakref.ref(training.matrix)
    del training
    assert held() is None
    assert training_of(np.zeros((2, 3)), memory).of_matrix(np.sum) == 0
    assert len(memory) == 1


def test_gaps_count_in_the_features_that_are_left():
    training = training_of(np.array([[1.0, np.nan, 2.0], [2.0, 3.0, 5.0]]), {})
    complete = training.with_features(np.array([True, False, True]))
    assert training.has_gaps
    assert not complete.has_gaps
    assert replace(complete, rescaling=(np.array([0.0, 0.0, np.nan]), np.ones(3))).has_gaps
