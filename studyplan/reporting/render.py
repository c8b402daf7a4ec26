"""Writes the rendered files of a run folder."""

import json
from pathlib import Path

from studyplan.record.csv_tables import write_csv
from studyplan.record.folder import RENDERED
from studyplan.record.run_record import RunRecord
from studyplan.reporting.figures import draw_figures
from studyplan.reporting.page import render_page
from studyplan.reporting.pdf import NoPangoError, to_pdf


def render(record: RunRecord, folder: Path) -> tuple[list[str], NoPangoError | None]:
    """The files written, the index of them first; and if there is no PDF among them, why."""
    figures = draw_figures(record)
    page = render_page(record, figures)
    contents = {"report.html": page.encode(), **{f"figures/{name}.svg": each.svg for name, each in figures.items()}}
    data = {
        f"record/figures/{name}-{part}.csv": frame
        for name, each in figures.items()
        for part, frame in each.data.items()
    }
    names = [*contents, *data, "report.pdf"]
    lack = None
    try:
        contents["report.pdf"] = to_pdf(page)
    except NoPangoError as error:
        lack = error
    contents = {RENDERED: json.dumps(names, indent=1).encode(), **contents}
    for name in [*contents, *data]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name in data:
            write_csv(data[name], folder / name)
        else:
            (folder / name).write_bytes(contents[name])
    return [*contents, *data], lack
