"""Gathers what the template shows, and fills it."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from studyplan.methods.metrics.catalogue import METRICS
from studyplan.methods.tests.base import STATUSES
from studyplan.plan.amendments import setting_text
from studyplan.plan.decision import Decision
from studyplan.record.results import ContrastSummary, Results, ValidationSummary, figure_name
from studyplan.record.run_record import RunRecord
from studyplan.reporting.effects import effect_meaning
from studyplan.reporting.figures import MOST_CONTRASTS, Figure
from studyplan.reporting.fonts import font_faces
from studyplan.reporting.standing import standing_lines
from studyplan.reporting.summary import cohort_mark, design_line, digits, headlines, p_value, with_interval
from studyplan.wording import listed

_TOP_FEATURES = 10
_TOP_WEIGHTS = 15
_MOST_COLUMNS = 4
_MOST_WEIGHT_COLUMNS = 7
_FONTS_GO_HERE = "<style></style>"
_COLUMN_MEANINGS = {
    "Validated": "Validated: on held-out samples, with every step refitted in every training set.",
    "As written": "As written: by the plan's own procedure, which the findings show to be flawed.",
    "Apparent": "Apparent: on the training samples, and so too good.",
    "External": "External: the final model, unchanged, on that cohort.",
    "Clinical only": "Clinical only: a model without the features, validated on the same folds.",
    "Gain": "Gain: the validated figure minus the clinical model's; for an error, below zero is better.",
    "Batch only": "Batch only: a model that knows only the batch, validated on the same folds.",
}


@dataclass(frozen=True)
class ContrastSection:
    test: str
    method: str
    summary: ContrastSummary
    meaning: str
    figure: Figure | None
    top: list[dict[str, object]]


@dataclass(frozen=True)
class MetricTable:
    meanings: list[str]
    columns: dict[str, dict[str, str]]


def fill(template: str, **values: object) -> str:
    """A self-contained page, with the fonts that its text needs."""
    environment = Environment(
        loader=PackageLoader("studyplan.templates", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"digits": digits, "p": p_value, "count": "{:,}".format}
    environment.filters |= {
        "code": _code,
        "sentence": _sentence,
        "listed": listed,
        "uri": _uri,
        "interval": with_interval,
        "setting": setting_text,
    }
    page = environment.get_template(template).render(**values)
    # The user's text is escaped, so only the template can hold this tag.
    return page.replace(_FONTS_GO_HERE, f"<style>{font_faces(page)}</style>", 1)


def render_page(record: RunRecord, figures: dict[str, Figure]) -> str:
    validation = record.results.validation
    details = [section for section in record.sections if section.chapter == "prediction"]
    return fill(
        "report.html",
        record=record,
        study=record.plan.study,
        figures=figures,
        design_line=design_line(record),
        standing=standing_lines(record),
        headlines=headlines(record),
        threats=[each for each in record.results.findings if each.severity != "note"],
        flow=_flow(record.decisions),
        listed_samples=len(record.tables["samples"]),
        contrasts=list(_contrast_sections(record, figures)),
        most_contrasts=MOST_CONTRASTS,
        statuses=STATUSES,
        validation=validation,
        metric_tables=_metric_tables(record.results, validation) if validation else [],
        metric_titles={name: metric.title for name, metric in METRICS.items()},
        model_sections=details,
        model_figure=None if details else figures.get("model"),
        model_weights=_top_weights(record.tables["model"]) if validation else pd.DataFrame(),
    )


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


def _top_weights(model: pd.DataFrame) -> pd.DataFrame:
    """A column for each of many classes would not fit; the last columns sum them up."""
    shown = model if model.shape[1] <= _MOST_WEIGHT_COLUMNS else model.iloc[:, [0, -2, -1]]
    return shown.head(_TOP_WEIGHTS)


def _metric_tables(results: Results, validation: ValidationSummary) -> list[MetricTable]:
    """The model's own figures, its rivals', and the external cohorts', a few columns to a table."""
    own = {"Validated": validation.metrics, "As written": validation.as_written, "Apparent": validation.apparent}
    rivals = {"Clinical only": validation.baseline, "Gain": validation.gain, "Batch only": validation.batch_only}
    cohorts = {
        f"External: {name}{cohort_mark(results, name)}": figures
        for name, figures in (validation.external or {}).items()
    }
    first, second = (
        [
            (title, {name: with_interval(figure, name) for name, figure in figures.items()})
            for title, figures in group.items()
            if figures
        ]
        for group in (own | cohorts, rivals)
    )
    groups = [first + second] if len(first + second) <= _MOST_COLUMNS else [first, second]
    parts = (dict(group[at : at + _MOST_COLUMNS]) for group in groups for at in range(0, len(group), _MOST_COLUMNS))
    return [
        MetricTable(list(dict.fromkeys(_COLUMN_MEANINGS[title.partition(":")[0]] for title in part)), part)
        for part in parts
    ]
