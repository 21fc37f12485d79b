"""The audio readers and the beat matrix on real files, and the published genre networks."""

import csv
import json
import math
import os
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

DATA = Path(os.environ["DATA"])
SHARED = Path(os.environ["SHARED"])
CLIP = DATA / "emotify/electronic/electronic_001.ogg"
NEUMA = Path("neuma").resolve()


def neuma(command: str, *words: object, folder: Path | None = None) -> list[dict[str, Any]]:
    """Status 1 is allowed: some files are meant to be refused."""
    call = [str(NEUMA), command, "--json", *map(str, words)]
    done = subprocess.run(call, capture_output=True, check=False, cwd=folder)
    assert done.returncode in (0, 1) and done.stdout, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def check_formats() -> None:
    folder = SHARED / "formats/audio"
    found = {row["file"]: row for row in neuma("inspect", folder)}
    with (folder / "expected.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for row in rows:
        ours = found[str(folder / row["file"])]
        if "No 'data'" in row["error"]:
            assert 'no "data" chunk' in ours["error"], ours
            continue
        if row["error"]:  # Samples of over 32 bits, which libsndfile refuses: the 24-bit file's.
            row = next(other for other in rows if other["file"].endswith("le-3ch-5S-24bit.wav"))
        if row["file"] == "hound/pcmwaveformat-24bit-4byte-48kHz-stereo.wav":
            # libsndfile takes three bytes at a time. The file has one sample in every four.
            samples = np.array([-96, 23052, 8388607, -8360672]) / 2**23
            row |= {"peak": abs(samples).max(), "rms": np.sqrt(np.mean(samples**2))}
        tolerance = 1e-4 if "ADPCM" in row["subtype"] else 1e-6
        for key in ("rate", "channels", "frames"):
            assert ours[key] == int(row[key]), (row, ours)
        for key in ("peak", "rms"):
            assert math.isclose(ours[key], float(row[key]), rel_tol=tolerance), (row, ours)
    print(f"formats: {len(rows)} files as expected")


def check_copies(folder: Path) -> None:
    """One clip in many formats, some under names that ffmpeg could mistake."""
    copies = {
        "stereo.wav": "-ar 44100 -ac 2",
        "deep.wav": "-ar 48000 -c:a pcm_s24le",
        "-i.mp3": "-ar 44100 -ac 2",
        "pipe:0.flac": "",
        "misnamed.wav": "-f ipod",
        "opus.ogg": "-c:a libopus",
        "stereo.ogg": "-ar 44100 -ac 2",
    }
    outputs = [word for name, how in copies.items() for word in (*how.split(), str(folder / name))]
    subprocess.check_call(["ffmpeg", "-v", "error", "-i", CLIP, *outputs])
    expected = np.loadtxt(SHARED / "reference/electronic_001.beat.tsv").ravel()
    original, *others = neuma("features", "beat", "--", CLIP, *copies, folder=folder)
    assert abs(original["values"][0] - expected).max() < 1e-4
    for row in others:
        assert abs(row["values"][0] - expected).mean() < 0.02, row["file"]

    model = folder / "model.safetensors"
    neuma("train", "genre-mlp", DATA / "ishkur", "--classes", "house,jungle", "-o", model)
    for name in (model, "genre"):
        verdicts = neuma("predict", name, "--", CLIP, *copies, folder=folder)
        assert len({row["label"] for row in verdicts}) == 1, verdicts
    without = subprocess.run([NEUMA, "inspect", folder], capture_output=True, env={}, check=False)
    assert without.returncode == 1 and without.stderr.count(b"ffmpeg") == 1, without.stderr
    print(f"copies: {len(copies)} formats give one beat matrix and one label")


def check_damaged_ogg(folder: Path) -> None:
    whole = CLIP.read_bytes()
    generator = random.Random(1)
    for n in range(60):
        at = generator.randrange(len(whole) if n % 2 else 5000)
        rest = [bytes([whole[at] ^ 0x55]) + whole[at + 1 :], whole[at + 999 :], b""][n % 3]
        (folder / f"damaged{n}.oga").write_bytes(whole[:at] + rest)
    for row in neuma("inspect", *folder.glob("*.oga")):
        assert "error" in row or row["repairs"], row
    (folder / "joined.ogg").write_bytes(whole + whole)
    assert neuma("inspect", folder / "joined.ogg")[0]["seconds"] == 60
    print("damaged Ogg: each is refused, or read with its repair")


def check_accuracy() -> None:
    for recipe, name, classes, least in [
        ("genre-mlp", "ishkur", "house,jungle", 0.94),
        ("genre-mlp", "ishkur", "ambient,house,jungle,techno,trance", 0.63),
        ("genre-elman", "emotify", "classical,electronic", 0.86),
    ]:
        folds = DATA / name / "folds.tsv"
        result = neuma("train", recipe, DATA / name, "--classes", classes, "--folds", folds)[-1]
        print(f"{recipe} on {classes}: {result['accuracy']:.3f}")
        assert result["accuracy"] >= least


check_formats()
with tempfile.TemporaryDirectory() as scratch:
    check_copies(Path(scratch))
    check_damaged_ogg(Path(scratch))
check_accuracy()
