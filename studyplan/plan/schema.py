"""The plan's JSON Schema, for editors."""

from typing import Any

from studyplan.plan.model import Plan


def plan_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Plan.model_json_schema()}
