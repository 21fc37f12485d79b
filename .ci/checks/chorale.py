"""The shipped chorale model: its loss, its voice leading, folk tunes, and training on mixed corpora.

With the argument `held-out`, it scores only the half of the folk tunes that chose no setting.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mido

SHARED = Path(os.environ["SHARED"])
sys.path[:0] = ["tests/oracles", str(SHARED / "reference")]
sys.dont_write_bytecode = True
import harmony  # noqa: E402
import measures  # noqa: E402

DATA = Path(os.environ["DATA"])
BOUNDS = {
    "parallels": (0, 1.0),
    "chords": (0.86, 0.96),
    "crossings": (0, 0.03),
    "motion": (1.05, 1.25),
    "leaps": (0, 0.04),
}
TUNE_BOUNDS = {
    "ends_on_tonic": (0.96, 1),
    "ends_V_I": (0.8, 1),
    "beat_parallels": (0, 0.025),
    "wide_spacing": (0, 0.015),
    "out_of_range": (0, 0.002),
    "downbeat_dissonant": (0, 0.1),
    "chord_changes": (0.5, 0.85),
    "chromatic": (0, 0.03),
}


def neuma(*words: object) -> dict[str, Any]:
    done = subprocess.run(["./neuma", *map(str, words), "--json"], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    return dict(json.loads(done.stdout.splitlines()[-1]))


def voices(path: Path) -> list[list[harmony.Note]]:
    return [notes for notes in map(harmony.read_notes, mido.MidiFile(path).tracks) if notes]


def check_bounds(figures: dict[str, float], bounds: Mapping[str, tuple[float, float]]) -> None:
    print(figures)
    for name, (least, most) in bounds.items():
        assert least <= figures[name] <= most, f"{name} is outside {least} to {most}"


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
    figures = harmony.measure(results)
    assert figures["files"] == 30
    check_bounds(figures, BOUNDS)


def check_tunes(folder: Path, rows: slice) -> None:
    """Of these rows of the table, in order of name, the tunes that end on their tonic."""
    with (DATA / "tunes/keys.tsv").open() as table:
        tunes = sorted(csv.DictReader(table, delimiter="\t"), key=lambda row: row["file"])[rows]
    keys = {
        DATA / "tunes" / row["file"]: row["key"] for row in tunes if row["ends_on_tonic"] == "1"
    }
    cases = []
    for path, key in keys.items():
        neuma("harmonize", path, "-o", folder / path.name)
        assert voices(path)[0] in voices(folder / path.name), f"{path}: the tune changed"
        cases += measures.harmony(measures.Piece(folder / path.name), *measures.parse_key(key))
    check_bounds({"files": len(keys), **measures.pool(cases)}, TUNE_BOUNDS)


def check_cases(folder: Path) -> None:
    for name, key in [("birthday", "G:maj"), ("low_tune", "C:maj"), ("triplets_jesu", "G:maj")]:
        result = folder / f"{name}.mid"
        neuma("harmonize", SHARED / "cases/harmony" / result.name, "--seed", 3, "-o", result)
        figures = measures.pool(measures.harmony(measures.Piece(result), *measures.parse_key(key)))
        assert figures["ends_V_I"] == figures["bass_on_beat"] == 1, (name, figures)
        assert figures["out_of_range"] == 0, (name, figures)


def check_mixture(folder: Path) -> None:
    model, result = folder / "mixed.safetensors", folder / "song.mid"
    data = f"{DATA / 'chorales'},{DATA / 'quartets'}"
    score = neuma("train", "chorale", data, "--epochs", 1, "--samples", 100_000, "-o", model)
    assert score["files"] == 30 and score["nll"] < 0.4, score
    song = min((DATA / "songs/lakh").rglob("*.mid"))
    neuma("harmonize", song, "--model", model, "--sweeps", 1, "-o", result)
    assert len(voices(result)) == 4


def main() -> None:
    if sys.argv[1:] == ["held-out"]:
        with tempfile.TemporaryDirectory() as folder:
            return check_tunes(Path(folder), slice(1, None, 2))
    nll = neuma("eval", "chorale", DATA / "chorales/test")["nll"]
    print(f"nll: {nll:.4f}")
    assert nll <= 0.150
    with tempfile.TemporaryDirectory() as folder:
        check_sopranos(Path(folder))
        check_tunes(Path(folder), slice(0, None, 20))
        check_cases(Path(folder))
        check_mixture(Path(folder))


if __name__ == "__main__":
    main()
