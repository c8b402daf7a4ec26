"""One entry of the decision log."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Stage = Literal["plan", "data", "check", "prepare", "describe", "explore", "test", "model", "validation", "alternative"]
Decider = Literal["plan", "default", "rule", "data"]


class Decision(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    stage: Stage
    what: str
    why: str
    by: Decider
    counts: Literal["samples", "features"] | None = None
    """What `before` and `after` count."""
    before: int | None = None
    after: int | None = None
    dropped: tuple[str, ...] = ()


def decided(stage: Stage, by: Decider, what: str, why: str) -> Decision:
    return Decision(stage=stage, by=by, what=what, why=why)


def dropped(decision: Decision, counts: Literal["samples", "features"], before: int, ids: list[str]) -> Decision:
    update = {"counts": counts, "before": before, "after": before - len(ids), "dropped": tuple(ids)}
    return decision.model_copy(update=update)
