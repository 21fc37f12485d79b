"""Synthetic inputs, and the `neuma` command to compare with. It is the first on the PATH."""

import json
import struct
import subprocess
import wave

import numpy as np
import pytest

import neuma

RATE = 22050


def drums(bpm, pitch, seconds, seed):
    """A decaying tone on each beat and a burst of noise between, as int16."""
    time = np.arange(seconds * RATE) / RATE
    beat = time * bpm / 60
    noise = np.random.default_rng(seed).normal(size=time.size)
    sound = np.sin(2 * np.pi * pitch * time) * np.exp(-8 * (beat % 1))
    sound += noise * (0.2 * np.exp(-20 * ((beat + 0.5) % 1)) + 0.01)
    return (16000 * sound).astype(np.int16)


def write_wav(path, samples, rate=RATE):
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.size // len(samples), 2, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return path


def midi_of(pitches):
    """One pitch on each beat, at 120 bpm."""
    track = b"".join(bytes([0, 0x90, p, 80, 96, 0x80, p, 0]) for p in pitches) + b"\0\xff\x2f\0"
    return (
        b"MThd"
        + struct.pack(">IHHH", 6, 0, 1, 96)
        + b"MTrk"
        + struct.pack(">I", len(track))
        + track
    )


def command(*words):
    """The records of a command."""
    printed = subprocess.run(["neuma", *map(str, words), "--json"], capture_output=True, check=True)
    return [json.loads(line) for line in printed.stdout.splitlines()]


@pytest.fixture(scope="session")
def music(tmp_path_factory):
    folder = tmp_path_factory.mktemp("music")
    for label, bpm, pitch in [("house", 120, 60), ("jungle", 165, 200), ("other", 90, 400)]:
        (folder / label).mkdir()
        for n in range(5):
            write_wav(folder / label / f"{n}.wav", drums(bpm + 3 * n, pitch + 9 * n, 16, bpm + n))
    return folder


@pytest.fixture(scope="session")
def song(music):
    return music / "house" / "0.wav"


@pytest.fixture(scope="session")
def tune(tmp_path_factory):
    path = tmp_path_factory.mktemp("midi") / "tune.mid"
    path.write_bytes(midi_of([60, 62, 64, 65, 67, 69, 67, 65, 64, 65, 64, 62, 60, 62, 59, 60] * 2))
    return path


@pytest.fixture(scope="session")
def rows():
    x = np.random.default_rng(1).normal(size=(120, 4))
    return x, x[:, :3].argmax(axis=1)


@pytest.fixture(scope="session")
def network(rows):
    return neuma.train("table", rows[0], labels=rows[1], epochs=20).model


@pytest.fixture(scope="session")
def recurrent():
    x = np.random.default_rng(2).normal(size=(40, 6, 2))
    layers = "gru 8 last, dense 2"
    return neuma.train("table", x, labels=x[:, -1, 0] > 0, layers=layers, epochs=2).model
