"""`init`."""

import json
import os
from contextlib import suppress
from pathlib import Path

from studyplan.api.commands import PathLike
from studyplan.errors import StudyplanError
from studyplan.plan.schema import plan_schema
from studyplan.progress import Progress, silent


def init(
    samples: PathLike, matrix: PathLike, outcome: str, out: PathLike = "plan.yaml", *, progress: Progress = silent
) -> Path:
    """Draft a commented plan from the files, and return its path. It never relates the matrix to the outcome.

    The schema that editors complete it from is written beside it, unless it is there.
    """
    from studyplan.drafting.draft import draft_plan
    from studyplan.drafting.text import SCHEMA_FILE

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
    with suppress(FileExistsError), path.with_name(SCHEMA_FILE).open("x", encoding="utf-8") as file:
        json.dump(plan_schema(), file, indent=2)
    return path
