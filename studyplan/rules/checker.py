"""Finds the rules, gives each its kind of evidence, and applies the waivers."""

from collections.abc import Sequence
from functools import cache
from typing import Any, get_args

from studyplan.methods.registry import classes_in
from studyplan.plan.model import Plan
from studyplan.rules.evidence import Evidence, NotAssessableError
from studyplan.rules.finding import Finding, RuleState, Severity
from studyplan.rules.rule import Flag, Rule
from studyplan.rules.waivers import Verdicts
from studyplan.wording import offer


@cache
def all_rules() -> dict[str, Rule[Any]]:
    found = (each for each in classes_in("studyplan.rules") if issubclass(each, Rule) and hasattr(each, "name"))
    return {rule.name: rule() for rule in sorted(found, key=lambda rule: rule.name)}


def judge(plan: Plan, evidence: Sequence[Evidence]) -> tuple[list[Finding], list[RuleState]]:
    """The findings, gravest first, and the state of every rule."""
    for at, waiver in enumerate(plan.waive):
        if waiver.rule not in all_rules():
            message = f"there is no rule `{waiver.rule}`"
            raise plan.error(("waive", at, "rule"), message, offer(waiver.rule, list(all_rules())))
    findings: list[Finding] = []
    states: list[RuleState] = []

    def apply_to(given: Evidence) -> None:
        for rule in all_rules().values():
            if rule.reads is type(given):
                flags, state = _apply(rule, given)
                findings.extend(_finding(plan, rule.name, flag) for flag in flags)
                states.append(state)

    for given in evidence:
        apply_to(given)
    apply_to(Verdicts(plan, frozenset(each.rule for each in states if each.state in ("passed", "not applicable"))))
    findings.sort(key=lambda finding: (get_args(Severity).index(finding.severity), finding.line))
    return findings, sorted(states, key=lambda each: each.rule)


def _apply(rule: Rule[Any], evidence: Evidence) -> tuple[list[Flag], RuleState]:
    flags: list[Flag] = []
    if not rule.applies(evidence.plan):
        return flags, RuleState(rule=rule.name, state="not applicable")
    try:
        for flag in rule.check(evidence):
            flags.append(flag)
    except NotAssessableError as lack:
        if not flags:
            return flags, RuleState(rule=rule.name, state="not assessable", reason=str(lack))
    return flags, RuleState(rule=rule.name, state="failed" if flags else "passed")


def _finding(plan: Plan, rule: str, flag: Flag) -> Finding:
    span = plan.source.span(flag.place)
    waiver = "; ".join(each.reason for each in plan.waive if each.rule == rule) or None
    return Finding(
        rule=rule,
        severity=flag.severity,
        message=flag.message,
        consequence=flag.consequence,
        remedy=flag.remedy,
        line=span.line,
        column=span.column,
        length=min(span.length, 100),
        evidence=flag.evidence,
        waived=waiver is not None,
        waiver=waiver,
    )
