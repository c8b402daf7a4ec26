"""`init`."""

import os
from pathlib import Path

from studyplan.api.commands import PathLike
from studyplan.errors import StudyplanError
from studyplan.progress import Progress, silent


def init(
    samples: PathLike, matrix: PathLike, outcome: str, out: PathLike = "plan.yaml", *, progress: Progress = silent
) -> Path:
    """Draft a commented plan from the files, and return its path. It never relates the matrix to the outcome."""
    from studyplan.drafting.draft import draft_plan

    path = Path(out)
    if path.exists():
        raise StudyplanError(f"{path} exists already\n   remedy: name another file with `--out`")
    if not path.parent.is_dir():
        raise StudyplanError(f"there is no folder {path.parent}\n   remedy: create it, or name another with `--out`")
    folder = path.parent.resolve()
    relative = (
        Path(os.path.relpath(Path(file).parent.resolve(), folder), Path(file).name) for file in (samples, matrix)
    )
    sheet_file, matrix_file = (file.as_posix() for file in relative)
    text = draft_plan(path, sheet_file, matrix_file, outcome, progress)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
    return path
