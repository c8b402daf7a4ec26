"""Initial data analysis: what the data look like as they came. One module a section of the report."""

from studyplan.engine.initial.chapter import describe

__all__ = ["describe"]
