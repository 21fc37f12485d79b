"""The MIDI reader and writer, quantization, key and melody, on real files."""

import csv
import json
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import mido

DATA = Path(os.environ["DATA"])
FORMATS = Path(os.environ["SHARED"], "formats/midi")
Row = dict[str, Any]


def neuma(*words: object) -> list[Row]:
    """Status 1 is allowed: some files are meant to be refused."""
    done = subprocess.run(["./neuma", *map(str, words), "--json"], capture_output=True, check=False)
    assert done.returncode in (0, 1) and done.stdout, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def table(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def at_least(name: str, value: float, least: float) -> None:
    print(f"{name}: {value:.3f}")
    assert value >= least, f"{name} is below {least}"


def check_counts(folder: Path, found: dict[str, Row], tolerance: float = 0) -> None:
    rows = table(folder / "expected.tsv")
    for row in rows:
        ours = found[str(folder / row["file"])]
        notes = row.get("notes") or row["expected_notes"]
        assert ("error" in ours) == (notes == "refuse"), (row, ours)
        if notes != "refuse":
            assert abs(ours["notes"] - int(notes)) <= tolerance * int(notes), (row, ours)
        for key in {"format", "ppq", "tracks"} & row.keys():
            assert ours[key] == int(row[key]), (row, ours)
    print(f"{folder.name}: {len(rows)} files as expected")


def check_writer(found: dict[str, Row]) -> None:
    readable = [row for row in found.values() if "error" not in row]
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/round_trip"
        compiler = shlex.split(os.environ.get("CXX", "c++"))
        sources = [".ci/checks/midi_round_trip.cpp", "build/libneuma.a"]
        subprocess.check_call([*compiler, "-std=c++20", "-Ibuild/include", *sources, "-o", program])
        paths = "\n".join(row["file"] for row in readable)
        subprocess.run([program, folder, "100"], input=paths.encode(), check=True)
        for path in Path(folder).glob("*.mid"):
            messages = [message for track in mido.MidiFile(path).tracks for message in track]
            notes = sum(message.type == "note_on" for message in messages)
            assert notes == readable[int(path.stem)]["notes"], readable[int(path.stem)]
    print(f"{len(readable)} files written and read back")


def check_key() -> None:
    least = {
        "tunes": 0.96,
        "pop909": 0.91,
        "maestro/maestro-v3.0.0.csv": 0.87,
        "chorales by signature": 0.97,
        "chorales by signature, first part": 0.97,
    }
    sources = [*list(least)[:3], "chorales", "composers", "others", "songs/lakh"]
    program = Path("examples/key_profiles").resolve()
    output = subprocess.check_output([program, *sources], text=True, cwd=DATA)
    scores = dict(re.findall(r"(.+): \d+ of \d+ right \((.+)\)", output))
    for source, floor in least.items():
        at_least(f"key on {source}, cross-validated", float(scores[source]), floor)
    number = r"-?\d+\.\d\d(?=[,}])"
    stored = re.findall(number, Path("midi/key_profiles.cpp").read_text(encoding="utf-8"))
    assert stored == re.findall(number, output), "midi/key_profiles.cpp is out of date"


def check_melody() -> None:
    labels = DATA / "songs/melody.tsv"
    for recipe, least in ("melody-lda", 0.71), ("melody", 0.89):
        summary = neuma("train", recipe, DATA / "songs", "--labels", labels, "--folds", labels)[-1]
        at_least(f"{recipe} top1", summary["top1"], least)
    at_least("shipped melody on POP909", neuma("eval", "melody", DATA / "pop909")[-1]["top1"], 0.95)
    output = subprocess.check_output(["examples/melody_line", DATA], text=True)
    scores = dict(re.findall(r"(.+): .*, F1 (\S+),", output))
    for name, least in {
        "pop909 merged, no bridge": 0.89,
        "chorales merged": 0.98,
        "tunes": 1.0,
        "songs": 0.89,
        "songs shared out": 0.81,
    }.items():
        at_least(f"melody's notes on {name}, F1", float(scores[name]), least)


def main() -> None:
    sets = ["composers", "songs", "irregular", "pop909", "maestro", "chorales", "quartets"]
    found = {row["file"]: row for row in neuma("analyze", FORMATS, *(DATA / s for s in sets))}
    for folder in FORMATS, DATA / "composers", DATA / "songs":
        check_counts(folder, found)
    check_counts(DATA / "irregular", found, tolerance=0.02)
    rows = table(DATA / "songs/expected.tsv")
    same = [
        found[str(DATA / "songs" / r["file"])]["quantization"] == r["quantization"] for r in rows
    ]
    at_least("quantization", sum(same) / len(same), 0.99)
    check_writer(found)
    check_key()
    check_melody()


if __name__ == "__main__":
    main()
