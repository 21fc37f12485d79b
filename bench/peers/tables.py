"""Prints the times that compare.py has kept as Markdown tables: tables.py [REGEX]"""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

import peers
from workloads import MORE, TRAIN

RESULTS = Path("build/compare")
CONFIGURATIONS = {"one": "1 thread", "two": "2 threads", "avx2": "AVX2, 1 thread"}
SUFFIXES = ["_bf16", "_f16", "_int8"]


def competes(peer: str, row: str) -> bool:
    """A peer may use our row's precision, or a higher one."""
    if "int8" in peer:
        return row.endswith("_int8")
    return "bf16" not in peer or row.endswith(tuple(SUFFIXES))


def figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


@dataclass
class Result:
    own: float
    peer: str
    theirs: float
    ratios: list[float]  # Of each round.
    share: float  # Of the peak.

    def cells(self) -> list[str]:
        spread = f"{min(self.ratios):.2f}-{max(self.ratios):.2f}"
        ratio = f"{median(self.ratios):.2f}x ({spread})"
        return [figure(self.own), f"{self.peer} {figure(self.theirs)}", ratio]


def result_of(configuration: str, name: str, suffix: str) -> Result | None:
    path = RESULTS / configuration / f"{name}.json"
    if not path.exists():
        return None
    kept = json.loads(path.read_text())
    times, row = kept["times"], name + suffix
    if row not in times:
        return None
    rivals = [side for side in times if not side.startswith(name) and competes(side, row)]
    peer = min((p for p in rivals if len(times[p]) > 1), key=lambda p: median(times[p]))
    own = median(times[row])
    ratios = [theirs / mine for theirs, mine in zip(times[peer], times[row])]
    return Result(own, peer, median(times[peer]), ratios, kept["flops"] / own / 1e3 / kept["peak"])


def table(title: str, names: list[str], suffixes: list[str], configurations: list[str]) -> None:
    rows = {
        name + suffix: [result for c in configurations if (result := result_of(c, name, suffix))]
        for name in names
        for suffix in suffixes
    }
    rows = {row: results for row, results in rows.items() if len(results) == len(configurations)}
    if not rows:
        return
    heads = [head for c in configurations for head in (CONFIGURATIONS[c], "Best peer", "Ratio")]
    print(f"\n## {title}\n\n| Workload | Share of peak | {' | '.join(heads)} |")
    print(f"|---|--:|{'--:|---|--:|' * len(configurations)}")
    for row, results in rows.items():
        share = f"{results[0].share:.0%}" if results[0].share else ""
        cells = [cell for result in results for cell in result.cells()]
        print(f"| `{row}` | {share} | {' | '.join(cells)} |")
    nine = [rows[name + suffixes[0]] for name in TRAIN if name + suffixes[0] in rows]
    if len(nine) == len(TRAIN):
        means = [geometric_mean(median(r.ratios) for r in column) for column in zip(*nine)]
        print(f"\nGeometric mean of the first nine: {', '.join(f'{m:.2f}x' for m in means)}")


def main() -> None:
    pattern = sys.argv[1] if len(sys.argv) > 1 else ""
    names = [name for name, *_ in peers.cases() if re.search(pattern, name)]
    training = [name for name in names if name in TRAIN | MORE]
    inference = [name for name in names if name.startswith("infer_")]
    rest = [name for name in names if name not in training + inference]
    print("Times are microseconds. A ratio is the peer's time over ours: median (range).")
    table("Training in floats", training, [""], ["one", "two"])
    table("Training in bfloat16", training, ["_bf16"], ["one", "two"])
    table("Training with AVX2", training, [""], ["avx2"])
    table("Inference", inference, ["", *SUFFIXES], ["one", "two"])
    table("Products, support vectors and spectra", rest, [""], ["one", "two"])


if __name__ == "__main__":
    main()
