"""The permutation test of a whole pipeline."""

import numpy as np
import pytest
from support import two_groups

from studyplan.numerics.splitting import permutations, swappable

MODEL = "model: {select: {method: welch, top: 5}, learner: {method: ridge, lambda: 1}}\n"
FOLDS = "validation: {folds: 4, repeats: 1, permutations: 19}\n"


def permuted(outcome, nested, batches=()):
    outcome = np.array(outcome)
    movers, first, pools = swappable(
        outcome, [np.arange(len(outcome)), *map(np.array, nested)], [*map(np.array, batches)]
    )
    sources = first[permutations(pools, 400, np.random.default_rng(0), within=True)][:, movers]
    return {"".join(map(str, each)) for each in outcome[sources]}


def test_a_unit_with_one_outcome_moves_whole():
    assert permuted([0, 0, 1, 0, 0], [[0, 0, 1, 2, 2]]) == {"00100", "11000", "00011"}


def test_subjects_swap_whole_within_their_matched_set():
    found = permuted([0, 0, 1, 1, 0, 1], [[0, 0, 1, 1, 2, 3], [0, 0, 0, 0, 1, 1]])
    assert found == {"001101", "001110", "110001", "110010"}


def test_one_unit_with_both_outcomes_does_not_hold_the_others_still():
    assert permuted([0, 1, 0, 1], [[0, 0, 1, 2]]) == {"0101", "1001", "0110", "1010"}


def test_outcomes_stay_in_their_batch():
    assert permuted([0, 1, 1, 1], [], [[0, 0, 1, 1]]) == {"0111", "1011"}


@pytest.mark.parametrize("validation", [FOLDS, "validation: {scheme: bootstrap, repeats: 12, permutations: 19}"])
def test_a_strong_signal_gets_the_smallest_p_value(study, validation):
    found = study.files(*two_groups(shift=2)).record(MODEL + validation).results.validation
    assert (found.permutation_p, found.permutations) == (1 / 20, 19)


def test_neither_a_leak_nor_the_workers_reach_the_p_value(study):
    study.files(*two_groups(features=300, shifted=0))
    leaky = MODEL.replace("top: 5", "top: 5, fit_on: all") + "waive: [{rule: selection-outside-cv, reason: A test}]\n"
    honest, mended = (study.record(plan + FOLDS, jobs).results.validation for plan, jobs in ((MODEL, 1), (leaky, 2)))
    assert mended.permutation_p == honest.permutation_p > 0.1


def test_what_batch_explains_is_not_significant(study):
    sheet, matrix = two_groups(60, shifted=0)
    second = (np.arange(60) % 2 == 1) ^ (np.arange(60) < 8)
    matrix.iloc[:10] += 3 * second
    study.files(sheet.assign(plate=second.astype(int)), matrix)
    plan = MODEL + "validation: {folds: 4, repeats: 1, permutations: 39}\n"
    assert study.record(plan).results.validation.permutation_p == 1 / 40
    found = study.record(plan + "batches: {columns: [plate]}").results.validation
    assert found.permutation_p > 0.1
    assert found.batch_only["accuracy"].estimate == pytest.approx(52 / 60)


def test_no_permutation_leaves_given_folds_without_cases_to_train_on(study):
    sheet, matrix = two_groups(20, 5)
    study.files(sheet.assign(group=np.where(np.arange(20) < 4, "case", "control"), half=np.arange(20) % 2), matrix)
    plan = "model: {learner: {method: ridge, lambda: [1, 2]}}\nvalidation: {fold_column: half, permutations: 9}"
    assert study.record(plan).results.validation.permutations == 9
