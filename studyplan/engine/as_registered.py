"""The analysis as registered, which stands beside the amended one, and the labels of what was added later."""

from dataclasses import dataclass, field, replace

from studyplan.engine.analysis import Analysis
from studyplan.engine.review import Review
from studyplan.engine.standing import Standing, adds_analysis
from studyplan.plan.model import Plan
from studyplan.record.exhibits import Exhibits, Section
from studyplan.record.results import TestingSummary
from studyplan.wording import listed

_BESIDE_THE_ANALYSIS = ("alternatives", "explore", "waive", "power")


def plan_as_registered(standing: Standing) -> Plan | None:
    """None if it would only repeat the primary analysis. Waivers change no figure, so it has the later ones too."""
    comparison = standing.comparison
    if all(each.old_place[0] in _BESIDE_THE_ANALYSIS for each in comparison.settings):
        return None
    waivers = tuple(dict.fromkeys((*comparison.registered.waive, *comparison.plan.waive)))
    return comparison.registered.model_copy(update={"alternatives": (), "explore": (), "waive": waivers})


def why_not_repeated(standing: Standing) -> str:
    if files := standing.comparison.files:
        return f"the registered data ({listed(each.path for each in files)}) have been replaced"
    return "no deviation changes the primary analysis" if standing.changes else ""


def why_blocked(review: Review) -> str:
    errors = [f"{each.message} (`{each.rule}`)" for each in review.findings if each.blocks]
    return f"it is stopped by the error that {listed(errors, 3)}" if errors else ""


@dataclass(frozen=True)
class Additions:
    """The analyses that the registration does not have."""

    sections: frozenset[str | int] = frozenset()
    tests: frozenset[str] = frozenset()
    contrasts: dict[str, list[set[str]]] = field(default_factory=dict)
    """The pairs of levels that a registered test has gained."""
    alternatives: frozenset[str] = frozenset()
    """One with other changes than were registered is a new analysis under an old name."""

    @classmethod
    def of(cls, standing: Standing | None) -> "Additions":
        if standing is None:
            return cls()
        plan, changes = standing.comparison.plan, standing.comparison.settings
        added = [each.new_place for each in changes if adds_analysis(each)]
        contrasts = {
            plan.value_at(each.new_place[:2]).name: [
                set(pair) for pair in each.after if {*pair} not in map(set, each.before)
            ]
            for each in changes
            if each.new_place[-1] == "contrasts" and isinstance(each.before, list) and isinstance(each.after, list)
        }
        of_alternatives = [each.new_place for each in changes if each.new_place[0] == "alternatives"]
        return cls(
            frozenset(place[0] for place in added),
            frozenset(plan.value_at(place).name for place in added if place[0] == "test"),
            {name: pairs for name, pairs in contrasts.items() if pairs},
            frozenset(plan.value_at(place[:2]).name for place in of_alternatives if len(place) > 1),
        )

    def labelled(self, analysis: Analysis) -> Analysis:
        """With `post_hoc` on each test, contrast, model and table that was added."""
        results, tested = analysis.results, analysis.tested
        tests = {name: self._labelled_test(name, each) for name, each in results.tests.items()}
        if tests and (self.tests or self.contrasts):
            late = {(name, each.contrast) for name, test in tests.items() for each in test.contrasts if each.post_hoc}
            rows = zip(tested.table["test"], tested.table["contrast"], strict=True)
            tested = replace(tested, table=tested.table.assign(post_hoc=[row in late for row in rows]))
        validation = results.validation and results.validation.model_copy(update={"post_hoc": "model" in self.sections})
        return replace(
            analysis,
            tested=tested,
            across=self._labelled_exhibits(analysis.across, self._late_across(analysis)),
            gene_sets=self._labelled_exhibits(analysis.gene_sets, self._if_added("gene_sets", analysis.gene_sets)),
            results=results.model_copy(update={"tests": tests, "validation": validation}),
        )

    def _labelled_test(self, name: str, test: TestingSummary) -> TestingSummary:
        is_new, pairs = name in self.tests, self.contrasts.get(name, [])
        contrasts = [each.model_copy(update={"post_hoc": is_new or {*each.levels} in pairs}) for each in test.contrasts]
        return test.model_copy(update={"post_hoc": is_new, "contrasts": contrasts})

    def _labelled_exhibits(self, shown: Exhibits, late: Exhibits) -> Exhibits:
        """`late` is the part that was added. Of the rest, the rows that build on an added test are labelled."""
        sections = [_labelled_section(each) if each in late.sections else each for each in shown.sections]
        tables = dict(shown.tables)
        for name, table in shown.tables.items():
            if name in late.tables or (self.tests and "test" in table):
                tables[name] = table.assign(post_hoc=name in late.tables or table["test"].isin(self.tests))
        return replace(shown, sections=sections, tables=tables)

    def _late_across(self, analysis: Analysis) -> Exhibits:
        pooled, both = analysis.tested.of_cohorts, analysis.across
        of_regions = Exhibits(
            sections=[each for each in both.sections if each not in pooled.sections],
            tables={name: each for name, each in both.tables.items() if name not in pooled.tables},
        )
        return self._if_added("cohorts", pooled) + self._if_added("regions", of_regions)

    def _if_added(self, key: str, shown: Exhibits) -> Exhibits:
        return shown if key in self.sections else Exhibits()


def _labelled_section(section: Section) -> Section:
    in_brief = [f"Post hoc: {line}" for line in section.in_brief]
    return section.model_copy(update={"title": f"{section.title} (post hoc)", "in_brief": in_brief})
