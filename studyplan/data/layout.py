"""The design matrix of one test. Rules judge the very arrays that the engine then fits."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from studyplan.data.samples import Samples
from studyplan.methods.tests.base import FeatureTest
from studyplan.numerics.arrays import Floats, Ints, Mask, group_means, indicators, recode
from studyplan.numerics.linear import contrast_variances, span
from studyplan.plan.design import Outcome


@dataclass(frozen=True)
class Contrast:
    label: str
    weights: Floats
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Layout:
    """One row for each analysed sample. Averaged replicates have the average of their rows."""

    members: Mask
    """The rows of the sheet that are in it."""
    rows: Ints
    """The row of the sheet that stands for each of its own."""
    terms: Floats
    contrasts: list[Contrast]
    covariates: dict[str, Floats]
    batches: dict[str, Floats]
    adjusts_for_batch: bool
    units: dict[str, Ints]
    """Codes of the design's units that hold several rows, smallest unit first."""
    incomplete: dict[str, Mask]
    """The rows of the sheet that left for a gap in each column."""

    def nuisance(self, *blocks: Iterable[Floats]) -> Floats:
        return np.hstack([np.ones((len(self.rows), 1)), *(block for each in blocks for block in each)])

    def variance(self, contrast: Contrast, *blocks: Iterable[Floats]) -> float:
        """Of the contrast's estimate beside these blocks, in residual variances; infinite if it cannot be estimated."""
        if not len(self.rows):
            return np.inf
        return float(contrast_variances(self.terms, span(self.nuisance(*blocks)), contrast.weights[None])[0])

    def unit_blocks(self, keys: Iterable[str]) -> list[Floats]:
        return [indicators(self.units[key]) for key in keys]

    @cached_property
    def fixed_units(self) -> dict[str, tuple[str, ...]]:
        """For each contrast, the units that can be fixed effects: those within which it varies."""
        return {
            contrast.label: tuple(
                key for key in self.units if np.isfinite(self.variance(contrast, self.unit_blocks([key])))
            )
            for contrast in self.contrasts
        }

    def blocking(self, contrast: Contrast) -> list[Floats]:
        """The units and batches that a test which can adjusts this contrast for."""
        batches = self.batches.values() if self.adjusts_for_batch else ()
        return [*self.unit_blocks(self.fixed_units[contrast.label]), *batches]

    def adjustments(self, contrast: Contrast) -> Floats:
        return self.nuisance(self.blocking(contrast), self.covariates.values())

    def compared(self, contrast: Contrast) -> Mask:
        """Its rows in either group of the contrast; all of them for a continuous outcome."""
        return self.terms @ np.abs(contrast.weights) > 0 if contrast.levels else np.ones(len(self.rows), dtype=bool)


def _contrasts(outcome: Outcome, test: FeatureTest | None) -> list[Contrast]:
    if not outcome.grouped:
        return [Contrast(outcome.columns[0], np.ones(1))]
    levels = outcome.coded_levels
    pairs = test.contrasts if test and isinstance(test.contrasts, tuple) else [(each, levels[0]) for each in levels[1:]]
    return [
        Contrast(
            f"{level} vs {against}",
            np.array([(each == level) - (each == against) for each in levels], float),
            (level, against),
        )
        for level, against in pairs
    ]


def layout_of(samples: Samples, test: FeatureTest | None) -> Layout:
    """Without a test: each level against the reference in all samples, those of no known batch as one more batch."""
    plan, sheet, target = samples.plan, samples.sheet, samples.target
    covariates = [name for name in (test.adjust_for or () if test and test.adjusts else ()) if name in sheet.columns]
    batches = [name for name in plan.batch_columns if name in sheet.columns]
    adjusts_for_batch = test is None or (test.adjusts and plan.batches is not None and plan.batches.adjust)

    members = sheet.meets(test.include) if test and test.include and not sheet.planned else np.ones(len(sheet), bool)
    incomplete = {}
    for column in [*covariates, *(batches if test and adjusts_for_batch else ())]:
        incomplete[column] = members & np.isin(samples.replicates, samples.replicates[sheet.gaps(column)])
        members = members & ~incomplete[column]
    groups = recode(samples.replicates[members])
    first = np.unique(groups, return_index=True)[1]
    order = np.argsort(first)

    def averaged(block: Floats) -> Floats:
        return block[members] if len(first) == len(groups) else group_means(block[members], groups)[order]

    def covariate(column: str) -> Floats:
        if column in plan.design.categorical or column in batches:
            return averaged(indicators(sheet.codes(column)))
        return _centred(averaged(sheet.numbers(column, "correct the cell")[:, None]))

    rows = np.flatnonzero(members)[first[order]]
    units = {
        key: recode(samples.together((column,))[rows])
        for key, column in plan.design.units.items()
        if column in sheet.columns
    }
    return Layout(
        members,
        rows,
        indicators(target.values[rows].astype(np.intp), target.classes)
        if target.classes
        else _centred(target.values[rows, None]),
        _contrasts(plan.outcome, test),
        {column: covariate(column) for column in covariates},
        {column: averaged(indicators(sheet.codes(column))) for column in batches},
        adjusts_for_batch,
        {key: codes for key, codes in units.items() if codes.max(initial=-1) + 1 < len(rows)},
        {column: gaps for column, gaps in incomplete.items() if gaps.any()},
    )


def _centred(column: Floats) -> Floats:
    """Large values, such as years, would otherwise look like the intercept. A constant becomes exactly zero."""
    shifted = column - column[:1]
    return shifted - float(shifted.sum()) / max(len(column), 1)
