"""Times neuma, symusic and pretty_midi from bytes to paired notes, on one thread.

    make bench && python bench/peers/midi.py FOLDER

All three read the same files: an even sample of those that both peers can open. Times are CPU
seconds: the best of ten passes, and a single pass of pretty_midi.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import mido
import pretty_midi
import symusic

SAMPLE = 100


def with_symusic(data: bytes) -> object:
    return symusic.Score.from_midi(data)


def with_pretty_midi(data: bytes) -> object:
    return pretty_midi.PrettyMIDI(io.BytesIO(data))


def seconds_for(read: Callable[[bytes], object], data: bytes) -> float:
    start = time.process_time()
    read(data)
    return time.process_time() - start


def neuma_seconds(files: list[bytes]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for number, data in enumerate(files):
            Path(folder, f"{number}.mid").write_bytes(data)
        output = subprocess.check_output(
            [
                "bench/bench",
                "--benchmark_filter=midi_parse",
                "--benchmark_format=json",
                "--benchmark_repetitions=10",
                "--benchmark_min_time=0.03",
            ],
            env={**os.environ, "NEUMA_MIDI": folder},
        )
    runs = json.loads(output)["benchmarks"]
    return float(min(run["cpu_time"] for run in runs if run["run_type"] == "iteration")) / 1000


def main() -> None:
    warnings.simplefilter("ignore")
    paths = sorted(Path(sys.argv[1]).rglob("*.mid"))
    files = []
    slow = 0.0
    for path in paths[:: max(1, len(paths) // SAMPLE)]:
        data = path.read_bytes()
        try:
            with_symusic(data)
            slow += seconds_for(with_pretty_midi, data)
        except (OSError, EOFError, ValueError, RuntimeError, mido.KeySignatureError):
            continue
        files.append(data)
    fast = min(sum(seconds_for(with_symusic, data) for data in files) for _ in range(10))
    ours = neuma_seconds(files)
    megabytes = sum(map(len, files)) / 1e6
    print(f"{len(files)} files, {megabytes:.1f} MB")
    for name, seconds in ("neuma", ours), ("symusic", fast), ("pretty_midi", slow):
        print(f"{name:12} {megabytes / seconds:8.1f} MB/s {seconds / ours:8.1f}x")


if __name__ == "__main__":
    main()
