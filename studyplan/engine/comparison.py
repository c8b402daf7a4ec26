"""Runs each alternative, and sets it beside the primary analysis: what it gains, loses and reverses."""

from collections.abc import Iterator

import pandas as pd

from studyplan.engine.analysis import Analysis, analyse, naming_failures
from studyplan.engine.branches import Branches, all_findings
from studyplan.engine.description import references
from studyplan.plan.alternatives import differences
from studyplan.plan.decision import decided
from studyplan.progress import Progress
from studyplan.record.exhibits import Exhibits
from studyplan.record.results import AlternativeResults, Change, ContrastSummary, Results
from studyplan.wording import listed


def run_alternatives(branches: Branches, primary: Analysis, jobs: int, progress: Progress) -> tuple[Results, Exhibits]:
    """The primary results with those of the alternatives, whose decisions are logged where they differ."""
    plan, shown = branches.reviews[None].plan, Exhibits()
    logged = {*branches.reviews[None].decisions, *primary.decisions}
    results: dict[str, AlternativeResults] = {}
    frames: dict[str, list[pd.DataFrame]] = {}
    for alternative in plan.alternatives:
        name, reviewed = alternative.name, branches.reviews[alternative.name]
        with naming_failures(branches.dataset(name), name):
            own = analyse(reviewed, branches.dataset(name), jobs, _labelled(progress, name))
        settings = differences(plan, reviewed.plan)
        found = _changes(primary.results, primary.tested.table, own.results, own.tested.table)
        results[name] = AlternativeResults(
            **dict(own.results), reason=alternative.reason, settings=settings, changes=list(found)
        )
        shown.decisions.append(
            decided("alternative", "plan", f"Ran {name}, with {listed(settings)}.", alternative.reason)
        )
        shown.decisions += [
            each.model_copy(update={"stage": "alternative", "what": f"{name}: {each.what}"})
            for each in (*reviewed.decisions, *own.decisions)
            if each not in logged
        ]
        shown.citations += references(reviewed.plan)
        for table, frame in own.tables.items():
            frames.setdefault(table, []).append(frame.assign(alternative=name)[["alternative", *frame.columns]])
    for table, parts in frames.items():
        # Folds are numbers if drawn and text if given, and one column cannot hold both.
        shown.tables[f"alternative_{table}"] = pd.concat(
            [each.astype(dict.fromkeys({"fold", "observed"} & set(each), str)) for each in parts], ignore_index=True
        )
    if results:
        shown.methods.append(
            f"The analysis was repeated with other settings: {listed(results, 100)}. The plan itself is primary."
        )
    findings = all_findings({None: primary.results.findings, **{name: each.findings for name, each in results.items()}})
    return primary.results.model_copy(update={"findings": findings, "alternatives": results}), shown


def _labelled(progress: Progress, name: str) -> Progress:
    return lambda work, done, total: progress(f"{work} ({name})", done, total)


def _changes(primary: Results, primary_tests: pd.DataFrame, own: Results, own_tests: pd.DataFrame) -> Iterator[Change]:
    """Tests are paired by name, or else with the primary analysis's only test; contrasts by their groups."""
    for name, summary in own.tests.items():
        against = name if name in primary.tests or len(primary.tests) != 1 else next(iter(primary.tests))
        for contrast in summary.contrasts:
            for other in primary.tests[against].contrasts if against in primary.tests else ():
                if sign := _orientation(contrast, other):
                    sign *= bool(contrast.directions and other.directions)
                    yield _change(
                        name, contrast, _rows(primary_tests, against, other), _rows(own_tests, name, contrast), sign
                    )


def _orientation(ours: ContrastSummary, theirs: ContrastSummary) -> int:
    """1 for the same contrast, -1 for its negative, and 0 for another one."""

    def order(first: list[str], second: list[str]) -> int:
        return 1 if first == second else -1 if first == second[::-1] else 0

    # A slope on a binary outcome keeps its name, and rises towards whichever level is not the reference.
    turned = not ours.levels and ours.contrast == theirs.contrast and ours.directions != theirs.directions
    return order(ours.levels, theirs.levels) * order(ours.within, theirs.within) * (-1 if turned else 1)


def _rows(table: pd.DataFrame, test: str, contrast: ContrastSummary) -> pd.DataFrame:
    return table[(table["test"] == test) & (table["contrast"] == contrast.contrast)].set_index("feature")


def _change(test: str, contrast: ContrastSummary, before: pd.DataFrame, after: pd.DataFrame, sign: int) -> Change:
    """A feature that one side did not test is not significant there. `sign` is 0 if an effect has none."""
    was, now = (set(each.index[each["significant"]]) for each in (before, after))
    product = sign * before["effect"].mul(after["effect"])
    return Change(
        test=test,
        contrast=contrast.contrast,
        kept=len(was & now),
        gained=len(now - was),
        lost=len(was - now),
        reversed=len((was | now) & set(product.index[product < 0])),
    )
