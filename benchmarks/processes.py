"""The time and memory of a whole process. For Linux."""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from math import inf
from pathlib import Path


@dataclass(frozen=True)
class Used:
    seconds: float
    """Of the processor."""
    wall: float
    megabytes: float
    """The peak of resident memory."""
    output: str
    status: int
    """Negative if it was stopped at the limit."""


def watched(folder: Path, *command: object, cores: int = 1, limit: float = inf) -> Used:
    """With bytecode kept in `folder`, as an installed package has it. `limit` is in processor seconds.

    It is held to `cores`, unless that is 0.
    """
    kept = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    environment = kept | {"PYTHONPYCACHEPREFIX": str(folder / "bytecode"), "OPENBLAS_NUM_THREADS": "1"}
    pinned = ["taskset", "--cpu-list", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))] if cores else []
    limited = ["prlimit", f"--cpu={limit:.0f}"] if limit < inf else []
    peak, started = 0.0, time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([*pinned, *limited, *map(str, command)], env=environment, stdout=log, stderr=log)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            # The peak that `wait4` reports is never less than that of this process.
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = int(found[1]) * 1024 / 1e6 if found else peak
            time.sleep(0.02)
        wall, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(ended[1])
        log.seek(0)
        return Used(ended[2].ru_utime + ended[2].ru_stime, wall, peak, log.read(), process.returncode)


def measured(folder: Path, *command: object, cores: int = 1, statuses: tuple[int, ...] = (0,)) -> Used:
    """Ends the benchmark if the command fails."""
    used = watched(folder, *command, cores=cores)
    if used.status not in statuses:
        sys.exit(f"{command} failed:\n{used.output}")
    return used


def allowed_megabytes(samples: int, features: int) -> float:
    return 3 * 8 * samples * features / 1e6 + 500
