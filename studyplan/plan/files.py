"""The `data` section: which files hold the study, and which samples are in it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from studyplan.methods.options import (
    Conditions,
    Label,
    Labels,
    OneOrMore,
    Options,
    Scale,
    Shorthand,
    Some,
    option,
    refuse,
)


class SheetFile(Options):
    """The sample sheet: one row a sample. A bare path stands for `file`."""

    file: Label = Field(description="Its path, relative to the plan.")
    id: Label | None = option(None, "The column of sample ids; by default the first.")


class FeatureColumns(Options):
    """The features of a table that also holds other things. A bare list stands for `names`."""

    names: Some[Label] | None = option(None, "Each feature by name.")
    first: Label | None = option(None, "The first of a run of features.", alias="from")
    last: Label | None = option(None, "The last of that run.", alias="to")

    @model_validator(mode="after")
    def _list_or_run(self) -> Self:
        if (self.names is None) != (self.first is not None) or (self.first is None) != (self.last is None):
            raise refuse("`columns` is a list or a run", "write `[a, b]` or `{from: a, to: z}`")
        return self


class OutOfRange(Options):
    """Cells that mean beyond the assay's range, which is not the same as not measured."""

    below: Labels = option((), "The texts of cells below it, such as `OOR <`.")
    above: Labels = option((), "The texts of cells above it.")


class MatrixFile(Options):
    """The measurements. A bare path stands for `file`."""

    file: Label | None = option(None, "Its path, relative to the plan; may wait until the data exist.")
    scale: Scale = option("numeric", "What the values are.", "Nothing is assumed of values of an unstated scale.")
    samples_in: Literal["columns", "rows"] | None = option(None, "By default, wherever the sheet's ids are found.")
    sample_prefix: str | None = option(None, "Text that stands before each sample's id in the matrix.")
    columns: Annotated[FeatureColumns, Shorthand("names", takes_list=True)] | None = option(
        None, "Only these features are read."
    )
    missing_values: Labels = option((), "Cells that mean not measured, besides empty ones, `NA`, `NaN` and the like.")
    out_of_range: OutOfRange | None = option(None, "Such cells are gaps until the step `out-of-range` fills them.")
    annotation: Label | None = option(None, "A table with a row for each feature, its id first.")
    other_samples: Literal["refuse", "ignore"] = option(
        "refuse",
        "What to do with samples that the sheet does not list.",
        "A sample that is missing from the sheet may have been lost by mistake.",
    )


class Exclusion(Options):
    """One sample that is left out."""

    sample: Label = Field(description="Its id.")
    reason: Label = Field(description="Why; printed in the report.")


class Controls(Options):
    """Control samples. Filters and corrections use them; tests and models never do."""

    column: Label = Field(description="The column of the sheet that marks them.")
    qc: Labels = option((), "Its values for quality-control pools.")
    blank: Labels = option((), "Its values for blanks.")

    @model_validator(mode="after")
    def _marks_some(self) -> Self:
        if not (self.qc or self.blank) or set(self.qc) & set(self.blank):
            raise refuse("controls are QC pools or blanks", "give `qc`, `blank` or both, with different values")
        return self


class Data(Options):
    """The files, and the samples to take from them."""

    samples: Annotated[SheetFile, Shorthand("file")] | None = option(None, "The sample sheet.")
    matrix: Annotated[MatrixFile, Shorthand("file")] | None = option(None, "The measurements.")
    controls: Controls | None = option(None, "QC pools and blanks.")
    include: Conditions = option({}, "`{column: value or values}`: only samples that meet all conditions are used.")
    exclude: Annotated[tuple[Exclusion, ...], OneOrMore(dump_alone=False)] = option((), "Samples to leave out.")
