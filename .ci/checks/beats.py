"""The shipped `beats` model on real music: annotated beats, and known tempos."""

import json
import os
import resource
import subprocess
from pathlib import Path
from typing import Any

DATA = Path(os.environ["DATA"])


def neuma(*words: str | Path) -> list[dict[str, Any]]:
    output = subprocess.check_output(["./neuma", *words, "--json", "--threads", "1"])
    return [json.loads(line) for line in output.splitlines()]


(figures,) = neuma("eval", "beats", DATA / "pulse")
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(figures, f"{(usage.ru_utime + usage.ru_stime) / 136:.3f} CPU seconds a clip")
assert figures["files"] == {"beat_f": 128, "downbeat_f": 53, "tempo_accuracy": 128}
assert not figures["training_data"]
assert figures["beat_f"] >= 0.81
assert figures["downbeat_f"] >= 0.60
assert figures["tempo_accuracy"] >= 0.73

tempos = [row["tempo"] or 0 for row in neuma("beats", DATA / "ishkur/jungle")]
share = sum(150 < tempo < 190 for tempo in tempos) / len(tempos)
print(f"jungle at 150 to 190 BPM: {share:.2f}")
assert share >= 0.8
