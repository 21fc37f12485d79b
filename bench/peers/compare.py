"""Times the workloads beside their peers, in one configuration, and keeps the times for tables.py.

Each form of each peer is built once and tried briefly. Those that may be the best then take turns
with our side, for three rounds.
"""

import argparse
import ctypes
import json
import logging
import os
import re
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import ours
import peers
from tables import CONFIGURATIONS, RESULTS, SUFFIXES, competes
from workloads import MORE, TRAIN, Step

ROUNDS, SECONDS = 3, 0.15
# A form that is this much slower than another in its trial takes no part in the rounds.
MARGIN = 1.25
AVX2 = {
    "NEUMA_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "TORCHINDUCTOR_CPP_MARCH": "x86-64-v3",
    # YNNPACK's products ignore the limit. Without them XLA takes oneDNN's, which keep to it.
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2 --xla_cpu_experimental_ynn_fusion_type=",
}


def configure(configuration: str) -> int:
    """Must come before any peer is imported. Returns the number of threads."""
    threads = 2 if configuration == "two" else 1
    for library in "OMP", "MKL", "OPENBLAS":
        os.environ[f"{library}_NUM_THREADS"] = str(threads)
    for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":  # They would hold NumPy to an older CPU.
        os.environ.pop(name, None)
    if configuration == "avx2":
        os.environ.update(AVX2)
    # Compiled steps are kept between runs.
    isa = os.environ.get("NEUMA_ISA", "native")
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(RESULTS.resolve() / f"inductor_{isa}")
    os.environ["TORCHINDUCTOR_CPP_DYNAMIC_THREADS"] = "1"
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(RESULTS.resolve() / f"xla_{configuration}")
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    if sys.platform == "linux":
        # This sizes XLA's and TBB's pools. Our side inherits it.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):  # Spares the peers page faults.
            mallopt(-4, 0)  # M_MMAP_MAX
            mallopt(-1, 2**31 - 1)  # M_TRIM_THRESHOLD
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    return threads


def prepare(name: str, forms: list[str], build: Callable[[str], Step]) -> dict[str, Step]:
    steps = {}
    for peer in forms:
        try:
            steps[peer] = build(peer)
        except ImportError as error:
            print(f"skipped {name} in {peer}: {error}", file=sys.stderr)
            continue
        if "compile" in peer or "jax" in peer:
            steps[peer]()
    return steps


def race(rows: list[str], steps: dict[str, Step], threads: int) -> dict[str, list[float]]:
    """The microseconds of each of our rows and each peer, in each round or else in its trial."""

    def measure(timing: Callable[..., float], *arguments: object) -> float:
        time.sleep(0.1 * (threads - 1))  # The last side's workers spin for a while.
        return timing(*arguments)

    times = {peer: [measure(peers.microseconds, step, SECONDS / 3)] for peer, step in steps.items()}
    finalists: dict[str, Step] = {}
    for row in rows:
        trials = {peer: times[peer][0] for peer in steps if competes(peer, row)}
        finalists |= {p: steps[p] for p in trials if trials[p] < MARGIN * min(trials.values())}
    times |= {side: [] for side in [*finalists, *rows]}
    for _ in range(ROUNDS):
        for peer, step in finalists.items():
            times[peer].append(measure(peers.microseconds, step, SECONDS))
        for row in rows:
            times[row].append(measure(ours.microseconds, f"^{row}/", threads, SECONDS, 1))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configuration", choices=CONFIGURATIONS)
    parser.add_argument("pattern", nargs="?", default="", help="picks workloads by name")
    parser.add_argument("--prepare", action="store_true", help="only compile the peers' steps")
    args = parser.parse_args()
    threads = configure(args.configuration)
    narrow = args.configuration == "avx2"
    folder = Path(RESULTS, args.configuration)
    folder.mkdir(parents=True, exist_ok=True)
    for name, flops, forms, build in peers.cases():
        if not re.search(args.pattern, name) or (narrow and name not in TRAIN | MORE):
            continue
        # Without the instruction, bfloat16 is slower than floats on every side.
        forms = [form for form in forms if not (narrow and "bf16" in form)]
        if args.prepare:
            prepare(name, [form for form in forms if "compile" in form or "jax" in form], build)
            continue
        listed = ours.names()
        rows = [name] + [name + s for s in SUFFIXES if name + s in listed and not narrow]
        times = race(rows, prepare(name, forms, build), threads)
        peak = max(run["flops"] / run["real_time"] for run in ours.runs("fma_peak", 1, 0.01, 3))
        result = {"flops": flops, "peak": peak * threads, "times": times}
        (folder / f"{name}.json").write_text(json.dumps(result))
        print(f"timed {name} ({args.configuration})", file=sys.stderr)


if __name__ == "__main__":
    main()
