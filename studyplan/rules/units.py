"""Rules on what counts as an independent observation in a test."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np

from studyplan.data.layout import Contrast, Layout
from studyplan.methods.tests.base import FeatureTest
from studyplan.numerics.arrays import Ints, Mask
from studyplan.numerics.linear import span
from studyplan.numerics.splitting import divided
from studyplan.plan.model import Plan
from studyplan.plan.source import Place
from studyplan.rules.evidence import SheetEvidence
from studyplan.rules.rule import Example, Flag, Rule
from studyplan.wording import counted

_REPEATS = "sample,group,patient\n" + "".join(f"s{i},{'case' if i >= 6 else 'control'},p{i // 2}\n" for i in range(12))
_PAIRS = "sample,group,patient\n" + "".join(f"s{i},{'case' if i % 2 else 'control'},p{i // 2}\n" for i in range(12))
_BY_PATIENT = "design: {subject: patient}\n"


@dataclass(frozen=True)
class _Shared:
    """A unit that several of the rows behind a contrast share."""

    place: Place
    test: FeatureTest
    layout: Layout
    contrast: Contrast
    key: str
    rows: Mask

    @property
    def codes(self) -> Ints:
        return self.layout.units[self.key][self.rows]

    @property
    def mixed(self) -> Mask:
        """The rows of units within which the outcome varies."""
        outcome = np.unique(self.layout.terms[self.rows], axis=0, return_inverse=True)[1]
        return divided(self.codes, outcome)[self.codes]

    @property
    def replicates(self) -> bool:
        """Whether its rows repeat one observation. If not, it is a block within which groups are compared."""
        if self.key not in self.layout.fixed_units[self.contrast.label]:
            return True
        if self.key == "subject":
            # A subject's own effect does not cover what two samples of one of its specimens share.
            design = np.hstack([self.layout.terms, *self.layout.covariates.values()])[self.rows]
            return len(np.unique(np.column_stack([self.codes, design]), axis=0)) < len(design)
        return not self.test.adjusts and bool(self.mixed.mean() < 0.5)


def _shared_units(evidence: SheetEvidence) -> Iterator[_Shared]:
    """Largest unit first. A test that adjusts pools its variance over all groups, so all its rows count."""
    evidence.require(*evidence.plan.design.units.values())
    for place, test, layout in evidence.tests:
        for contrast, key in product(layout.contrasts, reversed(layout.units)):
            shared = _Shared(place, test, layout, contrast, key, layout.compared(contrast) | test.adjusts)
            if len(np.unique(shared.codes)) < len(shared.codes):
                yield shared


class Pseudoreplication(Rule[SheetEvidence]):
    """Samples of one subject, or subjects of a cluster that share its outcome, are tested as independent.

    Replicates resemble each other, so they add less information than the test believes, and p-values come out too
    small. Before the sheet exists, a declared `subject` is taken to give several samples.
    """

    name = "pseudoreplication"
    quiet = "Each unit gives one sample, replicates are averaged, or the test compares single samples within the unit."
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
        for shared in islice((each for each in _shared_units(evidence) if each.replicates), 1):
            samples, count = len(shared.codes), len(np.unique(shared.codes))
            consequence = (
                f"{shared.contrast.label} rests on {counted(samples, 'sample')}, but they come from {count} values of "
                f"{units[shared.key]}, and some repeat the same observation. The p-values will be too small."
            )
            flag = self._flag(plan, shared.key, shared.test, consequence)
            yield replace(flag, evidence={"samples": samples, "units": count})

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
            blocks = (each for each in _shared_units(evidence) if not (each.test.adjusts or each.replicates))
            found = [(each.place, each.test, each.key) for each in blocks]
        for place, test, key in found[:1]:
            yield Flag(
                "warning",
                (*place, "method"),
                f"`{test.keyword()}` ignores that samples are matched by {plan.design.units[key]}",
                "The variation that matching removed comes back as noise, which costs power.",
                "use `test: limma` or `test: linear`, which compare within each unit",
            )


class MostlyUnpaired(Rule[SheetEvidence]):
    """A test compares within units, but in most of them the outcome does not vary.

    Such units say nothing about the contrast, so the result rests on far fewer samples than it seems to. One
    mislabelled sample can cause this.
    """

    name = "mostly-unpaired"
    quiet = "At least half of the samples are in units within which the outcome varies."
    reads = SheetEvidence
    bad = Example(f"{_BY_PATIENT}test: limma", _PAIRS + "".join(f"t{i},case,q{i}\n" for i in range(14)))
    good = Example(f"{_BY_PATIENT}test: limma", _PAIRS + "t1,case,q1\n")

    def applies(self, plan: Plan) -> bool:
        return bool(plan.design.units) and any(test.adjusts for test in plan.test)

    def check(self, evidence: SheetEvidence) -> Iterator[Flag]:
        blocks = (each for each in _shared_units(evidence) if each.test.adjusts and not each.replicates)
        for shared in islice((each for each in blocks if each.mixed.mean() < 0.5), 1):
            column, mixed = evidence.plan.design.units[shared.key], int(shared.mixed.sum())
            yield Flag(
                "warning",
                ("design", shared.key),
                f"{shared.contrast.label} rests on {mixed} of {len(shared.codes)} samples",
                f"The test compares within each {column}, and in the others the outcome does not vary.",
                f"check the labels; to compare between them instead, keep one sample of each {column}",
                {"samples": len(shared.codes), "informative": mixed},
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
