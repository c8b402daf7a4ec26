"""Writes the files that follow from the code: the JSON Schemas and the reference pages."""

import json
from pathlib import Path

from studyplan.manual.pages import key_pages, method_pages, rule_pages
from studyplan.plan.schema import plan_schema
from studyplan.record.results import Results

ROOT = Path(__file__).parent.parent
_NOTICE = "<!-- Written by scripts/generate.py from the code; edit the code. -->"


def generated() -> dict[str, str]:
    pages = {
        "plan-keys": ("Plan keys", key_pages()),
        "methods": ("Methods", method_pages()),
        "rules": ("Rules", rule_pages()),
    }
    schemas = {"plan": plan_schema(), "results": Results.model_json_schema()}
    return {
        **{f"docs/{name}.md": f"{_NOTICE}\n# {title}\n\n{text}" for name, (title, text) in pages.items()},
        **{f"schemas/{name}.schema.json": json.dumps(schema, indent=1) + "\n" for name, schema in schemas.items()},
    }


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).write_text(text, encoding="utf-8")
