"""Rules on what counts as an independent observation in a test."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from studyplan.data.layout import Contrast, Layout
from studyplan.methods.tests.base import FeatureTest
from studyplan.numerics.arrays import Ints
from studyplan.numerics.linear import span
from studyplan.plan.model import Plan
from studyplan.plan.source import Place
from studyplan.rules.evidence import SheetEvidence
from studyplan.rules.rule import Example, Flag, Rule
from studyplan.wording import counted

_REPEATS = "sample,group,patient\n" + "".join(f"s{i},{'case' if i >= 6 else 'control'},p{i // 2}\n" for i in range(12))
_PAIRS = "sample,group,patient\n" + "".join(f"s{i},{'case' if i % 2 else 'control'},p{i // 2}\n" for i in range(12))
_BY_PATIENT = "design: {subject: patient}\n"


def _unmodelled(test: FeatureTest, layout: Layout) -> Iterator[tuple[str, Contrast, Ints]]:
    """Units whose rows the test takes as independent, with the units of the rows that each contrast compares."""
    for contrast in layout.contrasts:
        fixed = layout.fixed_units[contrast.label] if test.adjusts else ()
        for key, codes in layout.units.items():
            if key in fixed:
                break
            yield key, contrast, codes[layout.compared(contrast)]


def _repeats_in_a_group(layout: Layout, contrast: Contrast, codes: Ints) -> bool:
    return len(np.unique(np.column_stack([codes, layout.terms[layout.compared(contrast)]]), axis=0)) < len(codes)


def _is_blocked(key: str, layout: Layout, contrast: Contrast, codes: Ints) -> bool:
    """Whether the unit is a block that holds both groups, rather than a source of replicates of one."""
    if key not in layout.fixed_units[contrast.label]:
        return False
    if key == "subject":
        return not _repeats_in_a_group(layout, contrast, codes)
    groups = np.unique(np.column_stack([codes, layout.terms[layout.compared(contrast)]]), axis=0)[:, 0]
    mixed = np.bincount(groups.astype(np.intp)) > 1
    return bool(mixed[codes].mean() >= 0.5)


class Pseudoreplication(Rule[SheetEvidence]):
    """Samples of one subject, or subjects of a cluster that share its outcome, are tested as independent.

    Replicates resemble each other, so they add less information than the test believes, and p-values come out too
    small. Before the sheet exists, a declared `subject` is taken to give several samples.
    """

    name = "pseudoreplication"
    quiet = "Each unit gives one sample, replicates are averaged, or the test compares within the unit."
    reads = SheetEvidence
    bad = Example(f"{_BY_PATIENT}test: welch", _REPEATS)
    good = Example(f"{_BY_PATIENT}preprocess: [average-replicates]\ntest: welch", _REPEATS)

    def applies(self, plan: Plan) -> bool:
        return bool(plan.test and plan.design.units)

    def check(self, evidence: SheetEvidence) -> Iterator[Flag]:
        plan = evidence.plan
        units, averaged = plan.design.units, any(step.merges_replicates for _, step in plan.steps())
        if not evidence.has(*units.values()) and plan.design.subject and not averaged:
            for test in [test for test in plan.test if not test.adjusts][:1]:
                yield self._flag(
                    plan, "subject", test, "Unless each gives one sample only, p-values will be too small."
                )
                return
        evidence.require(*units.values())
        for _, test, layout in evidence.tests:
            for key, contrast, codes in reversed(list(_unmodelled(test, layout))):
                count = len(np.unique(codes))
                if count < len(codes) and not _is_blocked(key, layout, contrast, codes):
                    consequence = (
                        f"{contrast.label} counts {counted(len(codes), 'sample')}, but they come from {count} values "
                        f"of {units[key]}. The p-values will be too small."
                    )
                    yield replace(
                        self._flag(plan, key, test, consequence), evidence={"samples": len(codes), "units": count}
                    )
                    return

    def _flag(self, plan: Plan, key: str, test: FeatureTest, consequence: str) -> Flag:
        column = plan.design.units[key]
        step = (
            "average-replicates"
            if key == "subject"
            else f"{{method: average-replicates, by: [{column}, {plan.outcome.columns[0]}]}}"
        )
        message = f"`{test.keyword()}` takes samples of the same {column} as independent"
        return Flag("error", ("design", key), message, consequence, f"end `preprocess` with `{step}`")


class PairingIgnored(Rule[SheetEvidence]):
    """Matched samples get a test that does not know of the matching.

    The variation between subjects or sets, which the design removed, comes back as noise.
    """

    name = "pairing-ignored"
    quiet = "The test takes the unit as a fixed effect."
    reads = SheetEvidence
    bad, good = Example(f"{_BY_PATIENT}test: welch", _PAIRS), Example(f"{_BY_PATIENT}test: limma", _PAIRS)

    def applies(self, plan: Plan) -> bool:
        return bool(plan.design.units) and any(not test.adjusts for test in plan.test)

    def check(self, evidence: SheetEvidence) -> Iterator[Flag]:
        plan = evidence.plan
        found: list[tuple[Place, FeatureTest, str]]
        if plan.design.matched_set and not evidence.has(plan.design.matched_set):
            found = [(("test", at), test, "matched_set") for at, test in enumerate(plan.test) if not test.adjusts]
        else:
            evidence.require(*plan.design.units.values())
            found = [
                (place, test, key)
                for place, test, layout in evidence.tests
                for key, contrast, codes in _unmodelled(test, layout)
                if len(np.unique(codes)) < len(codes) and _is_blocked(key, layout, contrast, codes)
            ]
        for place, test, key in found[:1]:
            yield Flag(
                "warning",
                (*place, "method"),
                f"`{test.keyword()}` ignores that samples are matched by {plan.design.units[key]}",
                "The variation that matching removed comes back as noise, which costs power.",
                "use `test: limma` or `test: linear`, which compare within each unit",
            )


class NoReplication(Rule[SheetEvidence]):
    """A tested group has fewer than two subjects, or the model leaves no residual degrees of freedom.

    Without replication, a difference between groups cannot be told from a difference between individuals.
    """

    name = "no-replication"
    quiet = "The plan has no test."
    reads = SheetEvidence
    bad = Example("design: {planned: {subjects: {control: 5, case: 1}}}\ntest: limma")
    good = Example("design: {planned: {subjects: {control: 3, case: 3}}}\ntest: limma")

    def applies(self, plan: Plan) -> bool:
        return bool(plan.test)

    def check(self, evidence: SheetEvidence) -> Iterator[Flag]:
        for place, test, layout in evidence.tests:
            for message in list(self._faults(evidence, test, layout))[:1]:
                consequence = "A difference between groups cannot be told from one between individuals."
                yield Flag("error", place, message, consequence, "add subjects, or test fewer groups and terms")

    def _faults(self, evidence: SheetEvidence, test: FeatureTest, layout: Layout) -> Iterator[str]:
        levels = evidence.plan.outcome.coded_levels
        for contrast in layout.contrasts:
            for level in contrast.levels:
                count = evidence.samples.subjects(layout.rows[layout.terms[:, levels.index(level)] > 0])
                if count < 2:
                    yield f"the group {level} has {counted(count, 'subject')} in the test"
            nuisance = layout.adjustments(contrast) if test.adjusts else layout.nuisance()
            if len(layout.rows) < 3 or span(np.hstack([layout.terms, nuisance])).shape[1] >= len(layout.rows):
                yield f"{counted(len(layout.rows), 'sample')} leave no residual degrees of freedom"
            elif not contrast.levels and not layout.terms.any():
                yield f"{contrast.label} is the same in every tested sample"
