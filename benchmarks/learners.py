"""Learners through the command, on the `all` example's 79 x 12,625 matrix, under the default validation.

Run: .venv/bin/python benchmarks/learners.py [LEARNER ...]
Times are processor seconds from the start to the finished report, with one job; a first run also compiles.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from peers import EXAMPLES

LEARNERS = (
    "dlda",
    "shrunken-centroids",
    "knn",
    "svm",
    "cart",
    "random-forest",
    "gradient-boosting",
    "mars",
    "neural-network",
)


def run(learner: str, folder: Path) -> str:
    example = yaml.safe_load((EXAMPLES / "all/plan.yaml").read_text(encoding="utf-8"))
    plan = {key: example[key] for key in ("studyplan", "study", "design", "data")}
    plan["model"] = {"learner": yaml.safe_load(learner)}
    plan["data"]["samples"] = str(EXAMPLES / "all/samples.csv")
    plan["data"]["matrix"]["file"] = str(EXAMPLES / "all/matrix.csv.gz")
    (folder / "plan.yaml").write_text(yaml.safe_dump(plan), encoding="utf-8")
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "studyplan", "run", str(folder / "plan.yaml"), "--jobs", "1"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    metrics = json.loads((folder / "results/results.json").read_text(encoding="utf-8"))["validation"]["metrics"]
    return f"| `{learner}` | {seconds:.0f} | {metrics['auc']['estimate']:.2f} | {metrics['brier']['estimate']:.3f} |"


if __name__ == "__main__":
    print("| learner | seconds | AUC | Brier score |\n" + "|---" * 4 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or LEARNERS:
            print(run(name, Path(scratch)), flush=True)
