from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from studyplan.methods.options import Count, Label, option, refuse
from studyplan.methods.schemes.base import Scheme
from studyplan.wording import counted, listed

Folds = Annotated[Count, Field(ge=2)]


class KFold(Scheme):
    """Repeated k-fold cross-validation, stratified by the outcome, with each unit kept in one fold."""

    scheme: Literal["kfold"]
    folds: Folds | None = option(None, "By default 10, or as many as the smaller class has units.")
    repeats: Annotated[Count, Field(le=1000)] | None = option(None, "How often the folds are drawn; by default 5.")
    fold_column: Label | None = option(None, "A column of the sheet that gives the folds.")

    @model_validator(mode="after")
    def _given_or_drawn(self) -> Self:
        if self.fold_column and self.repeats not in (None, 1):
            raise refuse("folds from the sheet cannot be repeated", "remove `repeats` or `fold_column`", "repeats")
        return self

    @property
    def given_folds(self) -> str | None:
        return self.fold_column

    def sentence(self) -> str:
        if self.fold_column:
            return f"Performance was estimated by cross-validation over the folds in the column {self.fold_column}."
        together = f", keeping the samples of each {listed(self.grouping)} together" if self.grouping else ""
        return (
            f"Performance was estimated by {counted(self.repeats or 1, 'repeat')} of {self.folds or 'k'}-fold "
            f"cross-validation, stratified by the outcome{together}."
        )
