"""Scores new files with a locked model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from studyplan.data.matrix import Matrix
from studyplan.data.new_matrix import NewFiles, read_new
from studyplan.data.sheet import Sheet
from studyplan.engine.new_samples import clinical_of, positions_of, prepare, why_needed
from studyplan.errors import DataError, MethodError, StudyplanError
from studyplan.methods.context import Context
from studyplan.methods.training import Note
from studyplan.numerics.arrays import Floats, Ints
from studyplan.progress import Progress
from studyplan.record.locked import LockedModel, ModelInput
from studyplan.record.model_folder import damaged, load_model
from studyplan.wording import counted, listed, offer

_OF_THE_VALUES = ("missing_values", "out_of_range")
"""These options say what cells mean, however the file is laid out."""


def predict_files(folder: Path, files: NewFiles, progress: Progress) -> tuple[pd.DataFrame, list[Note]]:
    locked = load_model(folder)
    with threadpool_limits(1), _as_damage(folder):
        (own,) = locked.inputs
        guesses = _guesses(own, files)
    sheet, matrix = _read(own, guesses, progress)
    name = str(files.matrix["file"])
    _require_columns(locked, sheet if files.samples else None)
    with threadpool_limits(1), _as_damage(folder):
        return _scores(locked, own, sheet, matrix, name)


@contextmanager
def _as_damage(folder: Path) -> Iterator[None]:
    """The files are checked before they reach the model, so arrays that do not fit each other are the model's own."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, MethodError) as error:
        raise damaged(folder, f"its parts do not fit together: {error}") from None


def _guesses(own: ModelInput, files: NewFiles) -> list[NewFiles]:
    """First as the study's files were laid out, then as plain ones. What the user states holds in both."""
    matrix, sheet = own.reading.options("matrix"), own.reading.options("sheet")
    plain = {key: matrix[key] for key in _OF_THE_VALUES if key in matrix}
    files, guesses = replace(files, id_column=sheet.get("id")), list[NewFiles]()
    for each, other in product((matrix, plain), (sheet, {})):
        guess = replace(files, matrix={**each, **files.matrix}, samples=files.samples and {**other, **files.samples})
        guesses += [guess] * (guess not in guesses)
    return guesses


def _read(own: ModelInput, guesses: list[NewFiles], progress: Progress) -> tuple[Sheet, Matrix]:
    features = (*own.features, *own.reading.landmarks)
    for files in guesses[:-1]:
        try:
            return read_new(files, features, own.reading.annotation, progress)
        except StudyplanError:
            continue
    return read_new(guesses[-1], features, own.reading.annotation, progress)


def _require_columns(locked: LockedModel, sheet: Sheet | None) -> None:
    uses = locked.sheet_columns
    if absent := [column for column in uses if sheet is None or column not in sheet.columns]:
        needs = f"the model needs {listed(f'`{column}` {uses[column]}' for column in absent)}"
        if sheet is None:
            raise DataError(f"{needs}\n   remedy: give a sample sheet with `--samples`")
        remedy = f"add or rename the column; {offer(absent[0], list(sheet.columns))}"
        raise DataError(f"{sheet.name} lacks {counted(len(absent), 'column')}: {needs}\n   remedy: {remedy}")
    if sheet is not None and locked.replicate_columns:
        for row in np.flatnonzero(sheet.gaps(locked.replicate_columns[0]))[:1]:
            raise sheet.error(row, f"has no `{locked.replicate_columns[0]}`", "fill it in")


def _columns(own: ModelInput, matrix: Matrix, name: str) -> Ints:
    remedy = "give a matrix that holds them under these ids, or run the plan again on the features that both have"
    columns = positions_of(own.features, matrix.features, name, why_needed(own), remedy)
    if "repeated_ids" not in own.reading.options("matrix"):
        found, own_names = set(matrix.features), set(own.features)
        for feature in (each for each in own.features if f"{each} (2)" in found and f"{each} (2)" not in own_names):
            raise DataError(f"{name} holds the feature `{feature}` more than once\n   remedy: keep one of them")
    return columns


def _scores(
    locked: LockedModel, own: ModelInput, sheet: Sheet, matrix: Matrix, name: str
) -> tuple[pd.DataFrame, list[Note]]:
    columns = _columns(own, matrix, name)
    values, sides = matrix.values[:, columns], None if matrix.out_of_range is None else matrix.out_of_range[:, columns]
    groups = sheet.combinations(locked.replicate_columns) if locked.replicate_columns else np.arange(len(sheet))
    prepared = prepare(own, values, sides, sheet, groups)
    if 2 * prepared.off_scale.sum() > len(sheet):
        found = " ".join(f"{what} {why}" for what, why in prepared.notes)
        message = f"{name}: its values are not on the model's scale, `{own.scale}`, and were not scored\n   {found}"
        raise DataError(f"{message}\n   remedy: give the values as the study's matrix had them, before any step")
    clinical, of_clinical = clinical_of(locked, sheet)
    predicted = locked.model.predict(prepared.values, Context.plain(len(sheet)), clinical)
    table, notes = _table(locked, predicted), [*prepared.notes, *of_clinical]
    measured = ~np.isnan(values).all(axis=1) if sides is None else (~np.isnan(values) | (sides != 0)).any(axis=1)
    if (unscored := prepared.off_scale | (~np.isin(groups, groups[measured]) & (len(columns) > 0))).any():
        table.loc[unscored] = None
        what = f"Left {counted(int(unscored.sum()), 'sample')} without a score: {listed(sheet.ids[unscored], 5)}."
        notes.append((what, "They have no value in any feature that the model needs, or are on another scale."))
    table.insert(0, "sample", sheet.ids.tolist())
    return table, notes


def _table(locked: LockedModel, predicted: Floats) -> pd.DataFrame:
    levels, model = np.array(locked.levels, dtype=object), locked.model
    if predicted.ndim == 2:
        chances = {f"probability_{level}": each for level, each in zip(levels, predicted.T, strict=True)}
        return pd.DataFrame({"predicted": levels[predicted.argmax(axis=1)], **chances})
    table = pd.DataFrame({"predicted": predicted})
    if model.threshold is not None:
        table["call"] = levels[(predicted >= model.threshold).astype(np.intp)]
    if model.hazard is not None and locked.horizon is not None:
        table["risk"] = model.hazard.risks(predicted, np.array([locked.horizon]))[:, 0]
    return table
