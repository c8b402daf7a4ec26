"""Writes the rendered files of a run folder."""

from pathlib import Path

from studyplan.record.csv_tables import write_csv
from studyplan.record.folder import RENDERED, write_index
from studyplan.record.run_record import RunRecord
from studyplan.reporting.figures import draw_figures
from studyplan.reporting.page import render_page
from studyplan.reporting.pdf import NoPangoError, to_pdf


def render(record: RunRecord, folder: Path) -> tuple[list[str], NoPangoError | None]:
    """The files written, and if there is no PDF among them, why."""
    figures = draw_figures(record)
    page = render_page(record, figures)
    contents = {"report.html": page.encode(), **{f"figures/{name}.svg": each.svg for name, each in figures.items()}}
    data = {
        f"record/figures/{name}-{part}.csv": frame
        for name, each in figures.items()
        for part, frame in each.data.items()
    }
    lack = None
    try:
        contents["report.pdf"] = to_pdf(page)
    except NoPangoError as error:
        lack = error
    for name in [*contents, *data]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name in data:
            write_csv(data[name], folder / name)
        else:
            (folder / name).write_bytes(contents[name])
    write_index(folder, RENDERED, [*contents, *data])
    return [*contents, *data, RENDERED], lack
