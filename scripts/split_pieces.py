#!/usr/bin/env python3
"""Copy folders of MIDI files into OUT/train, OUT/validation and OUT/test, for `neuma train bars`.

Copies of a piece, and files of one title in one folder, stay on one side. The pieces of --without
and their copies go nowhere. `neuma` must be on the PATH.
"""

import argparse
import hashlib
import json
import re
import shutil
import subprocess
from pathlib import Path


def analyze(folders: list[Path], *flags: str) -> list[dict[str, str]]:
    """The rows of the files that can be read."""
    command = ["neuma", "analyze", *map(str, folders), *flags, "--json"]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout.splitlines()
    return [row for row in map(json.loads, lines) if "error" not in row]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--without", type=Path, action="append", default=[])
    options = parser.parse_args()
    folders = options.folders + options.without
    names = {
        row["file"]: f"{folder.name}/{Path(row['file']).relative_to(folder).as_posix()}"
        for folder in folders
        for row in analyze([folder], "--columns", "notes")
    }
    parents: dict[str, str] = {}

    def group_of(file: str) -> str:
        name = re.sub(r"(\.\d+)?\.\w+$", "", names[file])
        while name in parents:
            name = parents[name]
        return name

    for row in analyze(folders, "--duplicates", "--columns", "copy_of"):
        if row["copy_of"]:
            first, second = sorted([group_of(row["file"]), group_of(row["copy_of"])])
            if first != second:
                parents[second] = first
    banned = {group_of(f) for f in names if any(map(Path(f).is_relative_to, options.without))}
    options.out.mkdir(exist_ok=True)
    if any(options.out.iterdir()):
        parser.error(f"{options.out} is not empty")
    for file, name in names.items():
        if group_of(file) not in banned:
            lot = hashlib.sha256(group_of(file).encode()).digest()[0]
            path = (
                options.out / ("test" if lot < 10 else "validation" if lot < 20 else "train") / name
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, path)


if __name__ == "__main__":
    main()
