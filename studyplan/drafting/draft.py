"""Puts the guesses together as a plan that runs."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from studyplan.data.cohort import read_cohort, read_sheet
from studyplan.data.dataset import Dataset
from studyplan.data.questions import OpenQuestionError
from studyplan.data.roles import UNIT_ROLES, Columns, named_like, numeric_share
from studyplan.data.sheet import Sheet
from studyplan.drafting.text import Draft
from studyplan.drafting.values import treatment_for
from studyplan.engine.checking.review import Review, read_dataset, review
from studyplan.engine.resolving.outcome import usual_reference
from studyplan.errors import DataError
from studyplan.plan.model import Plan
from studyplan.plan.source import dotted
from studyplan.progress import Progress
from studyplan.wording import listed

T = TypeVar("T")
_MOST_CODES = 10
_CONTROLS = {"qc": r"(pooled[ _-]?)?qc|pool(ed)?", "blank": r"blanks?"}
_EVENTS = ("1", "1.0", "true", "yes", "event", "dead", "deceased", "1:deceased", "died", "relapse")


def draft_plan(path: Path, samples: str, matrix: str, outcome: str, progress: Progress) -> str:
    """The files' paths are relative to the plan's."""
    draft = Draft(path)
    draft.put("study.title", f"Features related to {outcome}")
    draft.put("design.outcome", outcome)  # its name tells the header from a title
    draft.put("data.samples", {"file": samples})
    draft.put("data.matrix", {"file": matrix})
    sheet = _answering(draft, lambda plan: read_sheet(plan, "traits"))
    sheet = _without_controls(draft, sheet, outcome)
    sheet = sheet.take(~sheet.gaps(outcome))
    many = len(sheet.levels(outcome)) > min(_MOST_CODES, max(len(sheet) // 2, 2))
    if many and numeric_share(sheet, outcome) > 0.5:
        columns = Columns(sheet, {outcome})
        _guess_amount(draft, columns, outcome)
        _guess_design(draft, columns, None)
    else:
        columns = Columns(_guess_groups(draft, sheet, outcome), {outcome})
        _guess_design(draft, columns, outcome)

    dataset = _answering(draft, lambda plan: read_dataset(plan, read_cohort(plan), progress))
    _guess_treatment(draft, dataset)
    _guess_test(draft, columns)
    return draft.text()


def _answering(draft: Draft, read: Callable[[Plan], T]) -> T:
    """Where a file leaves a question open, the likeliest answer goes into the draft, as a guess like any other."""
    while True:
        try:
            return read(draft.plan())
        except OpenQuestionError as question:
            key, answer = dotted(question.place), question.answers[0]
            if key not in draft.settings or answer.keys() <= draft.settings[key][0].keys():
                raise
            others = [value for each in question.answers[1:] for value in each.values()]
            draft.extend(key, answer, listed(answer) + f" (or else {listed(others, 4, 'or')})" * bool(others))


def _without_controls(draft: Draft, sheet: Sheet, outcome: str) -> Sheet:
    for column in dict.fromkeys([outcome, *(name for name in sheet.columns if name != sheet.id_column)]):
        levels = sheet.levels(column)
        roles = {role: [each for each in levels if re.fullmatch(name, each, re.I)] for role, name in _CONTROLS.items()}
        if marked := [label for labels in roles.values() for label in labels]:
            controls = {"column": column, **{role: labels for role, labels in roles.items() if labels}}
            draft.put("data.controls", controls, "these labels mark control samples")
            return sheet.take(~sheet.meets({column: tuple(marked)}))
    return sheet


def _guess_amount(draft: Draft, columns: Columns, outcome: str) -> None:
    event = columns.event() if named_like(outcome, "time") else None
    codes = [code for code in columns.sheet.levels(event.column) if code.casefold() in _EVENTS] if event else []
    if event and codes:
        settings = {"type": "survival", "time": outcome, "event": event.column, "event_value": codes[0]}
        draft.put("design.outcome", settings, "the names of these columns")
    else:
        draft.put("design.outcome", {"column": outcome, "type": "continuous"}, "the type, from many different numbers")


def _guess_groups(draft: Draft, sheet: Sheet, outcome: str) -> Sheet:
    levels = [level for level in sheet.levels(outcome) if np.count_nonzero(sheet.columns[outcome] == level) > 1]
    if len(levels) < 2:
        message = f"{sheet.name}: `{outcome}` does not have two groups of at least two samples"
        raise DataError(f"{message}\n   remedy: name another column as the outcome")
    if single := [level for level in sheet.levels(outcome) if level not in levels]:
        draft.put("data.include", {outcome: levels}, f"a group of one sample cannot be tested: {listed(single)}")
    sheet = sheet.take(sheet.meets({outcome: tuple(levels)}))
    largest = max(levels, key=lambda level: np.count_nonzero(sheet.columns[outcome] == level))
    names = {level.casefold() for level in levels}
    negated = (
        level for level in levels if re.sub(r"^(un|non|not?)[ _-]?", "", level.casefold()) in names - {level.casefold()}
    )
    baseline = usual_reference(levels) or next(negated, None)
    kind = "binary" if len(levels) == 2 else "multiclass"
    why = f"the type, from the values {listed(levels, 6)}; the reference, from its {'name' if baseline else 'size'}"
    draft.put("design.outcome", {"column": outcome, "type": kind, "reference": baseline or largest}, why)
    return sheet


def _guess_design(draft: Draft, columns: Columns, outcome: str | None) -> None:
    for role in UNIT_ROLES:
        if guess := columns.unit(role, outcome):
            draft.put(f"design.{role}", guess.column, guess.why)
    order, batches = columns.run_order(), columns.batches()
    if batches or order:
        why = "their names" if batches else "no column looks like a batch"
        draft.put("batches.columns", [guess.column for guess in batches], why)
    if order:
        draft.put("batches.run_order", order.column, order.why)


def _guess_treatment(draft: Draft, dataset: Dataset) -> None:
    treatment = treatment_for(dataset.matrix)
    draft.extend("data.matrix", {"scale": treatment.scale}, f"the scale, from {treatment.why}")
    if treatment.zeros_are_gaps:
        draft.extend("data.matrix", {"missing_values": [0]}, "a zero means not measured")
    for key, steps in (("filters", treatment.filters), ("preprocess", treatment.preprocess)):
        if steps:
            draft.put(key, steps, "usual for such values")


def _guess_test(draft: Draft, columns: Columns) -> None:
    """A covariate is proposed only if it brings no finding. A finding on batches or units is the user's to see."""

    def reviewed() -> Review:
        return _answering(draft, lambda plan: review(plan, read_cohort(plan), None, no_matrix="it is not needed"))

    draft.put("test", "auto")
    accepted, kept = reviewed(), list[str]()
    before = len(accepted.findings)
    for guess in columns.covariates():
        draft.put("design.covariates", [*kept, guess.column], "their names")
        if len((tried := reviewed()).findings) <= before:
            accepted, kept = tried, [*kept, guess.column]
    draft.settings.pop("design.covariates", None)
    if kept:
        draft.put("design.covariates", kept, "their names")
    draft.put("test", accepted.plan.test[0].keyword(), "what `auto` chooses for this scale, outcome and design")
