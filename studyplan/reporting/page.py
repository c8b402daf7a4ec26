"""Gathers what the template shows, and fills it."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from studyplan.methods.metrics.catalogue import METRICS
from studyplan.methods.tests.base import STATUSES
from studyplan.plan.decision import Decision
from studyplan.record.results import ContrastSummary, figure_name
from studyplan.record.run_record import RunRecord
from studyplan.reporting.effects import effect_meaning
from studyplan.reporting.figures import MOST_CONTRASTS, Figure
from studyplan.reporting.fonts import font_faces
from studyplan.reporting.summary import design_line, digits, headlines, with_interval
from studyplan.wording import listed

_TOP_FEATURES = 10
_TOP_WEIGHTS = 15
_FONTS_GO_HERE = "<style></style>"


@dataclass(frozen=True)
class ContrastSection:
    test: str
    method: str
    summary: ContrastSummary
    meaning: str
    figure: Figure | None
    top: list[dict[str, object]]


def render_page(record: RunRecord, figures: dict[str, Figure]) -> str:
    environment = Environment(
        loader=PackageLoader("studyplan.templates", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"digits": digits, "p": _p_value, "count": "{:,}".format}
    environment.filters |= {
        "code": _code,
        "sentence": _sentence,
        "listed": listed,
        "uri": _uri,
        "interval": with_interval,
    }
    validation = record.results.validation
    page = environment.get_template("report.html").render(
        record=record,
        study=record.plan.study,
        figures=figures,
        design_line=design_line(record),
        headlines=headlines(record),
        threats=[each for each in record.results.findings if each.severity != "note"],
        flow=_flow(record.decisions),
        listed_samples=len(record.tables["samples"]),
        contrasts=list(_contrast_sections(record, figures)),
        most_contrasts=MOST_CONTRASTS,
        statuses=STATUSES,
        validation=validation,
        metric_columns=_metric_columns(record),
        metric_titles={name: metric.title for name, metric in METRICS.items()},
        model_figure=figures.get("model"),
        model_weights=record.tables["model"].head(_TOP_WEIGHTS) if validation else pd.DataFrame(),
    )
    # The user's text is escaped, so only the template can hold this tag.
    return page.replace(_FONTS_GO_HERE, f"<style>{font_faces(page)}</style>", 1)


def _sentence(message: str) -> str:
    """A message may start with a column's name, whose letter case is the user's."""
    ours = message.startswith(("the ", "a ", "in the ", "samples ", "settings ", "many ", "most "))
    return message[0].upper() + message[1:] if ours else message


def _code(text: str) -> Markup:
    """Shows what stands between backticks as code."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return escape(text)
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts))


def _p_value(value: float) -> str:
    return "< 1e−300" if value < 1e-300 else (f"{value:#.2g}" if value >= 1e-3 else f"{value:.1e}").replace("-", "−")


def _uri(figure: Figure) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(figure.svg).decode()}"


def _flow(decisions: list[Decision]) -> dict[str, list[Decision]]:
    decisions = [each for each in decisions if each.stage != "alternative"]
    return {
        "samples": [each for each in decisions if each.counts == "samples"],
        "features": [each for each in decisions if each.counts == "features"],
    }


def _contrast_sections(record: RunRecord, figures: dict[str, Figure]) -> Iterator[ContrastSection]:
    for at, (name, summary) in enumerate(record.results.tests.items()):
        table = record.tables["tests"]
        for position, contrast in enumerate(summary.contrasts[:MOST_CONTRASTS]):
            rows = table[(table["test"] == name) & (table["contrast"] == contrast.contrast) & table["p_value"].notna()]
            top = [
                {str(k): v for k, v in row.items()}
                for row in rows.nsmallest(_TOP_FEATURES, "p_value").to_dict("records")
            ]
            meaning = effect_meaning(contrast, record.plan.outcome.columns[0])
            yield ContrastSection(name, summary.method, contrast, meaning, figures.get(figure_name(at, position)), top)


def _metric_columns(record: RunRecord) -> dict[str, dict[str, str]]:
    validation = record.results.validation
    if validation is None:
        return {}
    columns = {"Validated": validation.metrics, "As written": validation.as_written, "Apparent": validation.apparent}
    return {
        title: {name: with_interval(figure, name) for name, figure in figures.items()}
        for title, figures in columns.items()
        if figures
    }
