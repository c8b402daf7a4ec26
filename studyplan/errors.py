"""Errors meant for the user. Each message names the file, the place and the remedy."""

from collections.abc import Iterable
from typing import SupportsInt


class StudyplanError(Exception):
    """The plan, a file or the machine cannot do what was asked."""


class PlanError(StudyplanError):
    """The plan cannot be used."""


class DataError(StudyplanError):
    """A data file cannot be used."""


class AbsentSamplesError(DataError):
    """A matrix lacks samples of the sheet, as one of several assays may."""

    def __init__(self, message: str, absent: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.absent = list(absent)


class MethodError(StudyplanError):
    """A method cannot work on these values. It knows positions only; the engine names the sample and the feature."""

    def __init__(self, message: str, *, row: int | None = None, column: int | None = None) -> None:
        super().__init__(message)
        self.row = row
        self.column = column

    def among(self, rows: Iterable[SupportsInt], columns: Iterable[SupportsInt]) -> "MethodError":
        """The same error, if the method was given only these rows and columns of a matrix."""
        row = None if self.row is None else int(list(rows)[self.row])
        return MethodError(str(self), row=row, column=None if self.column is None else int(list(columns)[self.column]))
