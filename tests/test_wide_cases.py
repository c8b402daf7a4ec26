import wide
from pydantic import BaseModel

import studyplan
from studyplan.methods.registry import method_families, methods_in


def classes_within(value):
    if isinstance(value, BaseModel):
        yield type(value)
        value = [each for _, each in value]
    if isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from classes_within(each)


def test_the_benchmark_at_scale_has_a_valid_case_for_every_method(tmp_path):
    cases = (case for case in wide.cases().values() if "format" not in case)
    named = {
        each for case in cases for each in classes_within(studyplan.load_plan(wide.plan_of(case, tmp_path, 40, 200)))
    }
    every = {each for family in method_families() for each in methods_in(family).values()}
    assert sorted(each.__name__ for each in every - named) == []
