"""What the report shows of how well a model predicts."""

from studyplan.engine.performance.chapter import NullScores, cohort_items, performance_exhibits

__all__ = ["NullScores", "cohort_items", "performance_exhibits"]
