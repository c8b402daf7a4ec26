"""Writes a record into a folder, and reads it back."""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from studyplan.errors import StudyplanError
from studyplan.plan.alternatives import alternative_plans, with_alternatives, with_files
from studyplan.plan.loader import plan_text
from studyplan.plan.model import Plan
from studyplan.plan.registration_file import registration_text
from studyplan.record.audit import MENDED_PLAN
from studyplan.record.csv_tables import write_csv
from studyplan.record.folder import MANIFEST, RECORD, sha256_of, write_index
from studyplan.record.model_folder import save_model
from studyplan.record.registration import COPY, citing_copy
from studyplan.record.run_record import FORMAT, RunRecord

_FRAMES = {"tables": Path("record/tables"), "chart_data": Path("record/charts")}


def save(record: RunRecord, folder: Path, destination: Path) -> None:
    """`destination` is where the folder will finally stand, which the resolved plan's paths start from."""
    (folder / "tables").mkdir()
    for name, table in record.tables.items():
        write_csv(table, folder / "tables" / f"{name}.csv")
    for key, inner in _FRAMES.items():
        (folder / inner).mkdir(parents=True)
        for name, frame in getattr(record, key).items():
            frame.to_parquet(folder / inner / f"{name}.parquet", index=False)
    if record.model:
        save_model(record.model, folder)

    def from_destination(file: str) -> str:
        return Path(os.path.relpath(record.plan.path(file).parent.resolve(), destination), Path(file).name).as_posix()

    def moved(plan: Plan) -> Plan:
        others = {name: with_files(each, from_destination) for name, each in alternative_plans(plan).items()}
        return with_alternatives(with_files(plan, from_destination), others)

    plan = moved(record.plan)
    texts = {
        RECORD: record.model_dump_json(indent=1) + "\n",
        "results.json": json.dumps(record.results.as_json(), indent=2, ensure_ascii=False, allow_nan=False) + "\n",
        "decisions.jsonl": "".join(_chained(record)),
        "plan.resolved.yaml": plan_text(citing_copy(plan) if record.registered else plan),
    }
    if record.mended:
        texts[MENDED_PLAN] = plan_text(moved(record.mended))
    if record.registered:
        texts[COPY] = registration_text(record.registered.content)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    write_index(folder, MANIFEST, (file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()))


def _chained(record: RunRecord) -> Iterator[str]:
    """Each line's `hash` is the SHA-256 of its other fields as compact JSON with sorted keys, `previous` included."""
    previous = record.inputs[0].sha256
    for decision in record.decisions:
        entry = {**decision.model_dump(mode="json"), "previous": previous}
        canonical = json.dumps(entry, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        previous = hashlib.sha256(canonical.encode()).hexdigest()
        yield json.dumps({**entry, "hash": previous}, ensure_ascii=False) + "\n"


def load(folder: Path) -> RunRecord:
    if not (folder / RECORD).is_file():
        raise StudyplanError(f"{folder} is not a run folder\n   remedy: give the folder that `studyplan run` wrote")
    damaged = f"{folder}: the run record is damaged ({{}})\n   remedy: restore it from a copy, or run the plan again"
    try:
        stored = json.loads((folder / RECORD).read_bytes())
        if stored["format"] > FORMAT:
            raise StudyplanError(f"{folder} was written by a newer release\n   remedy: upgrade studyplan")
        hashes = json.loads((folder / MANIFEST).read_bytes())
        own = [name for name in hashes if name == RECORD or Path(name).parent in _FRAMES.values()]
        for name in own:
            if sha256_of(folder / name) != hashes[name]:
                raise StudyplanError(damaged.format(f"{name} has changed"))
        for key, place in _FRAMES.items():
            stored[key] = {
                Path(name).stem: pd.read_parquet(folder / name) for name in own if Path(name).parent == place
            }
        return RunRecord.model_validate(stored)
    except ValidationError:
        raise StudyplanError(damaged.format("this release cannot read it; a newer one may")) from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise StudyplanError(damaged.format(error)) from None
