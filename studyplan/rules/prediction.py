"""Rules on how a model is validated."""

from collections.abc import Iterator

import numpy as np

from studyplan.methods.literature import AMBROISE, VARMA
from studyplan.methods.schemes.kfold import KFold
from studyplan.numerics.splitting import divided
from studyplan.plan.model import Plan
from studyplan.plan.source import Place
from studyplan.rules.evidence import PlanEvidence, SheetEvidence
from studyplan.rules.rule import E, Example, Flag, Rule
from studyplan.wording import counted, listed

_REFIT = "remove `fit_on: all`, so that the step is refitted in every training set"


class _ModelRule(Rule[E]):
    """Without held-out samples there is no split to leak across, and `no-validation` says all there is to say."""

    def applies(self, plan: Plan) -> bool:
        return plan.validation is not None and plan.validation.holds_out


class NoValidation(Rule[PlanEvidence]):
    """A model is scored only on the samples that it was trained on.

    With more features than subjects, a model can fit any labels, random ones too.
    """

    name = "no-validation"
    quiet = "Samples are held out."
    reads = PlanEvidence
    bad = Example("model: {learner: lasso}\nvalidation: {scheme: none}")
    good = Example("model: {learner: lasso}\nvalidation: {scheme: kfold}")

    def applies(self, plan: Plan) -> bool:
        return plan.model is not None

    def check(self, evidence: PlanEvidence) -> Iterator[Flag]:
        if evidence.plan.validation and not evidence.plan.validation.holds_out:
            yield Flag(
                "error",
                ("validation", "scheme"),
                "the model is scored on the samples that it was trained on",
                "Such a score can be perfect on pure noise, and says nothing of new samples.",
                "write `validation: {scheme: kfold}`",
            )


class SelectionOutsideCv(_ModelRule[PlanEvidence]):
    """A step that reads the outcome is fitted on all samples, before they are split.

    The held-out samples then helped to choose the features that predict them. Among thousands of features, this alone
    can give a near-perfect score on pure noise.
    """

    name = "selection-outside-cv"
    quiet = "The step has `fit_on: training`, the default."
    reads = PlanEvidence
    citations = (AMBROISE,)
    bad = Example("model:\n  select: {method: welch, top: 50, fit_on: all}\n  learner: ridge")
    good = Example("model:\n  select: {method: welch, top: 50}\n  learner: ridge")

    def check(self, evidence: PlanEvidence) -> Iterator[Flag]:
        for place, step in evidence.plan.model_steps():
            if step.fit_on == "all" and step.reads_outcome and not step.corrects_batches:
                yield Flag(
                    "error",
                    (*place, "fit_on"),
                    f"`{step.keyword()}` reads the outcome of the held-out samples",
                    "They help to choose the features that predict them, so even pure noise can score near perfectly.",
                    _REFIT,
                )


class PreprocessingOutsideCv(_ModelRule[PlanEvidence]):
    """A step that learns across samples, without the outcome, is fitted on all of them.

    The bias is usually small, so this is a note. It is a warning for a step that writes values of other samples into
    a sample, as imputation and batch correction do.
    """

    name = "preprocessing-outside-cv"
    quiet = "The step treats each sample alone, as `log2` does."
    reads = PlanEvidence
    bad = Example("preprocess: [{method: standardize, fit_on: all}]\nmodel: {learner: ridge}")
    good = Example("preprocess: [{method: log2, fit_on: all}]\nmodel: {learner: ridge}")

    def check(self, evidence: PlanEvidence) -> Iterator[Flag]:
        for place, step in evidence.plan.model_steps():
            if step.fit_on == "all" and step.learns and not step.reads_outcome:
                yield Flag(
                    "warning" if step.borrows_values else "note",
                    (*place, "fit_on"),
                    f"`{step.keyword()}` learns from the held-out samples",
                    "Values pass between training and held-out samples, which can make the score optimistic."
                    if step.borrows_values
                    else "It does not read their outcome, so the bias is usually small.",
                    _REFIT,
                )


class TuningNotNested(_ModelRule[PlanEvidence]):
    """Settings or the learner are chosen on the folds whose score is reported.

    The best of many noisy scores is too good, even when all candidates are equally useless.
    """

    name = "tuning-not-nested"
    quiet = "Nothing is tuned."
    reads = PlanEvidence
    citations = (VARMA,)
    bad = Example("model: {learner: lasso, tuning: {fit_on: all}}")
    good = Example("model: {learner: {method: lasso, lambda: 0.1}, tuning: {fit_on: all}}")

    def check(self, evidence: PlanEvidence) -> Iterator[Flag]:
        model = evidence.plan.model
        if model and model.tuning.fit_on == "all" and model.has_choices:
            yield Flag(
                "error",
                ("model", "tuning", "fit_on"),
                "settings are chosen on the folds that are reported",
                "The best of many noisy scores is too good, even when no setting is any use.",
                "remove `fit_on: all`, so that an inner loop chooses within each training set",
            )


class SubjectSplitAcrossFolds(_ModelRule[SheetEvidence]):
    """Samples of one subject, matched set or cluster fall on both sides of a split.

    The model can then score by recognising the individual. Before the sheet exists, a declared unit is taken to give
    several samples.
    """

    name = "subject-split-across-folds"
    quiet = "Each unit gives one sample."
    reads = SheetEvidence
    bad = Example("design: {subject: patient}\nmodel: {learner: ridge}\nvalidation: {group_by: none}")
    good = Example("design: {subject: patient}\nmodel: {learner: ridge}")

    def applies(self, plan: Plan) -> bool:
        return super().applies(plan) and bool(plan.design.units or (plan.validation and plan.validation.grouping))

    def check(self, evidence: SheetEvidence) -> Iterator[Flag]:
        plan, scheme = evidence.plan, evidence.plan.validation
        if scheme is None:
            return
        given, units = scheme.given_folds, list(dict.fromkeys([*plan.design.units.values(), *scheme.grouping]))
        place = ("validation", "fold_column" if given else "group_by")
        remedy = f"remove `{place[1]}`, so that folds are drawn with each unit whole"
        consequence = "The model can score by recognising the individual, which is no use for a new one."
        loose = units if given else [column for column in units if column not in scheme.grouping]
        if not loose:
            return
        if not (given or scheme.grouping or evidence.has(*units) or any(s.merges_replicates for _, s in plan.steps())):
            yield Flag("error", place, f"samples of one {units[0]} can fall in different folds", consequence, remedy)
            return
        samples = evidence.require(*units, *filter(None, [given]))
        for column in loose:
            split = divided(samples.sheet.codes(column), samples.sheet.codes(given) if given else samples.fold_groups)
            if names := np.array(samples.sheet.levels(column))[split].tolist():
                message = f"samples of one {column} {'lie' if given else 'can fall'} in different folds"
                which = f"This concerns {counted(len(names), 'value')} of {column}: {listed(names, 5)}."
                yield Flag("error", place, message, f"{which} {consequence}", remedy, {"units": names})
                return


class FoldsInfeasible(_ModelRule[SheetEvidence]):
    """A class has fewer independent units than the outer or the inner folds need.

    Each drawn fold must hold both classes, or its AUC does not exist, and each training set must hold both to be
    fitted at all.
    """

    name = "folds-infeasible"
    quiet = "The number of folds is left open, and the smaller class can fill two, inner and outer."
    reads = SheetEvidence
    bad = Example(
        "design: {planned: {subjects: {control: 30, case: 6}}}\nmodel: {learner: ridge}\nvalidation: {folds: 10}"
    )
    good = Example("design: {planned: {subjects: {control: 30, case: 6}}}\nmodel: {learner: ridge}")

    def check(self, evidence: SheetEvidence) -> Iterator[Flag]:
        model, scheme = evidence.plan.model, evidence.plan.validation
        if model is None or not isinstance(scheme, KFold):
            return
        samples = evidence.require(*filter(None, [scheme.given_folds]), *evidence.plan.outcome.columns)
        holder = "the smaller class" if samples.target.classes else "the study"
        folds, most = scheme.folds or 2, samples.most_folds()
        if not scheme.given_folds and folds > most:
            yield self._flag(("validation", "folds"), holder, most, folds)
            return
        needed, most = (model.tuning.folds or 2) if model.has_choices else 1, samples.most_inner_folds(folds)
        if needed > most:
            yield self._flag(("model", "tuning", "folds"), f"in a training set, {holder}", most, needed)

    def _flag(self, place: Place, holder: str, units: int, folds: int) -> Flag:
        return Flag(
            "error",
            place,
            f"{holder} has {counted(units, 'independent unit')}, too few for {counted(folds, 'fold')}",
            "Some folds could be neither fitted nor scored.",
            f"write `folds: {units}`" if units >= 2 else "add subjects, or leave the model out",
            {"units": units, "folds": folds},
        )
