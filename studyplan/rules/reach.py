"""Rules on what a test can show with the samples that it gets."""

from collections.abc import Iterator

import numpy as np

from studyplan.data.comparisons import fits_of, plan_objection, sheet_objection
from studyplan.data.layout import Layout
from studyplan.plan.model import Plan
from studyplan.rules.evidence import NotAssessableError, PlanEvidence, SheetEvidence
from studyplan.rules.rule import Example, Flag, Rule
from studyplan.wording import counted, listed, percent

_MOST_CODES = 6
_MOST_FAMILIES = 3


def _sheet(column: str, cells: list[object]) -> str:
    rows = (f"s{at},{'case' if at % 2 else 'control'},{cell}\n" for at, cell in enumerate(cells))
    return f"sample,group,{column}\n{''.join(rows)}"


class SignificanceUnreachable(Rule[SheetEvidence]):
    """The smallest p-value that the test can give does not pass the threshold.

    Ranks and permutations of few samples allow few p-values: three against three cannot go below 0.1. No result
    would then be significant, whatever the data.
    """

    name = "significance-unreachable"
    quiet = "The false discovery rate can still be reached, if enough features attain the smallest p-value."
    reads = SheetEvidence
    bad = Example("design: {planned: {subjects: {control: 3, case: 3}}}\ntest: wilcoxon")
    good = Example("design: {planned: {subjects: {control: 8, case: 8}}}\ntest: wilcoxon")

    def applies(self, plan: Plan) -> bool:
        resampled = plan.multiplicity is not None and plan.multiplicity.resamples
        return resampled or any(test.discrete or test.permutes for test in plan.test)

    def check(self, evidence: SheetEvidence) -> Iterator[Flag]:
        plan, correction = evidence.plan, evidence.plan.multiplicity
        if correction is None:
            return
        samples, features = evidence.require(*plan.design.units.values()), evidence.features
        for _, step in plan.steps():
            features = step.most_features(features)
        rows = [
            (place, test, contrast, own)
            for place, test, layout in evidence.tests
            for fit in fits_of(samples, test, layout)
            if not (plan_objection(plan, test) or sheet_objection(plan, test, fit))
            for contrast, own in fit.rows
            if own.compared.any()
        ]
        for place, test, contrast, own in rows:
            family = (features or 1) * (len(rows) if correction.family == "all" else 1)
            least = correction.smallest_p(test, own)
            if least and (adjusted := correction.smallest_adjusted(least, family)) > correction.level:
                yield Flag(
                    "error",
                    (*place, "method"),
                    f"`{test.keyword()}` cannot give a significant result for {contrast.label}",
                    f"Its smallest possible p-value is {least:.2g}"
                    f"{f', or {adjusted:.2g} once adjusted for {family:,} tests' if adjusted > least * 1.01 else ''}, "
                    f"and the threshold is {correction.level:g}.",
                    "use `test: auto`, add subjects, or if permutations are the limit, ask for more",
                    {"smallest_p": least, "smallest_adjusted": adjusted},
                )
                return


class ManySamplesDropped(Rule[SheetEvidence]):
    """Gaps in covariates cost a test over a tenth of its samples, or one group far more than the others.

    Those who remain may differ from those who left. Far more means at least two samples, and a share of the group
    that is 20 points above that of the rest.
    """

    name = "many-samples-dropped"
    quiet = "The plan has `missing: impute`."
    reads = SheetEvidence
    _SHEET = _sheet("age", [*range(40, 56), "", "", "", ""])
    bad = Example("design: {covariates: [age]}\ntest: limma", _SHEET)
    good = Example("design: {covariates: [age], missing: impute}\ntest: limma", _SHEET)

    def applies(self, plan: Plan) -> bool:
        return any(test.adjusts and test.adjust_for for test in plan.test)

    def check(self, evidence: SheetEvidence) -> Iterator[Flag]:
        evidence.require(*evidence.plan.covariates())
        yield from [flag for _, _, layout in evidence.tests for flag in self._flags(evidence, layout)][:1]

    def _flags(self, evidence: SheetEvidence, layout: Layout) -> Iterator[Flag]:
        plan, target = evidence.plan, evidence.samples.target
        gaps = {column: rows for column, rows in layout.incomplete.items() if column in layout.covariates}
        if not gaps:
            return
        left = np.any(list(gaps.values()), axis=0)
        meant, uneven = left | layout.members, []
        for code, level in enumerate(plan.outcome.coded_levels):
            own, others = left[meant & (target.values == code)], left[meant & (target.values != code)]
            if own.sum() >= 2 and others.size and own.mean() >= others.mean() + 0.2:
                uneven.append(f"{percent(round(own.mean(), 2))} of {level}")
        if left.sum() > meant.sum() / 10 or uneven:
            among = f", among them {listed(uneven)}" if uneven else ""
            yield Flag(
                "warning",
                plan.covariates()[max(gaps, key=lambda column: int(gaps[column].sum()))],
                f"gaps in {listed(gaps)} cost {left.sum()} of {counted(int(meant.sum()), 'sample')}{among}",
                "The test loses power, and is biased if the samples that remain are not like those that leave.",
                "fill in the cells, drop the covariate, or write `missing: impute` under `design`",
                {"dropped": int(left.sum()), "samples": int(meant.sum())},
            )


class CovariateCodedAsNumber(Rule[SheetEvidence]):
    """A covariate of three to six small whole numbers would be fitted as a slope.

    If they are codes, as of sites or stages, a slope adjusts for the wrong thing.
    """

    name = "covariate-coded-as-number"
    quiet = "It is listed under `categorical`; or it has two values, for which a slope and a category are the same."
    reads = SheetEvidence
    _SHEET = _sheet("site", [1, 2, 3] * 4)
    bad = Example("design: {covariates: [site]}\ntest: limma", _SHEET)
    good = Example("design: {covariates: [site], categorical: {site: [1, 2, 3]}}\ntest: limma", _SHEET)

    def applies(self, plan: Plan) -> bool:
        return any(test.adjusts and test.adjust_for for test in plan.test)

    def check(self, evidence: SheetEvidence) -> Iterator[Flag]:
        plan = evidence.plan
        sheet = evidence.require(*plan.covariates()).sheet
        fitted = {column for test in plan.test if test.adjusts for column in test.adjust_for or ()}
        for column in sorted(fitted - plan.design.categorical.keys() - set(plan.batch_columns)):
            numbers = sheet.numbers(column, "correct the cell")[~sheet.gaps(column)]
            codes = np.unique(numbers)
            if 3 <= len(codes) <= min(_MOST_CODES, len(numbers) / 2) and np.isin(codes, range(11)).all():
                levels = ", ".join(sheet.levels(column))
                yield Flag(
                    "warning",
                    plan.covariates()[column],
                    f"{column} holds only {listed(sheet.levels(column))}, and is fitted as a slope",
                    "If these are codes, the test does not adjust for the differences between them.",
                    f"add `categorical: {{{column}: [{levels}]}}` to `design`; if they are amounts, waive this",
                )


class FamilyTooNarrow(Rule[PlanEvidence]):
    """A confirmatory plan has more than three contrasts or tests, and corrects each alone.

    The error rate holds in each, but not for the study: with enough families, one will show something.
    """

    name = "family-too-narrow"
    quiet = "The plan is exploratory, or has `family: all`."
    reads = PlanEvidence
    _PLAN = (
        "study: {intent: confirmatory}\n"
        "design: {outcome: {column: group, type: multiclass, levels: [a, b, c, d]}}\n"
        "test: {method: limma, contrasts: all}\n"
    )
    bad, good = Example(_PLAN), Example(f"{_PLAN}multiplicity: {{method: bh, family: all}}")

    def applies(self, plan: Plan) -> bool:
        return bool(plan.test) and plan.study.intent == "confirmatory"

    def check(self, evidence: PlanEvidence) -> Iterator[Flag]:
        plan, correction = evidence.plan, evidence.plan.multiplicity
        if correction is None or not correction.corrects or correction.family == "all":
            return
        families = 0
        for test in plan.test:
            contrasts = len(test.contrasts) if isinstance(test.contrasts, tuple) and not test.omnibus else 1
            levels = len(plan.design.categorical.get(test.interaction, ())) or 2 if test.interaction else 1
            families += contrasts * (2 * levels - 1)
        if families > _MOST_FAMILIES:
            yield Flag(
                "note",
                ("multiplicity", "family"),
                f"{families} contrasts are each corrected alone",
                f"If nothing differs, the chance of a finding in some contrast is up to "
                f"{percent(min(1.0, families * correction.level))}, not {percent(correction.level)}.",
                "write `family: all` under `multiplicity`, or name one contrast as primary",
                {"families": families},
            )
        elif plan.outcome.type in (None, "multiclass", "ordinal") and not plan.outcome.levels:
            raise NotAssessableError("the outcome's levels are not known")
