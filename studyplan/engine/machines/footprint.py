"""How much memory a run will take beyond the matrices that it has read. `benchmarks/peaks.py` checks it."""

from collections.abc import Sequence
from dataclasses import dataclass

from joblib import cpu_count

from studyplan.data.assays import Measured
from studyplan.engine.machines.site import current_site
from studyplan.memory import require_room, room
from studyplan.plan.model import Plan

_FOR_LIBRARIES = 200e6
"""Compiled code, figures and the PDF."""
_FOR_A_BLOCK = 50e6
_FOR_A_TESTED_FEATURE = 300


@dataclass(frozen=True)
class Footprint:
    """In bytes."""

    shared: float
    a_worker: float

    def total(self, jobs: int) -> float:
        return self.shared + jobs * self.a_worker


def footprint(plan: Plan, study: Measured) -> Footprint:
    """Counts copies of the matrix."""
    assays = study.assays.values()
    size, features = sum(each.matrix.values.nbytes for each in assays), _features(study)
    joined = plan.model is not None or any(each.joins_assays for each in plan.explore)
    copies = 0.3 + min(len(plan.preprocess), 2) + (joined and len(assays) > 1)
    shared = _FOR_LIBRARIES + size * copies + _FOR_A_TESTED_FEATURE * features * len(plan.test)
    shared += max((each.memory(len(study.cohort.sheet), features) for each in plan.explore), default=0)
    if (model := plan.model) is None:
        return Footprint(shared, 0)
    to_fit = 0.5 if model.select else 3 if any(each.keeps_samples for each in model.learner) else 1
    to_prepare = 2.5 if any(step.rewrites_values for _, step in plan.steps()) else 0
    to_fill = any(each.survey.tally.sample_gaps.any() for each in assays)
    return Footprint(shared, _FOR_A_BLOCK + size * (to_fit + max(to_prepare, 1.5 * to_fill)))


def _features(study: Measured) -> int:
    return sum(len(each.matrix.features) for each in study.assays.values())


def affordable_jobs(studies: Sequence[tuple[Plan, Measured]], jobs: int | None) -> int:
    """Refuses a run that cannot fit. Without `jobs`, there is one worker a core, as far as memory allows."""
    prints = [footprint(*study) for study in studies]
    if current_site().cluster:  # only the fit to all samples is made here
        jobs = 1
    if jobs is None:
        left = room()
        jobs = max((n for n in range(1, cpu_count() + 1) if all(each.total(n) <= left for each in prints)), default=1)
    samples, features = len(studies[0][1].cohort.sheet), _features(studies[0][1])
    task = f"analysing {features:,} features of {samples:,} samples" + f" with {jobs} workers" * (jobs > 1)
    remedy = "use fewer `--jobs`, or " * (jobs > 1) + "ask for more memory, or leave features out of the file"
    require_room(max(each.total(jobs) for each in prints), task, remedy)
    return jobs
