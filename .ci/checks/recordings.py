"""`analyze` on real recordings: keys against people's, loudness against ffmpeg's, and its tempo
and genre against the commands that it stands for."""

import csv
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

DATA = Path(os.environ["DATA"])
SHARPS = {"Db": "C#", "Eb": "D#", "Ab": "G#", "Bb": "A#"}


def neuma(*words: object) -> list[dict[str, Any]]:
    done = subprocess.run(["./neuma", *map(str, words), "--json"], capture_output=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def ffmpeg(*words: object) -> str:
    call = ["ffmpeg", "-nostdin", *map(str, words)]
    return subprocess.run(call, capture_output=True, check=True, text=True).stderr


def check_keys() -> None:
    with (DATA / "pulse/files.tsv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["key"]]
    found = neuma("analyze", *(DATA / "pulse" / row["file"] for row in rows), "--columns", "key")
    right = 0
    for row, ours in zip(rows, found, strict=True):
        tonic, _, mode = (ours["key"] or "").partition(":")
        right += f"{SHARPS.get(tonic, tonic)}:{mode}" == row["key"]
    print(f"keys: {right} of {len(rows)}")
    assert right >= 21, "fewer than docs/results.md gives"


def check_no_key(folder: Path) -> None:
    for speaker in ("george", "theo"):
        words = sorted(DATA.glob(f"digits/*/*_{speaker}_[0-2].wav"))
        inputs = [word for path in words for word in ("-i", path)]
        ffmpeg(*inputs, "-filter_complex", f"concat={len(words)}:0:1", folder / f"{speaker}.wav")
    ffmpeg("-f", "lavfi", "-i", "anoisesrc=d=20:c=pink:seed=1", folder / "noise.wav")
    for row in neuma("analyze", *folder.glob("*.wav"), "--columns", "key"):
        assert row["key"] is None, row


def check_formats(folder: Path) -> None:
    clip = DATA / "emotify/pop/pop_001.ogg"
    forms = {
        "stereo.mp3": "aresample=44100,pan=stereo|c0=c0|c1=0.5*c0",
        "opposed.m4a": "aresample=48000,pan=stereo|c0=c0|c1=-1*c0",
        "surround.flac": "aresample=48000,pan=5.1|c0=c0|c1=c0|c2=0.3*c0|c3=c0|c4=c0|c5=0.6*c0",
    }
    for name, chain in forms.items():
        path = folder / name
        ffmpeg("-t", 12, "-i", clip, "-af", chain, "-metadata", "artist=Zoë", path)
        meter = "ebur128=metadata=1,ametadata=print:key=lavfi.r128.I"
        lufs = re.findall(r"r128\.I=(\S+)", ffmpeg("-i", path, "-af", meter, "-f", "null", "-"))
        (ours,) = neuma("analyze", path)
        (label,) = neuma("predict", "genre", path)
        assert abs(ours["loudness"] - float(lufs[-1])) < 0.05, (ours, lufs[-1])
        assert abs(ours["tempo"] - neuma("beats", path)[0]["tempo"]) < 0.02, ours
        assert ours["genre"] == (None if label["unfamiliar"] else label["label"]), (ours, label)
        assert ours["artist"] == "Zoë", ours


check_keys()
with tempfile.TemporaryDirectory() as work:
    check_no_key(Path(work))
    check_formats(Path(work))
