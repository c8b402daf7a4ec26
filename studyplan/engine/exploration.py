"""Runs the exploratory methods."""

from studyplan.engine.pipeline import Pipeline
from studyplan.progress import Progress
from studyplan.record.exhibits import Exhibits


def explore(pipeline: Pipeline, progress: Progress) -> Exhibits:
    return Exhibits()
