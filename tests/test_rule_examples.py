"""The examples that the docs show for each rule."""

import pytest

from studyplan.rules.checker import ONLY_IN_RUN, all_rules
from studyplan.rules.evidence import RunEvidence


def findings_on(study, rule, example):
    for name, text in example.files.items():
        (study.folder / name).write_text(text, encoding="utf-8")
    study.files(example.sheet or None, example.matrix or None)
    if issubclass(rule.reads, RunEvidence):
        return [each.rule for each in study.record(example.plan).results.findings]
    return study.fired(example.plan)


@pytest.mark.parametrize("name", all_rules())
def test_the_bad_example_fires(study, name):
    rule = all_rules()[name]
    assert name in findings_on(study, rule, rule.bad)


@pytest.mark.parametrize("name", all_rules())
def test_the_good_example_is_quiet(study, name):
    rule = all_rules()[name]
    assert name not in findings_on(study, rule, rule.good)
    assert name not in [each.rule for each in study.check(rule.good.plan).not_checked if each.reason != ONLY_IN_RUN]
