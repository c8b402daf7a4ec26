"""The outer and the inner loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from joblib import Parallel, delayed

from studyplan.engine.trainer import Choice, Trained, Trainer
from studyplan.errors import MethodError
from studyplan.methods.metrics.catalogue import METRICS
from studyplan.methods.metrics.measures import Scored
from studyplan.methods.schemes.kfold import KFold
from studyplan.methods.training import Note
from studyplan.numerics.arrays import Floats, Ints
from studyplan.numerics.splitting import Purpose, divided, stratified_folds, stream
from studyplan.wording import counted


@dataclass(frozen=True)
class Split:
    """Repeats and folds count from 1. The final model, which trains on every row, has 0 for both."""

    repeat: int
    fold: int
    weights: Floats


@dataclass(frozen=True)
class Fold:
    predicted: Floats
    choice: Choice
    features: int
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class HeldOut:
    """The predictions for the analysed rows in each repeat, and what was fitted in each fold."""

    repeats: list[Scored]
    folds: list[Fold]


class CrossValidation:
    def __init__(self, trainer: Trainer, scheme: KFold) -> None:
        self.trainer, self.scheme, self.samples = trainer, scheme, trainer.pipeline.samples
        self.tuning = trainer.model.tuning
        self.groups = self.samples.fold_groups
        self.everything = Split(0, 0, np.ones(len(self.groups)))
        self.folds = self._outer_folds()
        self.splits = [
            Split(repeat, int(fold) + 1, (folds != fold).astype(np.float64))
            for repeat, folds in enumerate(self.folds, 1)
            for fold in np.unique(folds)
        ]
        self._require_feasible()

    def run(self, jobs: int, advance: Callable[[int], None]) -> HeldOut:
        """Blocks of folds are cut by the size of the data alone, so the number of workers never changes a result."""
        unnested = self.tuning.fit_on == "all" and self.trainer.model.has_choices
        fixed = self._choose_on_reported_folds() if unnested else None
        size = ceil(self.trainer.sets_at_once / (self.tuning.folds or 1))
        size = min(size, 5) if self.trainer.model.has_choices else size
        blocks = [self.splits[start : start + size] for start in range(0, len(self.splits), size)]
        predicted = np.full((len(self.folds), len(self.groups)), np.nan)
        fitted: list[Fold] = []
        # The solvers release the interpreter's lock, so threads run side by side on one copy of the matrix.
        work = Parallel(jobs, prefer="threads", return_as="generator")
        for block, results in zip(blocks, work(delayed(self._block)(block, fixed) for block in blocks), strict=True):
            for split, fold in zip(block, results, strict=True):
                predicted[split.repeat - 1, self._held_out(split.weights)] = fold.predicted
            fitted += results
            advance(len(block))
        rows = self.samples.analysed
        repeats = [self.scored(rows, values[rows], folds) for values, folds in zip(predicted, self.folds, strict=True)]
        return HeldOut(repeats, fitted)

    def final(self) -> tuple[Choice, Trained]:
        (choice,) = self._tune([self.everything])
        return choice, next(self.trainer.fit([self.everything.weights], [choice]))

    def inner_folds(self, split: Split) -> Ints:
        rng = stream(self.samples.plan.study.seed, Purpose.INNER_FOLDS, split.repeat, split.fold)
        return self._deal(split.weights, self.tuning.folds or 2, rng)

    def scored(self, rows: Ints, predicted: Floats, folds: Ints) -> Scored:
        return Scored(self.samples.target.values[rows], predicted, folds[rows], self.trainer.model.threshold or 0.5)

    def _outer_folds(self) -> list[Ints]:
        plan, sheet = self.samples.plan, self.samples.sheet
        if given := self.scheme.fold_column:
            if divided(self.samples.replicates, sheet.codes(given)).any():
                message = "replicates that are averaged lie in different folds"
                raise plan.error(("validation", "fold_column"), message, "give them one fold, or remove `fold_column`")
            return [sheet.codes(given)]
        streams = (stream(plan.study.seed, Purpose.OUTER_FOLDS, at) for at in range(self.scheme.repeats or 1))
        return [self._deal(self.everything.weights, self.scheme.folds or 2, rng) for rng in streams]

    def _require_feasible(self) -> None:
        """No waiver gets past this, and a mended plan has met no rule."""
        samples, inner = self.samples, (self.tuning.folds or 2) if self.trainer.model.has_choices else 0
        if (units := len(np.unique(self.groups))) < (self.scheme.folds or 2):
            message = f"{counted(units, 'independent unit')} cannot fill {self.scheme.folds} folds"
            raise samples.plan.error(("validation", "folds"), message, "use fewer folds, or add subjects")
        for split in self.splits:
            rows = split.weights > 0
            # Each inner training set needs a unit of each class, or two units of a continuous outcome.
            needed = 1 + bool(inner) + (not samples.target.classes)
            if samples.most_folds(rows) < needed or len(np.unique(self.groups[rows])) < inner:
                which = " of one class" if samples.target.classes else ""
                message = f"fold {split.fold} leaves too few independent units{which} to train on"
                raise samples.plan.error(
                    ("validation",), message, "add subjects, change the folds, or leave the model out"
                )

    def _deal(self, weights: Floats, count: int, rng: np.random.Generator) -> Ints:
        """The fold of each row that has weight, and -1 for the others."""
        target, rows = self.samples.target, weights > 0
        folds = np.full(len(rows), -1, dtype=np.intp)
        folds[rows] = stratified_folds(target.values[rows], self.groups[rows], count, rng, classes=target.classes > 0)
        return folds

    def _held_out(self, weights: Floats, among: Floats | None = None) -> Ints:
        rows = self.samples.analysed
        return rows.compress((weights[rows] == 0) & (among is None or among[rows] > 0))

    def _block(self, splits: Sequence[Split], fixed: Choice | None) -> list[Fold]:
        try:
            choices = [fixed] * len(splits) if fixed else self._tune(splits)
            fits = self.trainer.fit([split.weights for split in splits], choices)
            return [
                Fold(
                    fit.predict(self._held_out(split.weights))[:, 0],
                    choice,
                    len(fit.predictor.columns),
                    tuple(dict.fromkeys(fit.view.fold_notes)),
                )
                for split, choice, fit in zip(splits, choices, fits, strict=True)
            ]
        except MethodError as error:
            if len(splits) > 1:  # fitted alone, the fold at fault names itself
                for split in splits:
                    self._block([split], fixed)
                raise
            message = f"in fold {splits[0].fold} of repeat {splits[0].repeat}, {error}"
            raise MethodError(message, row=error.row, column=error.column) from None

    def _tune(self, splits: Sequence[Split]) -> list[Choice]:
        paths = self.trainer.paths([split.weights for split in splits])
        if not self.trainer.model.has_choices:
            return [Choice(0, float(only[0])) for (only,) in paths]
        inner = [self.inner_folds(split) for split in splits]
        scores = self._score_settings([split.weights for split in splits], inner, paths)
        return [self._choose([scored], own) for scored, own in zip(scores, paths, strict=True)]

    def _choose_on_reported_folds(self) -> Choice:
        (paths,) = self.trainer.paths([self.everything.weights])
        count = len(self.folds)
        return self._choose(self._score_settings([self.everything.weights] * count, self.folds, [paths] * count), paths)

    def _score_settings(self, weights: list[Floats], folds: list[Ints], paths: list[list[Floats]]) -> list[Scored]:
        """Cross-validate every setting within each of some training sets, all in one call."""
        owners = [
            (at, weights[at] * (own != fold)) for at, own in enumerate(folds) for fold in np.unique(own[own >= 0])
        ]
        held_out = [self._held_out(inner, weights[at]) for at, inner in owners]
        predictions = self.trainer.predict_paths([w for _, w in owners], held_out, [paths[at] for at, _ in owners])
        scores = []
        for at, own in enumerate(folds):
            parts = [part for part, (owner, _) in enumerate(owners) if owner == at]
            rows = np.concatenate([held_out[part] for part in parts])
            scores.append(self.scored(rows, np.vstack([predictions[part] for part in parts]).T, own))
        return scores

    def _choose(self, repeats: list[Scored], paths: list[Floats]) -> Choice:
        metric = METRICS[self.tuning.metric or ""]

        def gain(scored: Scored) -> Floats:
            return metric.tuning_sign * metric.measure(scored, np.ones(len(scored.observed)))

        gains = np.mean([gain(scored) for scored in repeats], axis=0)
        if np.isnan(gains).all():
            raise MethodError(f"no setting has a `{self.tuning.metric}` in the inner loop; tune by another metric")
        best = int(np.nanargmax(gains))
        margin = 1e-12 * abs(gains[best])
        if self.tuning.rule == "one-se":
            margin += np.mean([_standard_error(scored, lambda part: gain(part)[best]) for scored in repeats])
        settings = [Choice(at, float(value)) for at, path in enumerate(paths) for value in path]
        return settings[int(np.argmax(gains >= gains[best] - margin))]


def _standard_error(scored: Scored, score: Callable[[Scored], float]) -> float:
    """Of the mean over folds, each weighted by its size. A fold in which the score does not exist is passed over."""
    folds, sizes = np.unique(scored.folds, return_counts=True)
    values = np.array([score(scored.of(scored.folds == fold)) for fold in folds])
    values, sizes = values[np.isfinite(values)], sizes[np.isfinite(values)]
    if len(values) < 2:
        return 0.0
    return float(
        np.sqrt(np.average((values - np.average(values, weights=sizes)) ** 2, weights=sizes) / (len(values) - 1))
    )
