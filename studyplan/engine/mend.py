"""From a resolved plan to the same analysis with complete validation."""

from studyplan.data.samples import Samples
from studyplan.engine.resolve import resolve
from studyplan.methods.schemes.kfold import KFold
from studyplan.numerics.splitting import divided
from studyplan.plan.model import Plan


def mend(samples: Samples) -> tuple[Plan, list[str]]:
    """The mended plan, and each change in words. The folds stay as they are unless they are the leak."""
    plan, changes = samples.plan, []
    model, scheme = plan.model, plan.validation
    if model is None or scheme is None:
        return plan, []
    for place, step in plan.model_steps():
        if step.fit_on == "all" and step.learns:
            plan = plan.replaced((*place, "fit_on"), "training")
            changes.append(f"{step.keyword()} refitted in every training set")
    if model.tuning.fit_on == "all" and model.has_choices:
        plan = plan.replaced(("model", "tuning", "fit_on"), "training")
        changes.append("settings chosen in an inner loop")

    sides = samples.sheet.codes(scheme.given_folds) if scheme.given_folds else samples.fold_groups
    redraw = not scheme.holds_out or divided(samples.independent, sides).any()
    regroup = model.has_choices and divided(samples.independent, samples.fold_groups).any()
    if not (redraw or regroup):
        return plan, changes

    loop = "fold" if redraw else "inner fold"
    changes.append(f"each unit kept in one {loop}" if scheme.holds_out else "samples held out by cross-validation")
    grouping = tuple(dict.fromkeys([*plan.design.units.values(), *scheme.grouping]))
    plan = plan.replaced(("validation", "group_by"), grouping or None).replaced(("model", "tuning", "folds"), None)
    if redraw:
        drawn = KFold(scheme="kfold", group_by=grouping or None, metric=scheme.metric)
        if isinstance(scheme, KFold):
            folds = max(min(scheme.folds or 2, Samples(plan, samples.sheet).most_folds()), 2)
            drawn = drawn.model_copy(update={"folds": folds, "repeats": scheme.repeats})
        plan = plan.replaced(("validation",), drawn)
    return resolve(plan, samples.sheet)[0], changes
