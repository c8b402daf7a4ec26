"""The tables of a model: its predictions, its folds and its terms."""

import numpy as np
import pandas as pd

from studyplan.engine.crossvalidation import CrossValidation, HeldOut
from studyplan.engine.scoring import prediction_rows
from studyplan.methods.fitted_model import FittedModel
from studyplan.record.run_record import TEXT


def prediction_table(loops: CrossValidation, held_out: HeldOut) -> pd.DataFrame:
    tables = []
    for repeat, own in enumerate(held_out.repeats, 1):
        labels = loops.samples.splittable.labels
        folds = np.array(labels)[own.folds] if labels else own.folds + 1
        places = (folds, 1) if loops.scheme.overlaps else (repeat, folds)
        tables.append(prediction_rows("study", loops.samples, own, *places))
    return pd.concat(tables).sort_values("repeat", kind="stable", ignore_index=True)


def fold_table(loops: CrossValidation, held_out: HeldOut) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "repeat": fold.split.repeat,
            "fold": loops.label(fold.split),
            **loops.trainer.setting(fold.choice),
            "features": int(fold.used.sum()),
        }
        for fold in held_out.folds
    )


def term_names(loops: CrossValidation, model: FittedModel) -> list[str]:
    """Of each column of the predictor."""
    features = loops.pipeline.features
    names = model.reduction.names if model.reduction else [features[column] for column in model.columns.tolist()]
    if model.clinical:
        names += model.clinical.names(loops.model.clinical, loops.trainer.stager.categorical)
    return [names[at] for at in model.predictor.columns.tolist()]


def model_table(loops: CrossValidation) -> pd.DataFrame:
    model = loops.final.trained.model
    return pd.DataFrame({"feature": pd.array(term_names(loops, model), dtype=TEXT), **model.predictor.weights()})
