"""Findings as SARIF 2.1.0, which code-scanning services and editors read."""

from collections.abc import Sequence
from inspect import cleandoc
from pathlib import Path
from typing import Any
from urllib.parse import quote

from studyplan.engine.checking.review import Review
from studyplan.manual.pages import explain
from studyplan.rules.checker import all_rules
from studyplan.rules.finding import Finding

Json = dict[str, Any]


def sarif_log(reviews: Sequence[Review], failures: Sequence[str]) -> Json:
    """One run for all plans. Rules that were not checked, and plans that could not be used, are its notifications."""
    from importlib.metadata import version

    notifications: list[Json] = [{"level": "error", "message": {"text": each}} for each in failures]
    notifications += [
        {
            "level": "note",
            "message": {"text": f"Not checked, since {state.reason}."},
            "associatedRule": {"id": state.rule},
            "locations": [{"physicalLocation": _file(review)}],
        }
        for review in reviews
        for state in review.not_checked
    ]
    driver = {"name": "studyplan", "version": version("studyplan"), "rules": [_rule(name) for name in all_rules()]}
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": not failures, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": [_result(review, finding) for review in reviews for finding in review.findings],
    }
    return {"version": "2.1.0", "runs": [run]}


def _rule(name: str) -> Json:
    paragraphs = [" ".join(each.split()) for each in cleandoc(all_rules()[name].__doc__ or "").split("\n\n")]
    return {
        "id": name,
        "shortDescription": {"text": paragraphs[0]},
        "fullDescription": {"text": " ".join(paragraphs)},
        "help": {"text": explain(name), "markdown": explain(name)},
    }


def _file(review: Review) -> Json:
    path = Path(review.plan.source.name)
    return {"artifactLocation": {"uri": path.as_uri() if path.is_absolute() else quote(path.as_posix())}}


def _result(review: Review, finding: Finding) -> Json:
    region = {"startLine": finding.line, "startColumn": finding.column, "endColumn": finding.column + finding.length}
    return {
        "ruleId": finding.rule,
        "ruleIndex": list(all_rules()).index(finding.rule),
        "level": finding.severity,
        "message": {"text": f"{finding.message}. {finding.consequence} Remedy: {finding.remedy}"},
        "locations": [{"physicalLocation": {**_file(review), "region": region}}],
        "suppressions": [{"kind": "inSource", "justification": finding.waiver}] * finding.waived,
        "properties": {"evidence": finding.model_dump(mode="json")["evidence"]},
    }
