"""Reads the files that are at hand, resolves the plan and runs the rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Literal

from studyplan.data.cohort import Cohort, planned_sheet, read_cohort
from studyplan.data.external import External
from studyplan.data.feature_list import FeatureList
from studyplan.data.formats.opening import exists, is_cls
from studyplan.data.gene_sets import Collection, read_collection
from studyplan.data.positions import positions_of, step_positions
from studyplan.data.samples import Samples
from studyplan.engine.exclusions import after_exclusions
from studyplan.engine.external_cohorts import read_cohorts
from studyplan.engine.external_findings import blind_cohorts, with_blind_findings
from studyplan.engine.genes import genes_of
from studyplan.engine.resolve import resolve
from studyplan.engine.resolve_selection import checked_list, require_selector_fits
from studyplan.engine.set_matching import gene_ids, require_method_fits
from studyplan.errors import StudyplanError
from studyplan.plan.decision import Decision
from studyplan.plan.model import Plan
from studyplan.progress import Progress
from studyplan.rules.checker import judge
from studyplan.rules.evidence import BlindMatrix, Evidence, PlanEvidence, SheetEvidence, Values
from studyplan.rules.finding import Finding, RuleState
from studyplan.rules.gene_sets import Matched, SetEvidence

if TYPE_CHECKING:
    from studyplan.data.dataset import Dataset

Files = Literal["none", "available", "all"]
"""Which files a review reads. With `available`, one that is left out or does not exist yet is no error."""


@dataclass(frozen=True)
class Review:
    """What `check` returns."""

    plan: Plan
    """Resolved as far as the files allow."""
    findings: list[Finding]
    states: list[RuleState]
    decisions: list[Decision]
    gene_sets: Matched | None = field(default=None, repr=False, compare=False)
    listed: FeatureList | None = field(default=None, repr=False, compare=False)
    external: Sequence[External] = field(default=(), repr=False, compare=False)

    @property
    def ok(self) -> bool:
        """Whether no unwaived error stands in the way of a run."""
        return not any(finding.blocks for finding in self.findings)

    @property
    def not_checked(self) -> list[RuleState]:
        return [each for each in self.states if each.state == "not assessable"]


class BlockedError(StudyplanError):
    """An unwaived error stopped the run. `review` holds the findings."""

    def __init__(self, review: Review) -> None:
        super().__init__("\n\n".join(each.text(review.plan.source) for each in review.findings if each.blocks))
        self.review = review


def read_dataset(plan: Plan, cohort: Cohort, progress: Progress) -> "Dataset":
    from studyplan.data.dataset import Dataset
    from studyplan.data.matrix import read_matrix

    progress("Reading the matrix", 0, 0)
    return Dataset(plan, cohort, read_matrix(plan, cohort, progress))


def review_files(
    plan: Plan, files: Files, read: "Callable[[Plan, Cohort], Dataset]", further: Sequence[Evidence] = ()
) -> "tuple[Review, Dataset | None]":
    def lacking(what: str, file: str | None) -> str:
        if files != "available":
            return "the data were not read" if files == "none" else ""
        if file is None:
            return f"the plan names no {what}"
        return "" if exists(plan, file) else f"{file} does not exist yet"

    no_sheet = lacking("sample sheet", plan.data.samples.file if plan.data.samples else None)
    no_matrix = lacking("matrix", plan.data.matrix.file if plan.data.matrix else None) or no_sheet
    if no_matrix and not no_sheet and plan.data.samples and is_cls(plan.data.samples.file):
        no_sheet = f"{plan.data.samples.file} takes its ids from the matrix, and {no_matrix}"
    cohort = None if no_sheet else read_cohort(plan)
    dataset = None if no_matrix or cohort is None else read(plan, cohort)
    if dataset:
        dataset = after_exclusions(dataset, blind=files != "all")
        cohort = dataset.cohort
    sets, no_sets = None, ""
    if method := plan.gene_sets:
        named = [method.file, *method.files.values()]
        no_sets = next(filter(None, (lacking("file of gene sets", file) for file in named)), "")
        sets = None if no_sets else read_collection(plan, method)
    listed = (
        None if files == "none" else checked_list(plan, dataset.matrix if dataset else None, required=files == "all")
    )
    external = partial(read_cohorts, study=dataset, files=files, read=read)
    return review(plan, cohort, dataset, no_sheet, no_matrix, sets, no_sets, further, listed, external), dataset


def review(
    plan: Plan,
    cohort: Cohort | None,
    dataset: "Dataset | None",
    no_sheet: str = "",
    no_matrix: str = "",
    sets: Collection | None = None,
    no_sets: str = "",
    further: Sequence[Evidence] = (),
    listed: FeatureList | None = None,
    read_external: Callable[[Plan], Sequence[External]] = lambda _: (),
) -> Review:
    sheet = cohort.sheet if cohort else planned_sheet(plan)
    plan, decisions = resolve(plan, sheet)
    require_method_fits(plan)
    require_selector_fits(plan)
    matrix = dataset.matrix if dataset else None
    if matrix:
        # Each refuses a column that the annotation lacks.
        genes_of(plan, matrix.annotation)
        step_positions(plan, matrix.features, matrix.annotation)
        if plan.regions:
            positions_of(plan, ("regions",), plan.regions, matrix.features, matrix.annotation)
    genes = gene_ids(plan, plan.gene_sets, matrix) if plan.gene_sets and matrix else None
    matched = Matched(sets, genes, matrix.annotation) if sets and genes and matrix else None
    values = (
        Values(dataset.matrix.values, dataset.ids, dataset.matrix.features, dataset.context, dataset.survey)
        if dataset
        else None
    )
    features = len(matrix.features) if matrix else _planned_features(plan)
    evidence = [
        PlanEvidence(plan, features),
        SheetEvidence(
            plan,
            None if sheet is None else Samples(plan, sheet),
            no_sheet,
            cohort.measured if cohort else None,
            features=features,
            listed=len(listed.lines) if listed else None,
        ),
        BlindMatrix(plan, values, no_matrix),
        SetEvidence(plan, matched, no_matrix or no_sets),
    ]
    external = read_external(plan)
    judgement = judge(plan, [*evidence, *further, blind_cohorts(plan, dataset, external, no_matrix)])
    findings, states = with_blind_findings(plan, judgement, external)
    read = [decision for each in (cohort, matrix, sets, *external) if each for decision in each.decisions]
    return Review(plan, findings, states, [*dict.fromkeys(read), *decisions], matched, listed, external)


def _planned_features(plan: Plan) -> int | None:
    columns = plan.data.matrix.columns if plan.data.matrix else None
    if columns and columns.names:
        return len(columns.names)
    return plan.design.planned.features if plan.design.planned else None
