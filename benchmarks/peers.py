"""What the benchmarks share: running an R script on one thread."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "plans/examples"


def run_r(script: str, packages: str, *arguments: object) -> str:
    """What the script printed. `packages` are Debian's names for what it needs."""
    advice = f"This benchmark needs R. On Debian: sudo apt-get install {packages} libopenblas0-pthread"
    if shutil.which("Rscript") is None:
        sys.exit(advice)
    one_thread = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    command = ["Rscript", str(HERE / script), *map(str, arguments)]
    done = subprocess.run(command, env=one_thread, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{done.stderr}\n{advice}")
    return done.stdout
