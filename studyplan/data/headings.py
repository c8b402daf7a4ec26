"""What the name of a column or row says about it."""

import re
from collections.abc import Collection, Iterable

SUMS = frozenset({"total", "totals", "sum", "grand total"})
_SUMMARIES = SUMS | {"mean", "average", "median"}
_TRAIT = re.compile(
    r"(age|sex|gender|bmi|batch|plate|injection)([\W_].*)?|unnamed([\W_]*\d.*)?"
    r"|((sample|patient|subject|run)[\W_]?)?(id|no|number|order|group|class|label)"
    r"|sample|patient|subject|index|weight|height|time|event|status|outcome|treatment|stage|grade|dose|site|year",
    re.IGNORECASE,
)
_IDS = re.compile(r"(sample|patient|subject|feature|gene|entrez|entrez.?gene|probe|)[\W_]?(ids?|name|)", re.IGNORECASE)


def names_ids(name: str) -> bool:
    return any(map(str.isalpha, name)) and _IDS.fullmatch(name) is not None


def is_summary(name: str) -> bool:
    return name.lower().rstrip(":") in _SUMMARIES


def is_trait(name: str) -> bool:
    """Whether it is a usual name for something about a sample that the assay did not measure."""
    return is_summary(name) or _TRAIT.fullmatch(name) is not None


def in_other_case(header: Collection[str], names: Iterable[str]) -> dict[str, str]:
    """Each heading that stands for one of `names` in another letter case, where no other could, and that name."""
    names = list(names)
    fitting = {
        name: [each for each in header if each.casefold() == name.casefold()] for name in names if name not in header
    }
    return {found[0]: name for name, found in fitting.items() if len(found) == 1 and found[0] not in names}
