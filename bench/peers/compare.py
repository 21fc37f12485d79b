"""Times each workload of peers.py and then ours, at one and two threads: compare.py [REGEX]

Prints Markdown tables. The share of peak counts a model's plain FLOPs, so doing fewer can pass 100%.
"""

import re
import statistics
import subprocess
import sys
from pathlib import Path

import ours
import peers


def time_peers(names: list[str], threads: int) -> dict[str, dict[str, float]]:
    script = Path(__file__).with_name("peers.py")
    only = f"^({'|'.join(names)})/"
    call = [sys.executable, "-W", "ignore", str(script), "--threads", str(threads), "--only", only]
    times: dict[str, dict[str, float]] = {}
    for line in subprocess.check_output(call, text=True).splitlines()[1:]:
        name, peer, microseconds, _ = line.split("\t")
        times.setdefault(name, {})[peer] = float(microseconds)
    return times


def figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def main() -> None:
    pattern = sys.argv[1] if len(sys.argv) > 1 else ""
    flops = {name: count for name, _, count, _ in peers.cases(False) if re.search(pattern, name)}
    families: dict[str, list[str]] = {}
    for name in flops:
        families.setdefault(name.split("_")[0], []).append(name)
    peak = max(run["flops"] / run["real_time"] for run in ours.runs("fma_peak", 1, 0.05, 10))
    print(f"One core's FMA peak: {peak:.0f} GFLOP/s. Times are in microseconds.")

    for threads in 1, 2:
        print(
            f"\n| {threads} thread(s) | neuma | Share of peak | Best peer | Ratio | Other peers |"
        )
        print("|---|--:|--:|---|--:|---|")
        training = []
        for names in families.values():
            for name, times in time_peers(names, threads).items():
                (best, time), *others = sorted(times.items(), key=lambda item: item[1])
                repeats = 3 if time > 3e5 else 8 if time > 3e4 else 30
                own = ours.microseconds(f"^{name}/", threads, 0.02, repeats)
                share = f"{flops[name] / own / 1e3 / peak / threads:.0%}" if flops[name] else ""
                rest = ", ".join(f"{peer} {other / own:.1f}x" for peer, other in others)
                cells = [
                    f"`{name}`",
                    figure(own),
                    share,
                    f"{best} {figure(time)}",
                    f"{time / own:.2f}x",
                    rest,
                ]
                print(f"| {' | '.join(cells)} |", flush=True)
                training += [time / own] * (name in peers.TRAIN)
        if training:
            mean = statistics.geometric_mean(training)
            print(f"\nGeometric mean over {len(training)} training workloads: {mean:.2f}x")


if __name__ == "__main__":
    main()
