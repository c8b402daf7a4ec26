"""A method's sentence in the future tense, for a plan that is yet to be carried out.

Sentences are written once, in the past. A main verb becomes future, and that of a dependent clause present. A contract
test holds every method to the verbs that are known here.
"""

import re
from typing import Any, Protocol

from studyplan.methods.options import Options

_PRESENT = {"was": "is", "were": "are", "had": "has", "could": "can", "did": "does"}
_ACTIVE = {
    **{"kept": "keep", "divided": "divide", "used": "use", "stood": "stand", "got": "get", "gave": "give"},
    **{"drew": "draw", "selected": "select", "dropped": "drop", "followed": "follow"},
    **{"took": "take", "chose": "choose", "grew": "grow", "made": "make", "came": "come", "became": "become"},
}
"""Most are participles too, so they count only in a clause that has no other main verb."""
_AUXILIARY = re.compile(rf"\b({'|'.join(_PRESENT)})\b( not\b)?")
_ACTION = re.compile(rf"(?<!\bthe )(?<!\bbe )(?<!\bis )(?<!\bare )(?<!\bbeen )\b({'|'.join(_ACTIVE)})\b")
_DEPENDENT = re.compile(
    r"\b(?:(?:if|unless|whose|where|when|until|once)(?: [^\s,]+)*|(?:that|which)(?: [^\s,]+){0,2}) $", re.I
)
_CLAUSE_END = re.compile(r"((?<=[.;:]) )")
_PLURAL = re.compile(r"\b(?:they|[a-z]+[^su\W]s(?: that| which)?) $")
_SHIELD = "\ue000"
"""Put inside users' text, so that no pattern matches there."""


class Worded(Protocol):
    def sentence(self) -> str: ...


def in_future(method: Worded) -> str:
    shielded: Worded = _shielded(method)
    return future(shielded.sentence()).replace(_SHIELD, "")


def future(text: str) -> str:
    """`text` holds no words of the user's."""
    return "".join(map(_clause, _CLAUSE_END.split(text)))


def _clause(clause: str) -> str:
    done, rest = "", clause
    while verb := _AUXILIARY.search(rest):
        before, (word, negation) = rest[: verb.start()], verb.groups("")
        if _DEPENDENT.search(before):
            plural = {"had": "have", "did": "do"}.get(word) if _PLURAL.search(before) else None
            done += f"{before}{plural or _PRESENT[word]}{negation}"
        elif word == "could":
            done += f"{before}can{negation.strip()}"
        else:
            done += f"{before}will{negation}{ {'had': ' have', 'did': ''}.get(word, ' be') }"
        rest = rest[verb.end() :]
    done += rest
    return done if re.search(r"\bwill\b", done) else _ACTION.sub(lambda verb: f"will {_ACTIVE[verb[1]]}", done, 1)


def _shielded(value: Any) -> Any:
    if isinstance(value, Options):
        return value.model_copy(update={name: _shielded(each) for name, each in value})
    if isinstance(value, tuple):
        return tuple(map(_shielded, value))
    if isinstance(value, dict):
        return {_shielded(key): _shielded(each) for key, each in value.items()}
    if isinstance(value, str):
        verbs = "|".join([*_PRESENT, *_ACTIVE, "will", "if", "unless", "whose", "where", "when", "that", "which"])
        return re.sub(
            rf"\b({verbs})\b|[.;:](?= )", lambda word: f"{word[0][0]}{_SHIELD}{word[0][1:]}", value, flags=re.I
        )
    return value
