"""Runs bench/bench."""

import json
import os
import subprocess
from typing import Any

MICROSECONDS = {"ns": 1e-3, "us": 1.0, "ms": 1e3, "s": 1e6}


def runs(pattern: str, threads: int, seconds: float, repeats: int, **variables: str) -> list[Any]:
    output = subprocess.check_output(
        [
            "bench/bench",
            f"--benchmark_filter={pattern}",
            "--benchmark_format=json",
            f"--benchmark_min_time={seconds}",
            f"--benchmark_repetitions={repeats}",
        ],
        env={**os.environ, "OMP_NUM_THREADS": str(threads), **variables},
    )
    return [run for run in json.loads(output)["benchmarks"] if run["run_type"] == "iteration"]


def names() -> list[str]:
    listed = subprocess.check_output(["bench/bench", "--benchmark_list_tests"], text=True)
    return [line.split("/")[0] for line in listed.splitlines()]


def microseconds(
    pattern: str, threads: int, seconds: float, repeats: int, **variables: str
) -> float:
    """The best run's real time for one step."""
    found = runs(pattern, threads, seconds, repeats, **variables)
    return float(min(run["real_time"] * MICROSECONDS[run["time_unit"]] for run in found))
