"""The tutorial on supplements works as it is printed."""

import re

from support import ROOT
from tutorials import follow


def test_from_a_finished_study_to_a_supplement(tmp_path):
    follow("tutorial-supplement.md", tmp_path)
    folder, text = tmp_path / "results", (ROOT / "docs/tutorial-supplement.md").read_text(encoding="utf-8")
    named = re.findall(r"`([^`]+)`", "".join(line for line in text.splitlines() if line.startswith("| ")))
    assert [name for name in named if not list(folder.glob(name.rstrip("/")))] == ["results/"]
    page = (folder / "report.html").read_text(encoding="utf-8")
    for part in ("The public data do not record batches.", "One cohort, and no external validation.", "study.ethics"):
        assert part in page
