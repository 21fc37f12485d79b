"""Writes tests/audio/librosa_mel.inc: librosa's mel spectrogram and MFCCs of a synthetic signal."""

from importlib.metadata import version
from pathlib import Path

import librosa
import numpy as np
from numpy.typing import NDArray


def signal() -> NDArray[np.float32]:
    """A sweep, a tone and a click, as in tests/audio/spectrum_test.cpp."""
    n = np.arange(1500.0)
    x = 0.5 * np.sin(np.pi * n * n / 3200) + 0.25 * np.sin(np.pi * 0.04 * n) + (n == 700)
    return x.astype(np.float32)


def array(name: str, bands_by_frames: NDArray[np.float32]) -> str:
    values = [f"{value:.5e}F," for value in bands_by_frames.T.ravel()]
    rows = ("    " + " ".join(values[i : i + 6]) for i in range(0, len(values), 6))
    return f"constexpr float {name}[] = {{\n" + "\n".join(rows) + "\n};\n"


def main() -> None:
    x = signal()
    mel = librosa.feature.melspectrogram
    text = f"// Made by tests/oracles/librosa_mel.py with librosa {version('librosa')}.\n"
    text += array("default_mel", mel(y=x))
    text += array("default_mfcc", librosa.feature.mfcc(y=x))
    other = mel(y=x, sr=16000, n_fft=401, hop_length=450, n_mels=13, fmin=100, fmax=7000)
    text += array("other_mel", other)
    text += array("other_mfcc", librosa.feature.mfcc(S=librosa.power_to_db(other), n_mfcc=5))
    (Path(__file__).parent.parent / "audio" / "librosa_mel.inc").write_text(text)


if __name__ == "__main__":
    main()
