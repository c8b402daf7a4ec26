"""A plan in the making, and its text with a comment on each guess."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from studyplan.plan.loader import plan_from_bytes
from studyplan.plan.model import Plan

SCHEMA_FILE = "plan.schema.json"
_HEADER = (
    f"# yaml-language-server: $schema={SCHEMA_FILE}\n"
    "# A draft from `studyplan init`. Look over each guess, then use `studyplan check` and `studyplan run`.\n"
)


@dataclass
class Draft:
    """Settings by dotted key, one or two levels deep, in the order in which they are written."""

    path: Path
    settings: dict[str, tuple[Any, str]] = field(default_factory=dict)

    def put(self, key: str, value: object, guessed_from: str = "") -> None:
        self.settings[key] = value, guessed_from

    def extend(self, key: str, more: dict[str, Any], guessed_from: str) -> None:
        """Adds to a mapping, and to its comment."""
        value, why = self.settings.get(key, ({}, ""))
        self.put(key, {**value, **more}, "; ".join(filter(None, [why, guessed_from])))

    def text(self) -> str:
        lines, section = [_HEADER + "studyplan: 1"], ""
        order = list(Plan.model_fields)
        for key in sorted(self.settings, key=lambda key: order.index(key.partition(".")[0])):
            (value, why), (top, _, inner) = self.settings[key], key.partition(".")
            if top != section:
                lines += ["", f"{top}:"] if inner else [""]
            section, indent = top, "  " * bool(inner)
            written = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**9)
            if why:
                lines.append(f"{indent}# guess: {''.join(filter(str.isprintable, why))}")
            lines.append(f"{indent}{inner or top}: {written.strip()[1:-1]}")
        return "\n".join(lines) + "\n"

    def plan(self) -> Plan:
        return plan_from_bytes(self.text().encode(), f"the draft of {self.path.name}", self.path.parent)
