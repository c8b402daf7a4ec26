"""Initial data analysis: what the data look like before any test."""

from studyplan.engine.pipeline import Pipeline
from studyplan.progress import Progress
from studyplan.record.exhibits import Exhibits


def describe(pipeline: Pipeline, progress: Progress) -> Exhibits:
    return Exhibits()
