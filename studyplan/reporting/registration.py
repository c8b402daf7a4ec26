"""The registration as a document."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from studyplan.plan.amendments import setting_text
from studyplan.record.privacy import without_folders
from studyplan.record.registration import Registration
from studyplan.reporting.canvas import report_style, to_svg
from studyplan.reporting.charts.curves import Curves
from studyplan.reporting.filling import fill


def render_registration(registration: Registration) -> str:
    registration = without_folders(registration, (each.file for each in registration.files.values()))
    plan = registration.settled or registration.plan
    settings, curve = list(_rows(plan, "")), _power_curve(registration)
    return fill("registration.html", registration=registration, study=plan["study"], settings=settings, curve=curve)


def _power_curve(registration: Registration) -> bytes | None:
    data = {part: pd.DataFrame(columns) for part, columns in registration.power_chart.items()}
    with report_style():
        return to_svg(Curves().draw(data, {"heights": "own"})) if data else None


def _rows(value: Any, path: str) -> Iterator[tuple[str, str]]:
    """A row for each method, and for each other setting."""
    if isinstance(value, dict) and not value.keys() & {"method", "scheme", "reason"} and path.count(".") < 1:
        for key, each in value.items():
            yield from _rows(each, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for each in value:
            yield path, setting_text(each)
    elif value not in ([], {}) or path == "batches.columns":
        yield path, setting_text(value)
