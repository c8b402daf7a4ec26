from typing import Literal

import numpy as np

from studyplan.methods.literature import SMYTH
from studyplan.methods.tests.base import Comparison, Estimates, FeatureTest, t_estimates
from studyplan.numerics.arrays import Floats
from studyplan.numerics.linear import fit_features


class Limma(FeatureTest):
    """The linear model with each feature's variance shrunk towards a prior that is estimated from all features."""

    citations = (SMYTH,)

    method: Literal["limma"]

    def sentence(self) -> str:
        return (
            "A linear model was fitted to each feature, and its effects given two-sided moderated t-tests with "
            "empirical Bayes shrinkage of the variances (the limma method)."
        )

    def estimate(self, values: Floats, comparison: Comparison) -> Estimates:
        from studyplan.numerics.moderation import estimate_prior, moderate

        fit = fit_features(values, comparison.terms, comparison.nuisance, comparison.contrasts)
        prior = estimate_prior(fit.variance, fit.df)
        variance, df = moderate(fit.variance, fit.df, prior)
        note = (
            (
                f"Variances were shrunk towards {prior.variance:.4g}, with {prior.df:.3g} prior degrees of freedom.",
                "These match the mean and the spread of the features' log variances.",
            )
            if prior.df
            else ("Variances were not moderated.", "A prior needs two features with a residual variance.")
        )
        return t_estimates(fit.count, fit.effect, np.sqrt(fit.unscaled * variance), df, note)
