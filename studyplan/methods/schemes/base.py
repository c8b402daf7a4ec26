from typing import ClassVar

from studyplan.methods.method import Method
from studyplan.methods.metrics.catalogue import MetricName
from studyplan.methods.options import Label, Some, option

UNGROUPED = ("none",)


class Scheme(Method):
    tag = "scheme"
    holds_out: ClassVar[bool] = True

    group_by: Some[Label] | None = option(
        None, "Columns whose samples stay in one fold, or `none`; by default the design's units."
    )
    metric: MetricName | None = option(None, "The primary metric; by default `auc`, or `r2` for a continuous outcome.")

    @property
    def grouping(self) -> tuple[str, ...]:
        return () if self.group_by in (None, UNGROUPED) else self.group_by or ()

    @property
    def given_folds(self) -> str | None:
        """The column of the sheet that says which samples are held out together."""
        return None
