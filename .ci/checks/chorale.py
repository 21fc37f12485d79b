"""The shipped chorale model: its loss, its voice leading, and training on mixed corpora."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import mido

sys.path.insert(0, "tests/oracles")
sys.dont_write_bytecode = True
import harmony  # noqa: E402

DATA = Path(os.environ["DATA"])
BOUNDS = {
    "parallels": (0, 1.0),
    "chords": (0.86, 0.96),
    "crossings": (0, 0.03),
    "motion": (1.05, 1.25),
    "leaps": (0, 0.04),
}


def neuma(*words: object) -> dict[str, Any]:
    done = subprocess.run(["./neuma", *map(str, words), "--json"], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    return dict(json.loads(done.stdout.splitlines()[-1]))


def voices(path: Path) -> list[list[harmony.Note]]:
    return [notes for notes in map(harmony.read_notes, mido.MidiFile(path).tracks) if notes]


def check_sopranos(folder: Path) -> None:
    results = []
    for path in sorted((DATA / "chorales/test").glob("*.mid")):
        tune = mido.MidiFile(path)
        del tune.tracks[2:]
        tune.save(folder / "tune.mid")
        results.append(folder / path.name)
        neuma("harmonize", folder / "tune.mid", "-o", results[-1])
        assert voices(results[-1])[0] == voices(path)[0], f"{path}: the soprano changed"
    neuma("harmonize", folder / "tune.mid", "--seed", 2, "-o", folder / "other.mid")
    assert voices(folder / "other.mid") != voices(results[-1])
    measures = harmony.measure(results)
    print(measures)
    assert measures["files"] == 30
    for name, (least, most) in BOUNDS.items():
        assert least <= measures[name] <= most, f"{name} is outside {least} to {most}"


def check_mixture(folder: Path) -> None:
    model, result = folder / "mixed.safetensors", folder / "song.mid"
    data = f"{DATA / 'chorales'},{DATA / 'quartets'}"
    score = neuma("train", "chorale", data, "--epochs", 1, "--samples", 100_000, "-o", model)
    assert score["files"] == 30 and score["nll"] < 0.4, score
    song = min((DATA / "songs/lakh").rglob("*.mid"))
    neuma("harmonize", song, "--model", model, "--sweeps", 1, "-o", result)
    assert len(voices(result)) == 4


def main() -> None:
    nll = neuma("eval", "chorale", DATA / "chorales/test")["nll"]
    print(f"nll: {nll:.4f}")
    assert nll <= 0.150
    with tempfile.TemporaryDirectory() as folder:
        check_sopranos(Path(folder))
        check_mixture(Path(folder))


if __name__ == "__main__":
    main()
