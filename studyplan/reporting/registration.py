"""The registration as a document."""

from collections.abc import Iterator
from typing import Any

from studyplan.plan.amendments import setting_text
from studyplan.record.registration import Registration
from studyplan.reporting.filling import fill


def render_registration(registration: Registration) -> str:
    plan = registration.settled or registration.plan
    return fill("registration.html", registration=registration, study=plan["study"], settings=list(_rows(plan, "")))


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
