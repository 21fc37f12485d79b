#!/usr/bin/env python3
"""How often `neuma compare` finds a difference between two simulated models of equal merit.

The data is synthetic. Each model has a skill of its own in each group, from one distribution.
"""

import json
import random
import subprocess
import tempfile
from pathlib import Path

TRIALS = 1000
CASES = [
    ("classes", 200, 1),
    ("classes", 40, 5),
    ("classes", 10, 20),
    ("tags", 40, 5),
    ("numbers", 40, 5),
]


def answer(task: str, truth: int, skill: float, draw: random.Random) -> str:
    """The cells that follow the truth."""
    if task == "classes":
        return str(truth if draw.random() < skill else 1 - truth)
    value = truth + draw.gauss(0, 1.5 - skill)
    return f"{int(value > 0.5)},{value}" if task == "tags" else str(value)


def rejects(task: str, groups: int, size: int, draw: random.Random, folder: Path) -> bool:
    truths = [
        [draw.randrange(2) for _ in range(draw.randint(1, 2 * size - 1))] for _ in range(groups)
    ]
    tables = [folder / "a.csv", folder / "b.csv"]
    for table in tables:
        columns = "truth_x,prediction_x,score_x" if task == "tags" else "truth,prediction"
        rows = [f"file,group,{columns}"]
        for group, own in enumerate(truths):
            skill = draw.uniform(0.45, 0.95)
            rows += [
                f"{group}/{n},{group},{truth},{answer(task, truth, skill, draw)}"
                for n, truth in enumerate(own)
            ]
        table.write_text("\n".join(rows))
    result = subprocess.check_output(["neuma", "compare", "--json", *tables])
    return json.loads(result)["better"] is not None


with tempfile.TemporaryDirectory() as name:
    for task, groups, size in CASES:
        draw = random.Random(1)
        count = sum(rejects(task, groups, size, draw, Path(name)) for _ in range(TRIALS))
        print(f"{task}, {groups} groups of about {size}: {count / TRIALS:.1%}", flush=True)
