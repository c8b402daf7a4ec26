"""The exported arrays predict what scikit-learn's own objects do, and closed forms hold."""

from dataclasses import replace

import numpy as np
import pytest
from learning import fit, learner, planted, predict, training_set
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import norm
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.neighbors import NearestCentroid
from sklearn.neural_network import MLPClassifier, MLPRegressor

KINDS = ["binary", "multiclass", "continuous"]


def watched(monkeypatch, *classes):
    """Collects the estimators that get trained."""
    trained = []
    for each in classes:

        def keeping(self, *arguments, fit=each.fit):
            trained.append(self)
            return fit(self, *arguments)

        monkeypatch.setattr(each, "fit", keeping)
    return trained


def standardised(new, values):
    return (new - values.mean(axis=0)) / values.std(axis=0, ddof=1)


def library_scores(estimator, inputs, target):
    if not target.classes:
        return estimator.predict(inputs) * target.values.std(ddof=1) + target.values.mean()
    return estimator.predict_proba(inputs)[:, 1 if target.classes == 2 else slice(None)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["gradient-boosting", "neural-network"])
def test_arrays_predict_like_the_estimator(name, kind, monkeypatch):
    trained = watched(monkeypatch, GradientBoostingClassifier, GradientBoostingRegressor, MLPClassifier, MLPRegressor)
    (values, _, target), new = planted(kind, 60, 9, 1), planted(kind, 30, 9, 2)[0]
    ours = predict(fit(learner(name), training_set(values, target)), new)[:, -1]
    inputs = standardised(new, values) / (3 if name == "neural-network" else 1)
    assert_allclose(ours, library_scores(trained[-1], inputs, target), atol=1e-6)


def test_a_network_on_many_features_reaches_the_optimum_of_the_full_problem():
    (values, _, target), new = planted("binary", 30, 100, 1), planted("binary", 30, 100, 2)[0]
    ours = predict(fit(learner("neural-network", hidden=1, decay=0.5), training_set(values, target)), new)[:, 0]
    full = MLPClassifier((1,), "tanh", solver="lbfgs", alpha=0.5, tol=1e-7, max_iter=5000, random_state=0)
    full.fit(standardised(values, values) / 10, target.values)
    assert_allclose(ours, full.predict_proba(standardised(new, values) / 10)[:, 1], atol=2e-3)


def test_dlda_is_bayes_rule_for_independent_normal_features():
    (values, _, target), new = planted("multiclass", 50, 6, 1), planted("multiclass", 30, 6, 2)[0]
    codes = target.values.astype(int)
    means = np.array([values[codes == code].mean(axis=0) for code in range(3)])
    sd = np.sqrt(((values - means[codes]) ** 2).sum(axis=0) / 47)
    expected = softmax(norm.logpdf(new[:, None], means, sd).sum(axis=2) + np.log(np.bincount(codes)), axis=1)
    scores = predict(fit(learner("dlda", confidence=[1, 0.25]), training_set(values, target)), new)
    assert_allclose(scores[:, 0], expected, atol=1e-6)
    assert_allclose(scores[:, 1], softmax(np.log(expected) / 4 + 0.75 * np.log(np.bincount(codes)), axis=1), atol=1e-6)


@pytest.mark.parametrize("shrinkage", [0.5, 2.0])
def test_centroids_shrink_like_those_of_scikit_learn(shrinkage):
    values, _, target = planted("binary", 50, 40, 1)
    theirs = NearestCentroid(shrink_threshold=shrinkage).fit(values, target.values)
    difference = theirs.centroids_[1] - theirs.centroids_[0]
    ours = fit(learner("shrunken-centroids", shrinkage=shrinkage), training_set(values, target))
    assert_allclose(ours.columns, np.flatnonzero(np.abs(difference) > 1e-12))
    assert_allclose(ours.weights()["separation"] * ours.scale, difference[ours.columns])


@pytest.mark.parametrize("name", ["cart", "gradient-boosting", "random-forest", "mars", "svm", "knn"])
def test_the_units_of_a_feature_do_not_matter(name):
    (values, _, target), new = planted("continuous", 60, 5, 1), planted("continuous", 30, 5, 2)[0]
    factors, shifts = np.array([1e-9, 1, 1e9, 1, 1]), np.array([0, 0, 0, 1e7, 0])
    training = training_set(values, target)
    moved = fit(learner(name), replace(training, matrix=np.asfortranarray(values * factors + shifts)))
    assert_allclose(predict(moved, new * factors + shifts), predict(fit(learner(name), training), new), atol=1e-3)
