"""Draws the figures as SVG."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from studyplan.methods.registry import classes_in
from studyplan.record.exhibits import Chart
from studyplan.record.results import figure_name
from studyplan.record.run_record import RunRecord
from studyplan.reporting import curves
from studyplan.reporting.canvas import BLUE, GREY, ORANGE, Drawer, label, panels, report_style, to_svg
from studyplan.reporting.contrast_figure import draw_contrast

MOST_CONTRASTS = 12


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    svg: bytes
    data: dict[str, pd.DataFrame]


def draw_figures(record: RunRecord) -> dict[str, Figure]:
    with report_style():
        return {figure.name: figure for figure in (*_charts(record), *_test_figures(record), *_model_figures(record))}


def _charts(record: RunRecord) -> Iterator[Figure]:
    found = classes_in("studyplan.reporting.charts")
    drawers = {each.kind: each for each in found if issubclass(each, Drawer) and hasattr(each, "kind")}
    for chart in (item for section in record.sections for item in section.items if isinstance(item, Chart)):
        data = {part: record.chart_data[f"{chart.name}-{part}"] for part in chart.parts}
        yield Figure(chart.name, chart.caption, to_svg(drawers[chart.kind]().draw(data, chart.labels)), data)


def _test_figures(record: RunRecord) -> Iterator[Figure]:
    for at, (test, summary) in enumerate(record.results.tests.items()):
        table, outcome = record.tables["tests"], record.plan.outcome
        counts = record.plan.test[at].reads_raw_counts
        for position, contrast in enumerate(summary.contrasts[:MOST_CONTRASTS]):
            name = figure_name(at, position)
            parts = [part for part in ("variation", "top") if f"{name}-{part}" in record.chart_data]
            if contrast.features_tested > 1 or parts:
                canvas, caption, data = draw_contrast(
                    contrast,
                    table[(table["test"] == test) & (table["contrast"] == contrast.contrast)],
                    {part: record.chart_data[f"{name}-{part}"] for part in parts},
                    counts=counts,
                    outcome=None if outcome.grouped else outcome.columns[0],
                )
                yield Figure(name, caption, to_svg(canvas), data)


def _model_figures(record: RunRecord) -> Iterator[Figure]:
    series = {
        name: record.tables[table]
        for name, table in (("validated", "predictions"), ("as written", "predictions_as_written"))
        if table in record.tables
    }
    if series:
        outcome = record.plan.outcome
        yield (
            _risk_figure(series, outcome.coded_levels[1])
            if outcome.grouped
            else _value_figure(series, outcome.columns[0])
        )


def _stacked(frames: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([frame.assign(series=name) for name, frame in frames.items()], ignore_index=True)


def _colour(name: str) -> str:
    return BLUE if name == "validated" else ORANGE


def _risk_figure(series: dict[str, pd.DataFrame], positive: str) -> Figure:
    rocs = {name: curves.roc(predictions, positive) for name, predictions in series.items()}
    groups = {name: curves.calibration(predictions, positive) for name, predictions in series.items()}
    canvas, (left, right) = panels(2)
    for panel in (left, right):
        panel.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.8)
        panel.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for name in series:
        left.plot(
            rocs[name]["false_positive_rate"],
            rocs[name]["sensitivity"],
            color=_colour(name),
            label=name,
        )
        right.plot(
            groups[name]["predicted"],
            groups[name]["observed"],
            "o-",
            color=_colour(name),
            markersize=4,
        )
    left.set(xlabel="1 − specificity", ylabel="Sensitivity")
    left.legend(loc="lower right")
    right.set(xlabel=label(f"Predicted risk of {positive}"), ylabel="Observed share")
    caption = (
        "Held-out predictions. Left: the ROC curve, averaged over folds; the diagonal is chance. Right: calibration, "
        "in equal-sized groups of predicted risk; points on the diagonal mean that the risks are right."
    )
    return Figure("model", caption, to_svg(canvas), {"roc": _stacked(rocs), "calibration": _stacked(groups)})


def _value_figure(series: dict[str, pd.DataFrame], outcome: str) -> Figure:
    points = {name: curves.agreement(predictions) for name, predictions in series.items()}
    canvas, (panel,) = panels(1)
    for name, some in points.items():
        panel.plot(some["predicted"], some["observed"], "o", color=_colour(name), markersize=3, label=name)
        panel.axline((some["observed"].mean(),) * 2, slope=1, color=GREY, linestyle="--", linewidth=0.8)
    panel.set(xlabel=label(f"Predicted {outcome}"), ylabel="Observed")
    panel.legend(loc="best")
    caption = f"Calibration: observed {outcome} against the held-out prediction, averaged over repeats."
    return Figure("model", caption, to_svg(canvas), {"calibration": _stacked(points)})
