"""One run: check, prepare, test, model, and gather the record."""

import os
import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from studyplan.data.cohort import read_cohort
from studyplan.data.dataset import Dataset
from studyplan.data.samples import Samples
from studyplan.engine import description
from studyplan.engine.corrections import show_corrections
from studyplan.engine.exploration import explore, require_extras
from studyplan.engine.initial import describe
from studyplan.engine.modelling import run_model
from studyplan.engine.pipeline import Pipeline
from studyplan.engine.preparation import feature_table, sample_table, step_decisions
from studyplan.engine.review import BlockedError, Review, read_dataset, review
from studyplan.engine.testing import Tested, run_tests
from studyplan.errors import DataError, MethodError
from studyplan.plan.decision import Decision, decided
from studyplan.plan.model import Plan
from studyplan.progress import Progress
from studyplan.record.results import Results
from studyplan.record.run_record import Input, RunRecord

_LIBRARIES = ("studyplan", "numpy", "scipy", "numba", "pandas", "pyarrow", "pydantic")


def execute(plan: Plan, jobs: int | None, progress: Progress) -> RunRecord:
    require_extras(plan)
    plan = _with_relative_paths(plan)
    cohort = read_cohort(plan)
    dataset = read_dataset(plan, cohort, progress)
    reviewed = review(plan, cohort, dataset)
    if not reviewed.ok:
        raise BlockedError(reviewed)
    try:
        # One BLAS thread: workers do not compete for cores, and sums round the same however many there are.
        with threadpool_limits(1):
            return _analyse(reviewed, dataset, jobs or cpu_count(), progress)
    except MethodError as error:
        if error.row is None and error.column is None:
            raise MethodError(f"{plan.source.name}: {error}") from None
        known = (("feature", dataset.matrix.features, error.column), ("sample", dataset.ids, error.row))
        where = ", ".join(f"{kind} `{names[at]}`" for kind, names, at in known if at is not None)
        raise DataError(f"{plan.input_files()['data', 'matrix', 'file']}: {where}: {error}") from None


def _with_relative_paths(plan: Plan) -> Plan:
    """A supplement should not show the author's folders."""
    for place, file in plan.input_files().items():
        if Path(file).expanduser().is_absolute():
            relative = os.path.relpath(plan.path(file), plan.source.folder.resolve())
            plan = plan.replaced(place, Path(relative).as_posix())
    return plan


def _analyse(reviewed: Review, dataset: Dataset, jobs: int, progress: Progress) -> RunRecord:
    plan, cohort, matrix = reviewed.plan, dataset.cohort, dataset.matrix
    samples = Samples(plan, cohort.sheet)
    progress("Preparing and testing", 0, 0)
    pipeline = Pipeline(samples, dataset)
    shown = describe(pipeline, progress) + show_corrections(pipeline, progress) + explore(pipeline, progress)
    tested = run_tests(pipeline, plan.multiplicity) if plan.multiplicity else Tested()
    unmendable = sorted({each.rule for each in reviewed.findings if each.evidence.get("unmendable")})
    modelled = run_model(pipeline, unmendable, jobs, progress) if plan.model else None

    results = Results(
        samples=len(cohort.sheet),
        subjects=samples.subjects(),
        features=len(matrix.features),
        findings=reviewed.findings,
        tests=tested.summaries,
        validation=modelled.summary if modelled else None,
    )
    tables = {
        "samples": sample_table(pipeline, tested.untested),
        "features": feature_table(pipeline),
        **({"tests": tested.table} if plan.test else {}),
        **(modelled.tables if modelled else {}),
        **shown.tables,
    }
    decisions = [*reviewed.decisions, *_waivers(reviewed), *step_decisions(pipeline)]
    hashes = {cohort.sheet.name: cohort.sha256, **matrix.hashes}
    inputs = [Input(role="plan", file=Path(plan.source.name).name, sha256=plan.source.sha256)]
    roles = {file: str(at[-2] if at[-1] == "file" else at[-1]) for at, file in plan.input_files().items()}
    inputs += [Input(role=roles.get(file, "matrix"), file=file, sha256=digest) for file, digest in hashes.items()]
    return RunRecord(
        created=datetime.now(UTC).replace(microsecond=0),
        versions={name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()},
        plan=plan,
        inputs=inputs,
        states=reviewed.states,
        decisions=[*decisions, *shown.decisions, *tested.decisions, *(modelled.decisions if modelled else ())],
        groups=description.group_table(samples),
        batches=description.batch_tables(samples),
        methods=description.methods_text(plan, results, modelled, shown.methods, version("studyplan")),
        references=sorted({*description.references(plan), *shown.citations}),
        sections=shown.sections,
        chart_data=shown.chart_data,
        results=results,
        tables=tables,
    )


def _waivers(reviewed: Review) -> list[Decision]:
    return [
        decided("check", "plan", f"Went on despite the {each.severity} {each.rule}: {each.message}.", each.waiver)
        for each in reviewed.findings
        if each.waiver
    ]
