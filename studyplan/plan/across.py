"""The sections that take a test further: across cohorts, and along the genome."""

from typing import Annotated, Literal

from pydantic import Field

from studyplan.methods.options import Count, Label, Options, Positive, Probability, option
from studyplan.methods.positions import OnChromosomes


class Cohorts(Options):
    """Several studies in one sheet. Each test runs in each cohort, and its effects are pooled.

    The column also counts as one of batches. A bare name stands for `column`.
    """

    column: Label = Field(description="The column of the sheet that names each sample's cohort.")
    pooling: Literal["fixed", "random"] = option(
        "fixed",
        "Which pooled effect is the test's result; the other stands beside it. `fixed` asks for the average effect in "
        "these cohorts, and `random` for that in cohorts like them, which takes five or more to have much power.",
        "A few cohorts say too little of how cohorts vary to support a test of thousands of features.",
    )


class Regions(OnChromosomes):
    """Runs of neighbouring features that move together in each contrast of `test`, as in methylation."""

    max_gap: Positive = option(
        500, "The greatest distance between neighbours in a region.", "Methylation is alike over some hundred bases."
    )
    p_below: Probability = option(
        0.05, "Each feature of a region has an unadjusted p-value below this.", "Weak neighbours can add up."
    )
    min_features: Count = option(2, "The fewest features in a region.", "A lone feature is the test's to find.")
    permutations: Annotated[Count, Field(le=1_000_000)] = option(
        999, "How many permutations of the outcome.", "A p-value near 0.05 then has a standard error of 0.007."
    )
    level: Probability = option(0.05, "The bound on the chance of any false region in a contrast.", "5% is customary.")
