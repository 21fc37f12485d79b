"""The shipped `genre` model on recordings at other rates and gains, and on what is not music."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

DATA = Path(os.environ["DATA"])
SCALE = "262*pow(2,floor(mod(floor(2*t),8)*12/7+0.8)/12)"
SPEECH = "Good morning. The weather today will be cloudy, with some rain in the west. That is all."
NOT_MUSIC = {
    "scale": f"aevalsrc='sin(2*PI*{SCALE}*t)*exp(-6*mod(t,0.5))/2':d=12",
    "sweep": "aevalsrc='sin(2*PI*60*exp(t/2))/2':d=10",
    "waves": "anoisesrc=d=10:c=pink:seed=1,tremolo=f=0.4:d=0.9",
    "speech": f"flite=voice=slt:text='{SPEECH}'",
}


def ffmpeg(*words: str | Path) -> None:
    subprocess.check_call(["ffmpeg", "-v", "error", *words])


def predict(*paths: Path) -> list[dict[str, Any]]:
    output = subprocess.check_output(["./neuma", "predict", "genre", "--json", *paths])
    return [json.loads(line) for line in output.splitlines()]


def labels(*paths: Path) -> list[str]:
    return [row["label"] for row in predict(*paths)]


with tempfile.TemporaryDirectory() as temporary:
    folder = Path(temporary)
    for name, source in NOT_MUSIC.items():
        ffmpeg("-f", "lavfi", "-i", source, folder / f"{name}.wav")
    for row in predict(folder):
        assert row["unfamiliar"], row

    # The model has heard only the first two folds.
    noises = predict(*DATA.glob("esc10/rain/[345]-*"), *DATA.glob("esc10/sea-waves/[345]-*"))
    flagged = sum(row["unfamiliar"] for row in noises)
    print(f"rain and waves: {flagged} of {len(noises)} clips are flagged")
    assert flagged >= 0.8 * len(noises) > 0

    # Full-band, and 30 s long. The model has heard 10 s of some of them, with a lower bandwidth.
    clips = sorted(DATA.glob("pulse/gtzan_*.ogg"))[::3]
    narrow, quiet = (
        [folder / f"{kind}_{clip.stem}.wav" for clip in clips] for kind in ("narrow", "quiet")
    )
    for clip, first, second in zip(clips, narrow, quiet, strict=True):
        ffmpeg("-i", clip, "-ar", "11025", first, "-ar", "11025", "-af", "volume=-24dB", second)
    truth = [clip.stem.split("_")[1] for clip in clips]
    for name, paths in ("full-band", clips), ("at 11,025 Hz", narrow):
        right = sum(a == b for a, b in zip(labels(*paths), truth, strict=True))
        print(f"{name}: {right} of {len(clips)} clips are right")
        assert right >= 0.8 * len(clips)
    assert labels(*quiet) == labels(*narrow)
