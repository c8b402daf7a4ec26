"""The variables of an unpenalised model are counted in every assay."""

import pytest
from assay_support import model, plan, two_assays, write


@pytest.mark.parametrize(("integration", "variables"), [("early", 3 + 5), ("late", 5)])
def test_each_assay_brings_its_own_variables(study, integration, variables):
    own = model(integration, learner="regression", select={"method": "welch", "top": 5})
    review = write(study, *two_assays()).check(plan({"filters": [{"method": "variance", "top": 3}]}, **own))
    assert [each.evidence["variables"] for each in review.findings if each.rule == "too-few-events"] == [variables]
