"""Settles how a model is tuned and validated."""

from studyplan.data.samples import Samples
from studyplan.data.sheet import Sheet
from studyplan.engine.choices import Choices
from studyplan.methods.metrics.catalogue import METRICS
from studyplan.methods.schemes.base import UNGROUPED
from studyplan.methods.schemes.kfold import KFold
from studyplan.plan.source import Place
from studyplan.wording import offer

_FOLDS = 10
_REPEATS = 5


def resolve_model(choices: Choices, sheet: Sheet | None) -> None:
    why = "Repeated k-fold cross-validation tests on every sample, with little bias."
    choices.fill(("validation",), KFold(scheme="kfold"), why, "default")
    if units := tuple(dict.fromkeys(choices.plan.design.units.values())):
        choices.fill(("validation", "group_by"), units, "A unit on both sides of a split would leak.")
    choices.fill(("validation", "group_by"), UNGROUPED, "The design declares no subject, matched set or cluster.")
    if choices.plan.outcome.type is not None:
        _resolve_metrics(choices)
    scheme = choices.plan.validation
    if isinstance(scheme, KFold):
        if not scheme.fold_column:
            choices.fill(("validation", "repeats"), _REPEATS, "Repeats average out the luck of one split.", "default")
        if sheet is not None and not (sheet.planned and scheme.fold_column):
            _resolve_folds(choices, scheme, Samples(choices.plan, sheet))


def _resolve_metrics(choices: Choices) -> None:
    plan, kind = choices.plan, choices.plan.outcome.type
    places: tuple[Place, Place] = ("validation", "metric"), ("model", "tuning", "metric")
    primary, tuned = ("auc", "log_loss") if kind == "binary" else ("r2", "mse")
    choices.fill(places[0], primary, f"The usual summary for a {kind} outcome.", "default")
    if plan.model and plan.model.has_choices:
        choices.fill(places[1], tuned, "A proper, smooth score gives the steadiest choice.", "default")
    for place in places:
        if (name := choices.plan.value_at(place)) and METRICS[name].outcome != kind:
            fitting = [other for other, metric in METRICS.items() if metric.outcome == kind]
            raise plan.error(place, f"`{name}` does not serve a {kind} outcome", offer("", fitting))
    if kind == "binary":
        choices.fill(("model", "threshold"), 0.5, "A sample is called as its more likely class.", "default")
    elif plan.model and plan.model.threshold is not None:
        raise plan.error(("model", "threshold"), "only a binary outcome has a threshold", "remove it")


def _resolve_folds(choices: Choices, scheme: KFold, samples: Samples) -> None:
    plan, place = choices.plan, ("validation", "folds")
    if scheme.fold_column:
        given = len(samples.sheet.levels(scheme.fold_column))
        if given < 2 or scheme.folds not in (None, given):
            message = f"`{scheme.fold_column}` has {given} different values"
            raise plan.error(("validation", "fold_column"), message, "give it at least two, and leave `folds` out")
        choices.fill(place, given, f"{scheme.fold_column} has that many values.", "data")
    else:
        _fill_folds(choices, place, samples.most_folds())
    if plan.model and plan.model.has_choices:
        _fill_folds(choices, ("model", "tuning", "folds"), samples.most_inner_folds(choices.plan.value_at(place)))


def _fill_folds(choices: Choices, place: Place, most: int) -> None:
    if most >= _FOLDS:
        choices.fill(place, _FOLDS, "Ten folds train on nearly all samples at a modest cost.", "default")
    else:
        choices.fill(place, max(most, 2), "There are too few units to give each of ten folds every class.")
