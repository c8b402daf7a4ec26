"""The examples that the docs show for each rule."""

import pytest

from studyplan.rules.checker import ONLY_IN_RUN, all_rules


def findings_on(study, example):
    return study.files(example.sheet or None, example.matrix or None).fired(example.plan)


@pytest.mark.parametrize("name", all_rules())
def test_the_bad_example_fires(study, name):
    assert name in findings_on(study, all_rules()[name].bad)


@pytest.mark.parametrize("name", all_rules())
def test_the_good_example_is_quiet(study, name):
    good = all_rules()[name].good
    assert name not in findings_on(study, good)
    assert name not in [each.rule for each in study.check(good.plan).not_checked if each.reason != ONLY_IN_RUN]
