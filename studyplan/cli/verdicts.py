"""Prints what an audit found."""

from pathlib import Path
from typing import TYPE_CHECKING

from studyplan.cli.terminal import say
from studyplan.wording import listed

if TYPE_CHECKING:
    from studyplan.record.results import Results


def print_comparisons(results: "Results", folder: Path) -> None:
    from studyplan.auditing.figures import shown
    from studyplan.record.audit import MENDED_PLAN

    if (audit := results.audit) is None:
        return
    if audit.not_run:
        say(f"The analysis could not be run as a whole: {audit.not_run}.")
    for each in audit.figures:
        line = f"{each.title}: {shown(each.as_written)}"
        if each.unmendable:
            written = f"{each.title}: none can be tested" if each.as_written is None else line
            say(f"{written} as written. No corrected figure: {listed(each.unmendable)} cannot be mended.")
        else:
            say(f"{line} as written, {shown(each.mended)} done properly" if each.alone else line)
        for one in each.alone:
            say(f"   with only {one.change}: {shown(one.value)}")
    if audit.changes:
        say(f"Mended plan: {folder / MENDED_PLAN}")
    if audit.remaining:
        say(f"No change of the plan can mend {listed(audit.remaining)}.")


def print_claims(results: "Results") -> None:
    for claim in results.claims or ():
        say(f"{claim.verdict}: {claim.of} = {claim.claimed}")
        say("\n".join(f"   {line}" for line in (claim.reason, claim.cause) if line))
