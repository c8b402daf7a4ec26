"""`qc-drift` against simulated truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from studyplan.methods.batch.qc_drift import QcDrift
from studyplan.methods.context import Context
from studyplan.methods.training import TrainingSet

ORDER = np.tile(np.arange(61.0), 2)
BATCH = np.repeat([0, 1], 61)
QC = ORDER % 5 == 0
STEP = QcDrift(method="qc-drift")


def run(values, qc=QC, scale="log", order=ORDER):
    context = Context(qc, np.zeros(len(qc), bool), {"day": BATCH.astype(str)}, order)
    data = TrainingSet(np.asfortranarray(values), ~qc * 1.0, np.ones(values.shape[1], bool), scale, context)
    fit = STEP.fit(data)
    return fit.onto(data).matrix, " ".join(what for what, _ in fit.notes(data))


def simulated(drift=1.0):
    rng = np.random.default_rng(0)
    truth = 10 + rng.normal(0, 0.05, (122, 300)) + rng.normal(0, 1, (122, 300)) * ~QC[:, None]
    level, slope, wave = rng.normal(0, 0.5 * drift, (3, 2, 300))[:, BATCH]
    return truth + level + slope * ORDER[:, None] / 60 + wave * np.sin(ORDER[:, None] / 10), truth


def test_curved_drift_and_batch_levels_go():
    values, truth = simulated()
    assert (values - truth)[~QC].std(axis=0).mean() > 0.4
    assert (run(values)[0] - truth)[~QC].std(axis=0).mean() < 0.05


def test_without_drift_little_noise_is_added():
    values, truth = simulated(0.0)
    assert (run(values)[0] - truth)[~QC].std(axis=0).mean() < 0.015


def test_a_straight_drift_goes_exactly_despite_gaps():
    values = np.outer(ORDER + 100 * BATCH, [0.1, -0.2])
    values[[5, 20, 66], 0] = np.nan
    after = run(values)[0]
    assert_allclose(np.nanstd(after, axis=0), 0, atol=1e-6)
    assert_array_equal(np.isnan(after), np.isnan(values))


def test_the_curve_is_level_beyond_the_last_qc_value():
    values = ORDER[:, None] * 1.0
    values[QC & (ORDER > 40)] = np.nan
    after = run(values)[0][:, 0]
    assert after[59] - after[39] == pytest.approx(19, abs=1e-5)


def test_intensities_are_divided():
    values = simulated()[0]
    intensities = 2**values
    intensities[1, 0] = 0
    expected = 2 ** run(values)[0]
    expected[1, 0] = 0
    assert_allclose(run(intensities, scale="intensity")[0], expected)


def test_two_qc_samples_give_a_level_and_none_give_nothing():
    values, second = simulated()[0], BATCH == 1
    after, notes = run(values, QC & (~second | (ORDER < 6)))
    assert_allclose((after - values)[second].std(axis=0), 0, atol=1e-12)
    assert "only the level of 300 features" in notes
    after, notes = run(values, QC & ~second)
    assert_array_equal(after[second], values[second])
    assert "day 1 uncorrected" in notes
    assert_array_equal(run(values, QC & False)[0], values)


def test_a_feature_that_a_batch_of_qc_samples_lacks_stays_there():
    values = simulated()[0]
    values[QC & (BATCH == 1), 0], values[:, 1], values[:, 2] = np.nan, np.nan, 3.0
    after, notes = run(values)
    assert_array_equal(after[BATCH == 1, 0], values[BATCH == 1, 0])
    assert_array_equal(after[:, 1:3], values[:, 1:3])
    assert "left 2 features uncorrected" in notes


def test_a_sample_without_a_place_gets_its_batch_level():
    values = 5.0 * BATCH[:, None]
    after, notes = run(values, order=np.where(np.arange(122) == 1, np.nan, ORDER))
    assert_allclose(after, 2.5)
    assert "1 sample for the batch's level only" in notes
