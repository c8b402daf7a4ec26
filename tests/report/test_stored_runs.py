"""Run records of every released format open whole. The stored ones are never written again."""

import shutil
from pathlib import Path

import pytest
from pypdf import PdfReader

import studyplan


@pytest.mark.parametrize("stored", sorted(Path(__file__).parent.glob("stored/format-*")), ids=lambda path: path.name)
def test_a_stored_run_renders(stored, tmp_path):
    run = studyplan.report(shutil.copytree(stored, tmp_path / "run"))
    text = " ".join(" ".join(page.extract_text() for page in PdfReader(run.pdf).pages).split())
    assert f"{run.tables['tests']['significant'].sum()} of 40 features differ" in text
    for part in ("An old run", "selection-outside-cv", "Gene sets", "Exploratory", "stricter", "Before and after"):
        assert part in text
