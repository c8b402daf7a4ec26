"""Every method's sentence can be put in the future tense. A new verb belongs in `methods/tense.py`."""

import re

import pytest
from pydantic import ValidationError

from studyplan.methods.registry import method_families, methods_in
from studyplan.methods.tense import future, in_future
from studyplan.plan.loader import annotation_parts

METHODS = [method for family in method_families() for method in methods_in(family).values()]
USERS_TEXT = "it was kept. If they were used: that had"


def variants(method, values):
    for name, field in method.model_fields.items():
        words = [part for part in annotation_parts(field.annotation) if isinstance(part, str)]
        for value in [*words, *values]:
            try:
                yield method.model_validate({method.tag: method.keyword(), field.alias or name: value})
            except ValidationError:
                continue


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.__name__)
def test_every_sentence_is_in_the_future_or_timeless(method):
    for text in {in_future(each) for each in variants(method, [3, 0.3, True, "site"])}:
        assert not re.search(r"\b(was|were|had|did|could)\b", text)
        for sentence in re.split(r"(?<=[.;]) (?!\d)", re.sub(r"\(.*?\)", "", text)):
            assert re.search(r"\bwill\b|^The null hypothesis is", sentence)


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.__name__)
def test_the_users_text_is_left_alone(method):
    for own, plain in zip(variants(method, [USERS_TEXT]), variants(method, ["XYZ"]), strict=True):
        assert in_future(own) == in_future(plain).replace("XYZ", USERS_TEXT)


@pytest.mark.parametrize(
    ("past", "expected"),
    [
        ("Features were kept if they had 10 reads.", "Features will be kept if they have 10 reads."),
        ("Features whose mean was low were not used.", "Features whose mean is low will not be used."),
        ("Features that share a gene were collapsed.", "Features that share a gene will be collapsed."),
        ("Unless they had been scaled, sizes were scaled.", "Unless they have been scaled, sizes will be scaled."),
        ("A filter kept half; it used units kept whole.", "A filter will keep half; it will use units kept whole."),
    ],
)
def test_dependent_clauses_take_the_present(past, expected):
    assert future(past) == expected
