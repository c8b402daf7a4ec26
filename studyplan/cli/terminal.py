"""Printing, and the progress line."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from studyplan.progress import Progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_SECONDS_BETWEEN_LINES = 5


def say(text: str, *, err: bool = False) -> None:
    """Users' text may hold control characters, which a terminal would obey, or letters that it cannot show."""
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    text = _CONTROL.sub("?", text).encode(encoding, "replace").decode(encoding)
    level = r"^(error|warning|note)(\[[a-z-]+\])?(?=:)"
    typer.echo(
        re.sub(level, lambda found: typer.style(found[0], _COLOURS[found[1]], bold=True), text, flags=re.M), err=err
    )


def complain(text: str) -> None:
    say(text, err=True)


@contextmanager
def progress_line() -> Iterator[Progress]:
    """A bar in a terminal. In a log, a line now and then, once the work has proved long."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(work: str, done: int, total: int) -> None:
            nonlocal last
            if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
                complain(f"{work}: {done:,} of {total:,}" if total else work)
                last = time.monotonic()

        yield log
        return

    from rich import console, progress

    columns = [progress.SpinnerColumn(), progress.TextColumn("{task.description}", markup=False), progress.BarColumn()]
    with progress.Progress(
        *columns, progress.TimeRemainingColumn(), console=console.Console(stderr=True), transient=True
    ) as bar:

        def draw(work: str, done: int, total: int) -> None:
            if not bar.tasks or bar.tasks[0].description != work:
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(work, total=total or None)
            bar.update(bar.task_ids[0], completed=done)

        yield draw
