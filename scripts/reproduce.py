#!/usr/bin/env python3
"""Run the commands of docs/results.md, so that their figures can be laid beside the page's.

    scripts/reproduce.py DATA [WORD...]

The commands are the lines of the page's `sh` blocks. With words, it runs the lines that have one of
them or whose heading has, after the lines of their sections that only prepare files. They run in
build/reproduce, among links to the data sets in DATA and to this tree, and their output is kept
there in results.txt.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build/reproduce"


def commands_of(page: str) -> list[tuple[str, str]]:
    """Each command, with the heading that it stands under."""
    found = []
    for section in re.split(r"^## ", page, flags=re.MULTILINE)[1:]:
        heading = section.splitlines()[0]
        blocks = re.findall(r"^```sh\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
        if not blocks:
            print(f'docs/results.md: "{heading}" has no sh block of commands', file=sys.stderr)
        found += [
            (heading, line) for line in "".join(blocks).replace("\\\n", "").splitlines() if line
        ]
    return found


def picked(commands: list[tuple[str, str]], words: list[str]) -> list[tuple[str, str]]:
    wanted = [c for c in commands if not words or any(w in " ".join(c).lower() for w in words)]
    headings = {heading for heading, _ in wanted}
    measures = re.compile(r"(^|do +)(neuma |python3 |DATA=|examples/|\./)")
    return [c for c in commands if c in wanted or (c[0] in headings and not measures.search(c[1]))]


def prepare(data: Path) -> None:
    """Nothing is written into the data's folder."""
    shutil.rmtree(WORK, ignore_errors=True)
    (WORK / "build").mkdir(parents=True)
    for name in ("include", "libneuma.a"):
        (WORK / "build" / name).symlink_to(ROOT / "build" / name)
    own = [ROOT / name for name in ("neuma", "examples", "tests", ".ci")]
    for path in [*own, *(p for p in data.resolve().iterdir() if p.is_dir())]:
        if not (WORK / path.name).exists():
            (WORK / path.name).symlink_to(path)


def main() -> int:
    if len(sys.argv) < 2 or not sys.argv[1] or not Path(sys.argv[1]).expanduser().is_dir():
        sys.exit("usage: make reproduce DATA=FOLDER, with the data sets of docs/data.md in it")
    words = [word.lower() for word in sys.argv[2:]]
    commands = picked(commands_of((ROOT / "docs/results.md").read_text("utf-8")), words)
    if not commands:
        sys.exit(f"docs/results.md has no command with {' or '.join(words)}")
    prepare(Path(sys.argv[1]).expanduser())
    environment = os.environ | {"PATH": f"{WORK}{os.pathsep}{os.environ['PATH']}"}
    failed = []
    with (WORK / "results.txt").open("w", encoding="utf-8") as log:
        for heading, command in commands:
            print(f"\n== {heading}\n$ {command}", flush=True)
            done = subprocess.run(
                command, shell=True, cwd=WORK, env=environment, stdout=subprocess.PIPE, check=False
            )
            output = done.stdout.decode(errors="replace")
            print(output, end="")
            print(f"== {heading}\n$ {command}\n{output}", file=log, flush=True)
            # The public sets hold a few unreadable files, for which a run that has a result ends in 1.
            if done.returncode not in (0, 1) or (done.returncode == 1 and not output):
                failed.append(command)
    print(*(f"failed: {command}" for command in failed), sep="\n", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
