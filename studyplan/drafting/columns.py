"""Guesses what the columns of a sample sheet are, from their names and their shape."""

import re
from dataclasses import dataclass

import numpy as np

from studyplan.data.sheet import Sheet
from studyplan.errors import DataError
from studyplan.numerics.splitting import divided

_WORDS = {
    "subject": "patient|subject|donor|individual|participant|person|animal|mouse|rat|volunteer",
    "matched_set": "pair|matched|match|stratum",
    "cluster": "cage|litter|family|household|tank",
    "batch": "batch|plate|chip|slide|sentrix|run|lane|flowcell|site|center|centre|lab|date|operator|kit|plex",
    "order": "order|injection",
    "covariate": "age|sex|gender|bmi",
    "time": "time|survival|months|days|years|follow|followup|os|pfs|dfs|rfs|t",
    "event": "event|status|dead|death|died|relapse|e",
}
_NOT_MEASUREMENT = "birth|death|diagnosis|surgery|tumou?r|position|well"


@dataclass(frozen=True)
class Guess:
    column: str
    why: str


def named_like(column: str, role: str) -> bool:
    """Whole words count, however they are joined: `PatientID`, `patient_id`, `Plate 2`."""
    words = [word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column)]
    if role == "batch" and any(re.fullmatch(_NOT_MEASUREMENT, word) for word in words):
        return False
    return any(re.fullmatch(f"({_WORDS[role]})(id|no|nr)?", word) for word in words)


def numeric_share(sheet: Sheet, column: str) -> float:
    levels = sheet.levels(column)
    return sum(re.fullmatch(r"[+-]?[\d.,]*\d([eE][+-]?\d+)?", level) is not None for level in levels) / max(
        len(levels), 1
    )


class Columns:
    """Each column is given one role at most, in the order in which they are asked for."""

    def __init__(self, sheet: Sheet, taken: set[str]) -> None:
        self.sheet = sheet
        self.free = [name for name in sheet.columns if name not in {*taken, sheet.id_column}]

    def _take(self, guesses: list[Guess]) -> list[Guess]:
        self.free = [name for name in self.free if name not in {guess.column for guess in guesses}]
        return guesses

    def _groups(self, column: str, most_gaps: float = 0.0) -> bool:
        gaps = self.sheet.gaps(column)
        return bool(gaps.mean() <= most_gaps) and 1 < len(self.sheet.levels(column)) < int(np.count_nonzero(~gaps))

    def unit(self, role: str, outcome: str | None) -> Guess | None:
        repeating = [name for name in self.free if self._groups(name)]
        found = [Guess(name, "its name, and its values repeat") for name in repeating if named_like(name, role)]
        if role == "subject" and outcome is not None:
            unnamed = (name for name in repeating if not any(named_like(name, other) for other in _WORDS))
            found += [Guess(name, why) for name in unnamed if (why := self._shaped_like_subjects(name, outcome))]
        return next(iter(self._take(found[:1])), None)

    def _shaped_like_subjects(self, column: str, outcome: str) -> str:
        sheet, codes = self.sheet, self.sheet.codes(column)
        sizes, groups = np.bincount(codes), len(sheet.levels(outcome))
        if numeric_share(sheet, column) > 0.5 or np.median(sizes) < 2:
            return ""
        if (
            len(sizes) >= 3
            and (sizes == groups).all()
            and len(np.unique(sheet.combinations([column, outcome]))) == len(sheet)
        ):
            return "each of its values has one sample of each group"
        if len(sizes) >= max(3 * groups, len(sheet) / 10) and not divided(codes, sheet.codes(outcome)).any():
            return "it has many values that repeat, each within one group"
        return ""

    def run_order(self) -> Guess | None:
        found = (name for name in self.free if named_like(name, "order") and self._is_numeric(name))
        spread = [Guess(name, "its name") for name in found if 2 * len(self.sheet.levels(name)) > len(self.sheet)]
        return next(iter(self._take(spread[:1])), None)

    def batches(self) -> list[Guess]:
        found = [name for name in self.free if named_like(name, "batch") and self._groups(name, 0.1)]
        return self._take(
            [Guess(name, "its name") for name in found if 2 * len(self.sheet.levels(name)) <= len(self.sheet)]
        )

    def covariates(self) -> list[Guess]:
        found = [name for name in self.free if named_like(name, "covariate") and self.sheet.gaps(name).mean() <= 0.1]
        usable = [
            name
            for name in found
            if self._is_numeric(name) or (self._groups(name, 0.1) and not numeric_share(self.sheet, name))
        ]
        return self._take([Guess(name, "its name") for name in usable if len(self.sheet.levels(name)) > 1])

    def event(self) -> Guess | None:
        found = [
            Guess(name, "its name")
            for name in self.free
            if named_like(name, "event") and len(self.sheet.levels(name)) == 2
        ]
        return next(iter(self._take(found[:1])), None)

    def _is_numeric(self, column: str) -> bool:
        try:
            self.sheet.numbers(column, "")
        except DataError:
            return False
        return True
