"""The data before and after each batch correction."""

from studyplan.engine.pipeline import Pipeline
from studyplan.progress import Progress
from studyplan.record.exhibits import Exhibits


def show_corrections(pipeline: Pipeline, progress: Progress) -> Exhibits:
    return Exhibits()
