"""How much memory a run will take beyond the matrices that it has read. `benchmarks/memory.py` measures the same."""

from collections.abc import Sequence
from dataclasses import dataclass

from joblib import cpu_count

from studyplan.data.dataset import Dataset
from studyplan.engine.machines.site import current_site
from studyplan.memory import require_room, room
from studyplan.plan.model import Plan

_FOR_LIBRARIES = 200e6
"""Compiled code, figures and the PDF."""
_FOR_A_BLOCK = 100e6
_FOR_A_TESTED_FEATURE = 300


@dataclass(frozen=True)
class Footprint:
    """In bytes."""

    shared: float
    a_worker: float

    def total(self, jobs: int) -> float:
        return self.shared + jobs * self.a_worker


def footprint(plan: Plan, dataset: Dataset) -> Footprint:
    values = dataset.matrix.values
    steps = [step for _, step in plan.steps()]
    prepared = min(len(plan.preprocess), 2)
    shared = (
        _FOR_LIBRARIES + values.nbytes * (0.5 + prepared) + _FOR_A_TESTED_FEATURE * values.shape[1] * len(plan.test)
    )
    if plan.model is None:
        return Footprint(shared, 0)
    own_matrices = any(step.rewrites_values for step in steps)
    return Footprint(shared, _FOR_A_BLOCK + values.nbytes * (2 if own_matrices else 0.5))


def affordable_jobs(studies: Sequence[tuple[Plan, Dataset]], jobs: int | None) -> int:
    """Refuses a run that cannot fit. Without `jobs`, there is one worker a core, as far as memory allows."""
    prints = [footprint(*study) for study in studies]
    if current_site().cluster:  # only the fit to all samples is made here
        jobs = 1
    if jobs is None:
        left = room()
        jobs = max((n for n in range(1, cpu_count() + 1) if all(each.total(n) <= left for each in prints)), default=1)
    samples, features = studies[0][1].matrix.values.shape
    task = f"analysing {features:,} features of {samples:,} samples" + f" with {jobs} workers" * (jobs > 1)
    remedy = "use fewer `--jobs`, or " * (jobs > 1) + "ask for more memory, or leave features out of the file"
    require_room(max(each.total(jobs) for each in prints), task, remedy)
    return jobs
