"""`verify`."""

from pathlib import Path
from typing import TYPE_CHECKING

from studyplan.api.commands import PathLike, file_errors
from studyplan.progress import Progress, silent

if TYPE_CHECKING:
    from studyplan.auditing.verification import Verification


def verify(
    folder: PathLike, data_root: PathLike | None = None, *, jobs: int | None = None, progress: Progress = silent
) -> "Verification":
    """Check a run folder's hashes and log, run its plan again, and compare the results. It changes nothing.

    Inputs are sought under `data_root`, by default the folder's parent, and nothing outside the two is read.
    """
    from studyplan.auditing.audit import audited
    from studyplan.auditing.verification import verify_run
    from studyplan.engine.execute import execute

    with file_errors():
        root = None if data_root is None else Path(data_root)
        return verify_run(
            Path(folder),
            root,
            lambda stored, plan: (audited if stored.results.audit else execute)(plan, jobs, progress),
        )
