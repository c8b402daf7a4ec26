"""The one place where work is spread over workers.

A block holds all that its result depends on, seeds included, and blocks are cut by the size of the data alone. So
neither the number of workers nor their order changes a result.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from joblib import Parallel, delayed

from studyplan.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def cut(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


@dataclass(frozen=True)
class Workers:
    jobs: int
    progress: Progress

    def map(
        self, title: str, work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item], size: int
    ) -> list[Result]:
        """One result for each item, in order; `work` gets `size` of them at a time."""
        results: list[Result] = []
        self.progress(title, 0, len(items))
        # The solvers release the interpreter's lock, so threads run side by side on one copy of the matrix.
        parallel = Parallel(self.jobs, prefer="threads", return_as="generator")
        for done in parallel(delayed(work)(block) for block in cut(items, size)):
            results += done
            self.progress(title, len(results), len(items))
        return results
