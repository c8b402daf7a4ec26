"""An assay's decisions, in the study's log."""

from collections.abc import Iterable

from studyplan.data.assays import assay_terms
from studyplan.data.rewording import reworded
from studyplan.plan.decision import Decision


def named_decisions(assay: str | None, decisions: Iterable[Decision]) -> list[Decision]:
    if assay is None:
        return list(decisions)
    terms = assay_terms(assay)
    return [
        each.model_copy(update={"what": f"{assay}: {reworded(each.what, terms)}", "why": reworded(each.why, terms)})
        for each in decisions
    ]
