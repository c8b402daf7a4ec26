"""Guesses what the columns of a sample sheet are, from their names and their shape."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from studyplan.data.sheet import Sheet
from studyplan.errors import DataError
from studyplan.numerics.arrays import Floats
from studyplan.numerics.splitting import divided

_WORDS = {
    "subject": "patient|pid|u?subj|subject|donor|indiv|individual|participant|person|animal|mouse|rat|volunteer",
    "matched_set": "pair|twin|matched|match|stratum",
    "cluster": "cage|litter|family|household|tank",
    "batch": "batch|plate|chip|slide|sentrix|run|lane|flowcell|site|center|centre|lab|laboratory|hospital|date|"
    "clinic|operator|technician|instrument|scan|scanner|kit|plex",
    "order": "order|injection",
    "sex": "sex|gender",
    "place": "rep|replicate|fold|well|position|array|barcode|index|adapter",
    "covariate": "age|sex|gender|bmi",
    "time": "time|survival|months|days|years|follow|followup|os|pfs|dfs|rfs|t",
    "event": "event|status|dead|death|died|relapse|e",
}
_NOT_MEASUREMENT = (
    "birth|death|diagnosis|surgery|relapse|follow|followup|tumou?r|biopsy|primary|metastasis|metastatic|anatomic|"
    "anatomical|body|tissue|disease|position|well|order"
)
_BATCH_PHRASE = re.compile(
    r"\bflow cell|\b(extract|process|prep|hyb|sequenc|assay|analys|acqui|measure|collect)\w* (day|week|month|year)\b"
)
_WITHIN_A_GROUP = re.compile(r"(sample|rep|replicate)[\W_]?\d+", re.IGNORECASE)
"""Labels that start again in each group, and pair nothing."""
_IDENTIFYING = ("id", "no", "nr", "num", "number", "code", "barcode", "name", "identifier", "label", "set")
_YES_OR_NO = {"yes", "no", "y", "n", "true", "false"}
UNIT_ROLES = ("subject", "matched_set", "cluster")
_MOST_OTHER_COLUMNS = 200
_MOST_CODES = 10


@dataclass(frozen=True)
class Guess:
    column: str
    why: str


def _words(column: str) -> list[str]:
    return [word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column)]


def _word_for(*roles: str) -> re.Pattern[str]:
    return re.compile(f"({'|'.join(_WORDS[role] for role in roles)})(id|no|nr)?")


def named_like(column: str, role: str) -> bool:
    """Whole words count, however they are joined: `PatientID`, `patient_id`, `Plate 2`."""
    words = _words(column)
    if role == "batch" and any(re.fullmatch(_NOT_MEASUREMENT, word) for word in words):
        return False
    if role == "batch" and _BATCH_PHRASE.search(" ".join(words)):
        return True
    if role in UNIT_ROLES:
        # `patient_sex` and `family_history` describe a unit, and do not name one.
        words = [word for word in words if word not in _IDENTIFYING][-1:]
    return any(map(_word_for(role).fullmatch, words))


def may_get_a_role(header: Collection[str]) -> list[str]:
    """Every column that `Columns` could take for its name, and a few more, found in one pass."""
    pattern = _word_for(*UNIT_ROLES, "batch", "order", "covariate", "event")
    named = ((name, _words(name)) for name in header)
    return [
        name for name, words in named if any(map(pattern.fullmatch, words)) or _BATCH_PHRASE.search(" ".join(words))
    ]


def worth_a_look(header: Collection[str], *, holds_features: bool) -> list[str]:
    """The columns that rules look through for a role which the plan overlooked.

    Where the sheet is the matrix too, a column counts only if its name is no more than that of a role.
    """
    if holds_features:
        names = "|".join(_WORDS[role] for role in (*UNIT_ROLES, "batch", "sex"))
        pattern = re.compile(rf"({names})[\W_]?({'|'.join(_IDENTIFYING)})?", re.IGNORECASE)
        return [name for name in header if pattern.fullmatch(name)]
    roles = (*UNIT_ROLES, "batch", "sex")
    few = len(header) <= _MOST_OTHER_COLUMNS
    return [name for name in header if few or any(named_like(name, role) for role in roles)]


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

    def unit(self, role: str, outcome: str | None, most_gaps: float = 0.0) -> Guess | None:
        repeating = [name for name in self.free if self._groups(name, most_gaps) and not self._is_yes_or_no(name)]
        found = [Guess(name, "its name, and its values repeat") for name in repeating if named_like(name, role)]
        if role == "subject" and outcome is not None:
            unnamed = (name for name in repeating if not any(named_like(name, other) for other in _WORDS))
            found += [Guess(name, why) for name in unnamed if (why := self._shaped_like_subjects(name, outcome))]
        return next(iter(self._take(found[:1])), None)

    def _shaped_like_subjects(self, column: str, outcome: str) -> str:
        sheet, codes = self.sheet, self.sheet.codes(column)
        if (codes < 0).any():
            return ""
        sizes, groups = np.bincount(codes), len(sheet.levels(outcome))
        if numeric_share(sheet, column) > 0.5 or np.median(sizes) < 2:
            return ""
        if len(sizes) <= _MOST_CODES and all(map(_WITHIN_A_GROUP.fullmatch, sheet.levels(column))):
            return ""
        if (
            len(sizes) >= 3
            and (sizes == groups).all()
            and len(np.unique(sheet.combinations([column, outcome]))) == len(sheet)
        ):
            return "each of its values has one sample of each group"
        numbered = all(any(map(str.isdigit, level)) for level in sheet.levels(column))
        many = len(sizes) >= max((3 if numbered else 6) * groups, len(sheet) / 10)
        if many and not divided(codes, sheet.codes(outcome)).any():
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

    def amounts(self) -> dict[str, Floats]:
        """Columns of measured numbers. Whole ones may only number the samples, unless they are named like an amount."""
        roles = (*UNIT_ROLES, "batch", "order", "place")
        names = (name for name in self.free if not any(named_like(name, role) for role in roles))
        numbers = {name: self.sheet.numbers(name, "") for name in names if self._is_numeric(name)}
        return {
            name: values
            for name, values in numbers.items()
            if len(self.sheet.levels(name)) > _MOST_CODES
            and ((values % 1 > 0).any() or named_like(name, "time") or named_like(name, "covariate"))
        }

    def event(self) -> Guess | None:
        found = [
            Guess(name, "its name")
            for name in self.free
            if named_like(name, "event") and len(self.sheet.levels(name)) == 2
        ]
        return next(iter(self._take(found[:1])), None)

    def sex(self) -> Guess | None:
        found = [name for name in self.free if named_like(name, "sex") and self.sheet.levels(name)]
        return next(iter(self._take([Guess(name, "its name") for name in found[:1]])), None)

    def _is_yes_or_no(self, column: str) -> bool:
        return {level.casefold() for level in self.sheet.levels(column)} <= _YES_OR_NO

    def _is_numeric(self, column: str) -> bool:
        try:
            self.sheet.numbers(column, "")
        except DataError:
            return False
        return True
