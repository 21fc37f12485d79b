#!/usr/bin/env python3
"""Run the commands of docs/results.md, so that their figures can be laid beside the page's.

The commands are the lines of the page's `sh` blocks. They run in build/reproduce, among links to
the data sets and to this tree, and their output is kept there in results.txt.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build/reproduce"


def commands_of(page: str) -> list[tuple[str, str]]:
    """Each command, with the heading that it stands under."""
    found = []
    for section in re.split(r"^## ", page, flags=re.MULTILINE)[1:]:
        blocks = re.findall(r"^```sh\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
        lines = re.sub(r"\\\n *", "", "".join(blocks)).splitlines()
        found += [(section.splitlines()[0], line) for line in lines if line]
    return found


def prepare(data: Path) -> None:
    """Nothing is written into the data's folder."""
    shutil.rmtree(WORK, ignore_errors=True)
    (WORK / "build").mkdir(parents=True)
    for name in ("include", "objects", "libneuma.a"):
        (WORK / "build" / name).symlink_to(ROOT / "build" / name)
    folders = [path for parent in (ROOT, data) for path in parent.iterdir() if path.is_dir()]
    for path in [ROOT / "neuma", *folders, *data.glob("penguins.csv")]:
        if not (WORK / path.name).exists():
            (WORK / path.name).symlink_to(path)


def run(command: str) -> tuple[bool, str]:
    """Whether the command succeeded, and all that it printed."""
    path = f"{WORK}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", command],
        cwd=WORK,
        env={"SHARED": str(ROOT.parent / "shared"), **os.environ, "PATH": path, "DATA": str(WORK)},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    # The public sets hold a few unreadable files, for which a run that has a result ends in 1.
    reads_files = re.match(r"neuma (train|eval|analyze) [^&;|]*$", command)
    has_result = bool(reads_files and done.stdout) and done.returncode == 1
    return done.returncode == 0 or has_result, done.stderr + done.stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="the folder with the data sets")
    parser.add_argument("words", nargs="*", help="run only the sections with one in their heading")
    parser.add_argument("--short", action="store_true", help='leave out what is marked "# long"')
    options = parser.parse_args()
    data = Path(options.data).expanduser()
    if not options.data or not data.is_dir():
        sys.exit("usage: make reproduce DATA=FOLDER, with the data sets of docs/data.md in it")
    commands = [
        (heading, command)
        for heading, command in commands_of((ROOT / "docs/results.md").read_text("utf-8"))
        if not options.words or any(word.lower() in heading.lower() for word in options.words)
        if not (options.short and "# long" in command)
    ]
    if not commands:
        sys.exit(f"docs/results.md has no commands under {' or '.join(options.words)}")

    prepare(data.resolve())
    failed = []
    with (WORK / "results.txt").open("w", encoding="utf-8") as log:
        for heading, command in commands:
            for file in sys.stdout, log:
                print(f"== {heading}\n$ {command}", file=file, flush=True)
            start = time.monotonic()
            succeeded, output = run(command)
            for file in sys.stdout, log:
                print(f"{output}({time.monotonic() - start:.0f} s)\n", file=file, flush=True)
            if not succeeded:
                failed.append(command)
    for command in failed:
        print(f"failed: {command}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
