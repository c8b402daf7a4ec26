"""Long tables, with one row for each sample and feature: Olink's exports, or any whose columns the plan names."""

from dataclasses import replace

from studyplan.data.files import MATRIX
from studyplan.data.formats.base import MatrixSource, Request, SheetSource, read_as
from studyplan.data.tables import Table
from studyplan.plan.decision import Decision, decided
from studyplan.plan.files import LongTable
from studyplan.progress import Progress
from studyplan.wording import counted, offer

_OLINK = LongTable(sample="SampleID", feature="OlinkID", value="NPX")
_OLINK_CONTROLS = ("ext_ctrl", "inc_ctrl", "amp_ctrl")
_OLINK_ABOUT = ("Assay", "UniProt", "Panel")
_OLINK_QC = ("QC_Warning", "SampleQC")


def _columns(table: Table, request: Request) -> LongTable | None:
    stated = request.matrix.long if request.matrix.file == request.file else None
    for key, name in stated or ():
        if not table.has(name):
            message = f"{table.name} has no column `{name}`"
            raise request.plan.error((*MATRIX, "long", key), message, offer(name, table.header))
    return stated or (_OLINK if table.has(_OLINK.sample, _OLINK.feature, _OLINK.value) else None)


def sheet(table: Table, request: Request) -> SheetSource | None:
    if (long := _columns(table, request)) is None:
        return None
    from studyplan.data.formats.pivoting import of_samples

    took = "The sheet has one row for each sample, and the columns that do not vary within a sample."
    return SheetSource(of_samples(table, long.sample), notes=read_as(table, "a long table", took))


def matrix(table: Table, request: Request, listed: set[str], progress: Progress) -> MatrixSource | None:
    if (long := _columns(table, request)) is None:
        return None
    from studyplan.data.formats.pivoting import Pivot

    olink = long is _OLINK
    about, kind, quality = (
        [name for name in names if olink and table.has(name)] for names in (_OLINK_ABOUT, ["AssayType"], _OLINK_QC)
    )
    pivot = Pivot(table, long, [*about, *kind], quality, progress)
    controls = ["+" * (each in _OLINK_CONTROLS) for each in pivot.about.pop("AssayType", [""] * len(pivot.features))]
    wide = pivot.wide({"control assay": controls, **pivot.about}, listed)
    took = f"`{long.sample}` names the samples, `{long.feature}` the features, and `{long.value}` holds the values."
    notes = read_as(table, "an export from Olink" if olink else "a long table", took)
    flags = {"control assay": "They are Olink's internal controls."}
    source = MatrixSource(wide, notes, None, "columns", about=frozenset(about), flags=flags)
    return replace(source, scale="log", notes=notes + _warnings(pivot.tally)) if olink else source


def _warnings(tally: dict[str, int]) -> list[Decision]:
    warned = sum(count for cell, count in tally.items() if cell.lower().startswith(("warn", "fail")))
    what = f"Kept {counted(warned, 'value')} with a QC warning, and all values below the limit of detection."
    return [decided("data", "default", what, "Olink's flags drop nothing; list failed samples under `data.exclude`.")]
