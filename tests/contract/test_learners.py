"""What every learner promises, for each outcome that it serves."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from studyplan.methods.context import Context
from studyplan.methods.registry import methods_in
from studyplan.methods.training import Target, TrainingSet

ROWS, FEATURES = 40, 70
HELD_OUT = np.arange(0, ROWS, 5)

pytestmark = pytest.mark.parametrize(
    ("learner", "kind"),
    [
        pytest.param(method.model_validate({"method": name}), kind, id=f"{name}-{kind}")
        for name, method in methods_in("learners").items()
        for kind in sorted(method.outcomes)
    ],
)


def training_for(kind, seed=1, held_out=HELD_OUT):
    rng = np.random.default_rng(seed)
    values = rng.normal(5, 2, (ROWS, FEATURES))
    signal = values[:, :3].sum(axis=1) - 15 + rng.normal(size=ROWS)
    target = Target((signal > 0).astype(float), 2) if kind == "binary" else Target(signal, 0)
    weights = np.where(np.isin(np.arange(ROWS), held_out), 0.0, 1.0)
    return TrainingSet(np.asfortranarray(values), weights, np.arange(FEATURES) != 1, "log", Context.plain(ROWS), target)


def fitted(learner, *trainings):
    return list(learner.fit_each(trainings, [learner.path(each)[40:41] for each in trainings]))


def scores(predictor, rows=slice(None), transform=lambda values: values):
    new = transform(np.random.default_rng(9).normal(5, 2, (12, FEATURES)))[rows]
    return predictor.apply(new[:, predictor.columns], Context.plain(len(new)))


def test_held_out_rows_and_labels_do_not_reach_the_fit(learner, kind):
    training, other = training_for(kind), training_for(kind, seed=2)
    held_out = training.weights == 0
    scrambled = replace(
        training,
        matrix=np.asfortranarray(np.where(held_out[:, None], 1e6 * other.matrix, training.matrix)),
        target=replace(training.target, values=np.where(held_out, other.target.values, training.target.values)),
    )
    assert_allclose(scores(*fitted(learner, scrambled)), scores(*fitted(learner, training)), atol=1e-6)


def test_a_sample_scores_the_same_alone_as_in_company(learner, kind):
    (predictor,) = fitted(learner, training_for(kind))
    assert np.ptp(scores(predictor)) > 0
    assert_allclose(scores(predictor, slice(3, 4)), scores(predictor)[3:4], atol=1e-12)


def test_fitting_twice_agrees(learner, kind):
    np.testing.assert_array_equal(*(scores(*fitted(learner, training_for(kind))) for _ in range(2)))


def test_a_list_of_training_sets_is_fitted_like_each_alone(learner, kind):
    first = training_for(kind)
    trainings = [first, replace(first, weights=np.roll(first.weights, 1)), training_for(kind, seed=3)]
    for training, predictor in zip(trainings, fitted(learner, *trainings), strict=True):
        assert_allclose(scores(predictor), scores(*fitted(learner, training)), atol=1e-6)


def test_a_dropped_feature_is_not_used(learner, kind):
    assert 1 not in fitted(learner, training_for(kind))[0].columns


def test_a_pending_rescaling_is_honoured(learner, kind):
    training = training_for(kind)
    pending = replace(training, rescaling=(np.full(FEATURES, 3.0), np.linspace(1, 4, FEATURES)))
    expected = scores(*fitted(learner, training.with_matrix(pending.scaled_matrix())))
    assert_allclose(scores(*fitted(learner, pending)), expected, atol=1e-6)


def test_without_features_it_predicts_the_training_mean(learner, kind):
    training = replace(training_for(kind), features=np.zeros(FEATURES, dtype=bool))
    mean = np.average(training.target.values, weights=training.weights)
    assert_allclose(scores(*fitted(learner, training)), mean, atol=1e-9)
