"""The tests and the model of one checked plan. The primary plan and each alternative take this same way."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pandas as pd

from studyplan.data.dataset import Dataset
from studyplan.data.samples import Samples
from studyplan.engine.external import with_cohorts
from studyplan.engine.external_findings import with_run_findings
from studyplan.engine.gene_sets import run_gene_sets
from studyplan.engine.locking import lock
from studyplan.engine.model_evidence import model_run
from studyplan.engine.modelling import Modelled, run_model
from studyplan.engine.pipeline import Pipeline
from studyplan.engine.preparation import step_decisions
from studyplan.engine.regions import find_regions
from studyplan.engine.review import Review
from studyplan.engine.testing import Tested, run_tests
from studyplan.errors import DataError, MethodError
from studyplan.plan.decision import Decision
from studyplan.progress import Progress
from studyplan.record.exhibits import Exhibits
from studyplan.record.locked import LockedModel
from studyplan.record.results import Results
from studyplan.rules.checker import judge_run, unmendable_rules
from studyplan.rules.evidence import RunEvidence
from studyplan.rules.external import CohortResults
from studyplan.rules.finding import RuleState


@dataclass(frozen=True)
class Analysis:
    pipeline: Pipeline
    tested: Tested
    across: Exhibits
    """Cohorts and regions."""
    gene_sets: Exhibits
    modelled: Modelled | None
    results: Results
    states: list[RuleState]
    locked: LockedModel | None = None

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        tests = {"tests": self.tested.table} if self.results.tests else {}
        return tests | self.across.tables | self.gene_sets.tables | (self.modelled.tables if self.modelled else {})

    @property
    def decisions(self) -> list[Decision]:
        of_model = self.modelled.decisions if self.modelled else []
        return [
            *step_decisions(self.pipeline),
            *self.tested.decisions,
            *(self.across + self.gene_sets).decisions,
            *of_model,
        ]


def analyse(reviewed: Review, dataset: Dataset, jobs: int, progress: Progress) -> Analysis:
    plan = reviewed.plan
    samples = Samples(plan, dataset.cohort.sheet)
    progress("Preparing and testing", 0, 0)
    pipeline = Pipeline(samples, dataset)
    tested = run_tests(pipeline, plan.multiplicity) if plan.multiplicity else Tested()
    across = tested.of_cohorts + find_regions(plan, dataset.matrix, tested.contrasts, progress)
    gene_sets = run_gene_sets(plan, dataset.matrix, reviewed.gene_sets, tested.contrasts, progress)
    unmendable = unmendable_rules(reviewed.findings, RunEvidence(plan, samples, dataset.survey))
    modelled = run_model(pipeline, unmendable, jobs, progress) if plan.model else None
    locked = lock(modelled) if modelled else None
    modelled = with_cohorts(modelled, locked, reviewed.external) if modelled and locked else None
    findings, states = judge_run(
        RunEvidence(plan, samples, dataset.survey, tested.contrasts, model_run(modelled)),
        reviewed.findings,
        reviewed.states,
        CohortResults(plan, samples, dataset.survey, figures=modelled.summary.external if modelled else None),
    )
    findings, states = with_run_findings(plan, (findings, states), reviewed.external)
    results = Results(
        samples=len(samples.sheet),
        subjects=samples.subjects(),
        features=len(dataset.matrix.features),
        findings=findings,
        tests=tested.summaries,
        validation=modelled.summary if modelled else None,
    )
    return Analysis(pipeline, tested, across, gene_sets, modelled, results, states, locked)


@contextmanager
def naming_failures(dataset: Dataset, alternative: str | None = None) -> Iterator[None]:
    """Methods know positions only; this names the file, the feature and the sample."""
    try:
        yield
    except MethodError as error:
        cause = f"in the alternative {alternative}, {error}" if alternative else str(error)
        if error.row is None and error.column is None:
            raise MethodError(f"{dataset.plan.source.name}: {cause}") from None
        known = (("feature", dataset.matrix.features, error.column), ("sample", dataset.ids, error.row))
        where = ", ".join(f"{kind} `{names[at]}`" for kind, names, at in known if at is not None)
        raise DataError(f"{dataset.plan.input_files()['data', 'matrix', 'file']}: {where}: {cause}") from None
