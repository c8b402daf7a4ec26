"""The run folder appears whole or not at all, and replaces nothing but an earlier run."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from studyplan.errors import StudyplanError
from studyplan.interrupts import writing
from studyplan.wording import listed

RECORD = "record/run.json"
MANIFEST = "record/hashes.json"
"""The files that the engine wrote, with their SHA-256."""
RENDERED = "record/rendered.json"
"""The same for the files that the report wrote."""

_DESKTOP_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_replaceable(folder: Path) -> None:
    remedy = "choose another folder with `--out`"
    if (folder.resolve().parent / RECORD).is_file():
        raise StudyplanError(f"{folder} would lie inside another run's folder\n   remedy: {remedy}")
    if not folder.exists():
        return
    if not folder.is_dir():
        raise StudyplanError(f"{folder} is a file\n   remedy: {remedy}")
    if folder.resolve() in (Path.cwd(), *Path.cwd().parents):
        raise StudyplanError(
            f"{folder} holds the current folder, and a run replaces its folder whole\n   remedy: {remedy}"
        )
    if not (folder / RECORD).is_file():
        if any(each.name not in _DESKTOP_LITTER for each in folder.iterdir()):
            raise StudyplanError(f"{folder} is neither empty nor an earlier run\n   remedy: {remedy}")
        return
    own = listed_in(folder / MANIFEST) | listed_in(folder / RENDERED)
    at_risk = [
        name
        for name in sorted(files_in(folder) - {MANIFEST, RENDERED})
        if name not in own or own[name] != sha256_of(folder / name)
    ]
    if at_risk:
        message = (
            f"{folder} holds files that were added or changed after its run, and would be lost: {listed(at_risk, 5)}"
        )
        raise StudyplanError(f"{message}\n   remedy: move them, or {remedy}")


def files_in(folder: Path) -> set[str]:
    """Links count as files, and are not followed."""
    files = (each for each in folder.rglob("*") if each.is_symlink() or not each.is_dir())
    return {each.relative_to(folder).as_posix() for each in files if each.name not in _DESKTOP_LITTER}


def require_plain_run(folder: Path) -> None:
    """A run folder may come from anyone, and a link in it could lead a reader or a writer anywhere."""
    if not ((folder / RECORD).is_file() or (folder / MANIFEST).is_file()):
        raise StudyplanError(f"{folder} is not a run folder\n   remedy: give the folder that `studyplan run` wrote")
    for name in sorted(files_in(folder)):
        if (folder / name).is_symlink() or not (folder / name).is_file():
            raise StudyplanError(f"{folder}: {name} is a link or no plain file\n   remedy: put the file in its place")


def listed_in(index: Path) -> dict[str, str]:
    try:
        return dict(json.loads(index.read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError):
        return {}


def write_index(folder: Path, index: str, names: Iterable[str]) -> None:
    hashes = {name: sha256_of(folder / name) for name in sorted(names)}
    (folder / index).parent.mkdir(exist_ok=True)
    (folder / index).write_text(json.dumps(hashes, indent=1) + "\n", encoding="utf-8")


@contextmanager
def scratch_beside(folder: Path) -> Iterator[Path]:
    """A private folder on the same file system, so that what is made there can be renamed into place."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with writing():
        scratch = Path(tempfile.mkdtemp(prefix=f".{folder.name}-", dir=folder.parent))
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Gives an empty folder, which takes the place of `folder` if the block ends well."""
    with scratch_beside(folder) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        yield new
        require_replaceable(folder)
        try:
            if folder.exists():
                folder.rename(old)
            new.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)
