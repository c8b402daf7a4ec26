"""Checks a run folder, repeats its run, and compares the two."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, TypeVar

import pandas as pd

from studyplan.auditing.agreement import table_differences, value_differences
from studyplan.errors import StudyplanError
from studyplan.plan.design import Deposit
from studyplan.plan.loader import plan_from_bytes, plan_text
from studyplan.plan.model import Plan
from studyplan.plan.source import Source
from studyplan.record import integrity
from studyplan.record.csv_tables import write_csv
from studyplan.record.folder import MANIFEST, RECORD, require_plain_run, sha256_of
from studyplan.record.locked import LockedModel
from studyplan.record.model_folder import FOLDER, load_model
from studyplan.record.plain import Codec
from studyplan.record.registration import COPY
from studyplan.record.run_record import RunRecord, current_versions
from studyplan.record.storage import load
from studyplan.wording import counted, listed

T = TypeVar("T")
Kind = Literal["folder", "data", "results"]
_SAID_OF_A_FILE = 3


@dataclass(frozen=True)
class Discrepancy:
    kind: Kind
    """A file of the run `folder` was altered, an input's `data` were, or the repetition has other `results`."""
    file: str
    message: str


@dataclass
class Verification:
    """What `verify` returns."""

    discrepancies: list[Discrepancy] = field(default_factory=list)
    software: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Each version that differs: the run's, and the present one."""
    notes: list[str] = field(default_factory=list)
    repeated: bool = False

    @property
    def ok(self) -> bool:
        return self.repeated and not self.discrepancies

    @property
    def conclusion(self) -> str:
        kinds = {each.kind for each in self.discrepancies}
        versions = listed(f"{name} {then} is now {now}" for name, (then, now) in self.software.items())
        if self.ok:
            return (
                "The run is verified: its files and inputs are unchanged, and running it again gave the same results."
            )
        causes = ["The run folder was altered after the run."] * ("folder" in kinds)
        if "data" in kinds:
            causes.append("The data have changed since the run.")
        elif "results" in kinds:
            causes.append(
                f"The data are unchanged, but the software is not: {versions}."
                if versions
                else "Data and software are unchanged, so the stored results do not follow from them on this machine."
            )
        if self.repeated and "results" not in kinds:
            causes.append("Running it again gave the results that the record holds.")
        return " ".join(["The run is not verified.", *causes])

    def add(self, kind: Kind, file: str, messages: Iterator[str] | list[str]) -> None:
        said = list(islice(messages, _SAID_OF_A_FILE))
        if said and all(each.file != file for each in self.discrepancies):
            self.discrepancies.append(Discrepancy(kind, file, "; ".join(said)))


def verify_run(folder: Path, data_root: Path | None, repeat: Callable[[RunRecord, Plan], RunRecord]) -> Verification:
    require_plain_run(folder)
    found = Verification()
    for name, problem in integrity.changed_files(folder):
        found.add("folder", name, [problem])
    if added := integrity.added_files(folder):
        found.notes.append(f"The run did not write {listed(added, 5)}.")
    if any(each.file in (RECORD, MANIFEST) or each.file.endswith(".parquet") for each in found.discrepancies):
        found.notes.append("The record itself was altered, so the run was not repeated.")
        return found
    stored = load(folder)
    if (folder / integrity.LOG).is_file() and (
        broken := integrity.broken_chain(folder, stored.decisions, stored.inputs[0].sha256)
    ):
        found.discrepancies.append(Discrepancy("folder", integrity.LOG, broken))
    now = current_versions()
    found.software = {name: (then, now[name]) for name, then in stored.versions.items() if now.get(name, then) != then}
    try:
        plan = _plan_among_its_files(stored, folder, data_root)
        _compare_inputs(stored, plan, found)
        repeated = repeat(stored, plan)
    except StudyplanError as error:
        if not found.discrepancies:
            raise
        found.notes.append(f"The run could not be repeated: {str(error).partition(chr(10))[0]}")
        return found
    found.repeated = True
    _compare_results(stored, repeated, folder, found)
    return found


def _plan_among_its_files(stored: RunRecord, folder: Path, data_root: Path | None) -> Plan:
    """Its folder was the data root, the run folder's parent, or one whose inputs lie up in the data root."""
    own = folder.resolve()
    root, files = (data_root or own.parent).resolve(), [each.file for each in stored.inputs[1:]]
    ups = max((len(list(takewhile("..".__eq__, Path(each).parts))) for each in files), default=0)
    plan = stored.plan
    if stored.registered:
        deposit = plan.study.registration or Deposit.model_construct()
        plan = plan.replaced(("study", "registration"), deposit.model_copy(update={"file": str(own / COPY)}))
    plan = plan_from_bytes(plan_text(plan).encode(), "the run's plan")
    failures = []
    for base in dict.fromkeys([root, own.parent, root.joinpath(*["plans"] * ups)]):
        source = replace(plan.source, folder=base, roots=(root, own))
        if not (lacking := [file for file in files if not _is_at_hand(source, file)]):
            return plan.with_source(source)
        failures.append(lacking)
    lacking = min(failures, key=len)
    message = f"{counted(len(lacking), 'input')} of the run cannot be found under {data_root or own.parent}"
    remedy = "name the folder that holds the data with `--data-root`; nothing outside it is read"
    raise StudyplanError(f"{message}: {listed(lacking, 5)}\n   remedy: {remedy}")


def _is_at_hand(source: Source, file: str) -> bool:
    path = source.path(file)
    return path is not None and path.is_file()


def _compare_inputs(stored: RunRecord, plan: Plan, found: Verification) -> None:
    written, *data = stored.inputs
    for each in data:
        if sha256_of(plan.path(each.file)) != each.sha256:
            found.add("data", each.file, ["this input has changed since the run"])
    if _is_at_hand(plan.source, written.file) and sha256_of(plan.path(written.file)) != written.sha256:
        found.notes.append(f"{written.file} is not the plan that was run; the run's own copy was used.")


def _compare_results(stored: RunRecord, repeated: RunRecord, folder: Path, found: Verification) -> None:
    """The files that people read are compared too, since the hashes beside them could have been renewed."""
    read, recorded = {each.file for each in stored.inputs}, stored.results.as_json()
    for each in repeated.inputs[1:]:
        if each.file not in read and repeated.versions == stored.versions:
            found.add("data", each.file, ["the run did not read this file"])
    results = _comparable(repeated.results.as_json())
    found.add("results", "results.json", value_differences(_comparable(recorded), results))
    for name, table in stored.tables.items():
        found.add("results", f"tables/{name}.csv", _of_tables(table, repeated.tables.get(name)))
    for name, table in stored.chart_data.items():
        found.add("results", f"the figure data {name}", _of_tables(table, repeated.chart_data.get(name)))
    altered = {each.file for each in found.discrepancies if each.kind == "folder"}
    if (folder / FOLDER).is_dir() and repeated.model and not any(each.startswith(f"{FOLDER}/") for each in altered):
        found.add("results", f"{FOLDER}/", value_differences(_plain(load_model(folder)), _plain(repeated.model)))
    with TemporaryDirectory() as scratch:
        for name, table in stored.tables.items():
            if (file := f"tables/{name}.csv") not in altered:
                write_csv(table, copy := Path(scratch, "table.csv"))
                found.add("folder", file, _against_record(_same_table, folder / file, copy))
    if "results.json" not in altered:
        found.add("folder", "results.json", _against_record(_same_values, folder / "results.json", recorded))


def _against_record(same: Callable[[Path, T], bool], file: Path, recorded: T) -> list[str]:
    try:
        agrees = same(file, recorded)
    except (OSError, ValueError, RecursionError):
        agrees = False
    return [] if agrees else ["it does not say what the record holds"]


def _same_values(file: Path, recorded: dict[str, Any]) -> bool:
    return not any(value_differences(json.loads(file.read_bytes()), recorded))


def _same_table(file: Path, recorded: Path) -> bool:
    return sha256_of(file) == sha256_of(recorded) or not any(table_differences(_read(file), _read(recorded)))


def _read(file: Path) -> pd.DataFrame:
    return pd.read_csv(file, low_memory=False)


def _of_tables(stored: pd.DataFrame, repeated: pd.DataFrame | None) -> Iterator[str]:
    return iter(["the repetition does not give it"]) if repeated is None else table_differences(stored, repeated)


def _comparable(results: dict[str, Any]) -> dict[str, Any]:
    """A finding's wording and line belong to the release and to the plan's text."""
    findings = sorted({f"{each['severity']} {each['rule']}" for each in results["findings"]})
    alternatives = {name: _comparable(each) for name, each in results["alternatives"].items()}
    if audit := results.get("audit"):
        claims = [
            {key: each[key] for key in ("of", "verdict", "recomputed", "as_written")} for each in results["claims"]
        ]
        figures = [{key: each[key] for key in ("of", "as_written", "mended")} for each in audit["figures"]]
        results = results | {"claims": claims, "audit": {"figures": figures, "remaining": audit["remaining"]}}
    return results | {"findings": ", ".join(findings), "alternatives": alternatives}


def _plain(model: LockedModel) -> dict[str, Any]:
    codec = Codec(LockedModel)
    return {"model": codec.encoded(model), "arrays": codec.arrays}
