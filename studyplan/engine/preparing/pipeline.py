"""Filters and preprocessing, fitted to any number of training sets."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from studyplan.data.dataset import Dataset
from studyplan.data.positions import step_positions
from studyplan.data.samples import Samples
from studyplan.data.unprepared import unprepared
from studyplan.engine.prediction.feature_groups import feature_groups
from studyplan.engine.preparing.genes import feature_names, genes_of
from studyplan.methods.fitted import FittedStep
from studyplan.methods.method import Step
from studyplan.methods.training import Note, Target, TrainingSet
from studyplan.numerics.arrays import Floats, Ints, Mask, group_means


class Preparation(ABC):
    """The prepared features that a model starts from: those of one matrix, or of several side by side."""

    samples: Samples
    whole: TrainingSet
    """All samples, after steps that were fitted to all of them."""

    @cached_property
    @abstractmethod
    def features(self) -> list[str]:
        """The name of each column of `whole`."""

    @property
    @abstractmethod
    def assays(self) -> Mapping[str | None, "Pipeline"]:
        """In the order of their columns. The one matrix of a plan without assays has no name."""

    @abstractmethod
    def fit_steps(self, weights: Floats) -> tuple[FittedStep, ...]:
        """The fit of every step to one training set."""

    def with_outcome(self, training: TrainingSet, target: Target | None = None) -> TrainingSet:
        """Only the outcomes of its own rows are handed over."""
        return replace(training, target=(target or self.samples.model_target).only(training.weights > 0))


class Pipeline(Preparation):
    """Building it fits every step to all samples: that serves the tests, and any step with `fit_on: all`."""

    def __init__(self, samples: Samples, dataset: Dataset) -> None:
        self.samples, self.dataset = samples, dataset
        self.steps = [step for _, step in samples.plan.steps()]
        self.genes = genes_of(samples.plan, dataset.matrix.annotation)
        self._start = replace(
            unprepared(samples.plan, dataset.matrix.values, dataset.context),
            genes=self.genes.codes if self.genes else None,
            positions=step_positions(samples.plan, dataset.matrix.features, dataset.matrix.annotation),
            feature_groups=feature_groups(samples.plan, dataset.matrix.annotation),
            units=self._padded(samples.fold_groups) if samples.plan.model else None,
        )
        self.fitted_to_all: list[FittedStep] = []
        self._shared: dict[int, tuple[TrainingSet, Floats]] = {}
        self._memory: dict[object, tuple[TrainingSet, Any]] = {}
        self.notes: list[list[Note]] = []
        self.features_after: list[Mask] = []
        self.whole = self._start
        for at, step in enumerate(self.steps):
            self.fitted_to_all.append(step.fit_to_all(self.as_seen_by(step, self.whole)))
            self.notes.append(list(self.fitted_to_all[at].notes(self.whole)))
            before, self.whole = self.whole, self._through(at, self.fitted_to_all[at], self.whole)
            if samples.plan.model and not step.learns and self.whole.matrix is not before.matrix:
                self._shared[at] = before, self.whole.matrix
            self.features_after.append(self.whole.features)

    @cached_property
    def features(self) -> list[str]:
        """The name of each column of `whole`. After `collapse` it is the gene's, which a dropped column may share."""
        return feature_names(self.samples.plan, self.dataset.matrix.features, self.dataset.matrix.annotation)

    @property
    def assays(self) -> Mapping[str | None, "Pipeline"]:
        return {None: self}

    @property
    def gives_own_matrices(self) -> bool:
        """Whether training sets may end with a matrix each: from gaps, or a step that cannot be shared."""
        if self._start.has_gaps or self.whole.has_gaps:
            return True
        masks_differ = values_differ = False
        for at, step in enumerate(self.steps):
            unshared = at in self._shared and (values_differ or (masks_differ and not step.per_feature))
            if unshared or (step.rewrites_values and not step.imputes):
                return True
            masks_differ |= step.learns
            values_differ |= step.erases_spread
        return False

    def prepare(self, weights: Sequence[Floats], targets: Sequence[Target] | None = None) -> list[TrainingSet]:
        """One training set for each vector of row weights, after every step. `targets` replace the study's outcome."""
        trainings = [self._unprepared(each) for each in weights]
        for at, step in enumerate(self.steps):
            if not step.imputes or any(training.has_gaps for training in trainings):
                trainings = [after for _, after in self._fit_step(at, trainings, targets)]
        return trainings

    def fit_steps(self, weights: Floats) -> tuple[FittedStep, ...]:
        """The fits that `prepare` makes for one training set, and an imputer's even where it has no gaps."""
        fits, training = [], self._unprepared(weights)
        for at in range(len(self.steps)):
            ((fit, training),) = self._fit_step(at, [training], None)
            fits.append(fit)
        return tuple(fits)

    def _unprepared(self, weights: Floats) -> TrainingSet:
        return replace(self._start, weights=self._with_controls(weights), memory=self._memory)

    def _fit_step(
        self, at: int, trainings: list[TrainingSet], targets: Sequence[Target] | None
    ) -> Iterator[tuple[FittedStep, TrainingSet]]:
        step = self.steps[at]
        # A step that learns nothing is never frozen: its fit to all would carry the features that those had left.
        if step.fit_on == "all" and step.learns:
            fits = [self.fitted_to_all[at]] * len(trainings)
        else:
            own = zip(trainings, targets or repeat(None), strict=False)
            fits = step.fit_each([self.as_seen_by(step, training, target) for training, target in own])
            trainings = [
                replace(training, fold_notes=(*training.fold_notes, *fit.fold_notes(training)))
                for fit, training in zip(fits, trainings, strict=True)
            ]
        return ((fit, self._through(at, fit, training)) for fit, training in zip(fits, trainings, strict=True))

    def before(self, position: int) -> TrainingSet:
        """All samples as they reach the step at this position. Worked out again, so that no matrix is held for it."""
        training = self._start
        for at in range(position):
            training = self._through(at, self.fitted_to_all[at], training)
        return training

    def as_seen_by(self, step: Step, training: TrainingSet, target: Target | None = None) -> TrainingSet:
        return self.with_outcome(training, target) if step.reads_outcome else training

    def _with_controls(self, of_samples: Floats) -> Floats:
        return np.concatenate([of_samples, np.zeros(len(self.dataset.matrix.values) - len(of_samples))])

    def _through(self, at: int, fit: FittedStep, training: TrainingSet) -> TrainingSet:
        step = self.steps[at]
        if self._is_shared(at, training):
            training = training.with_matrix(self._shared[at][1])
        elif step.merges_replicates:
            training = training.with_matrix(self._replicate_means(training.scaled_matrix()))
        else:
            training = fit.onto(training)
        if step.merges_replicates:
            # Every replicate's row now holds the mean, and the first counts for all.
            counts = np.isin(np.arange(len(training.weights)), self.samples.analysed)
            training = replace(training, weights=training.weights * counts)
            if depths := training.depths:
                factors = self._replicate_means(depths.factors[:, None])[:, 0]
                training = replace(training, depths=replace(depths, factors=factors))
        corrected = training.corrected or step.corrects_batches
        return replace(training, scale=step.scale_after(training.scale), corrected=corrected)

    def _replicate_means(self, values: Floats) -> Floats:
        """Each row becomes the mean of its replicates; a control has none."""
        groups = self._padded(self.samples.replicates)
        return group_means(values, groups)[groups]

    def _padded(self, groups: Ints) -> Ints:
        """Each control is a group of its own."""
        return np.concatenate([groups, groups.max() + 1 + np.arange(len(self.dataset.matrix.values) - len(groups))])

    def _is_shared(self, at: int, training: TrainingSet) -> bool:
        """Whether a step that learns nothing would give this set the matrix that it gave all samples."""
        if at not in self._shared:
            return False
        taken = self._shared[at][0]
        same_features = self.steps[at].per_feature or np.array_equal(training.features, taken.features)
        return training.holds_values_of(taken) and same_features
