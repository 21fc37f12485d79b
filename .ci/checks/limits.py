"""Input just past each limit of docs/limits.md is refused in one line, within 256 MB.

The CPU time of each refusal is printed, not asserted. Words on the command line pick cases.
"""

import json
import os
import random
import struct
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path
from typing import Any

NEUMA = Path("neuma").resolve()
MOST_BYTES = 256_000_000
MIB, GIB = 2**20, 2**30
NOTE = b"\0\x90\x3c\x40\x60\x80\x3c\0"
END = b"\0\xff\x2f\0"
MIRRORS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
TABLE = "x,label\n" + "".join(f"{n}.5,{'ab'[n % 2]}\n" for n in range(40))

# The words that the refusal must have, and the command. A child starts with the memory figure of
# this process, so large files are written in pieces.
Case = tuple[str, list[object]]


def write(name: str, pieces: Iterable[bytes], size: int = 0) -> str:
    """With a size, the rest of the file is a hole, which takes no room on the disk."""
    with open(name, "wb") as file:
        file.writelines(pieces)
        if size:
            file.truncate(size)
    return name


def number(value: int) -> bytes:
    return bytes(value >> shift & 0x7F | (0x80 if shift else 0) for shift in (21, 14, 7, 0))


def midi_header(tracks: int, ppq: int = 96) -> bytes:
    return struct.pack(">4sIHHH", b"MThd", 6, 1, tracks, ppq)


def track(events: bytes) -> bytes:
    return struct.pack(">4sI", b"MTrk", len(events + END)) + events + END


def two_notes(beats: int) -> str:
    """They span so many beats, at two beats a second."""
    last = number(96 * (beats - 2)) + NOTE[1:]
    return write(f"{beats}.mid", [midi_header(1), track(NOTE + last)])


def crowded(first: bytes, event: bytes) -> str:
    """Ten million events and one."""
    head = struct.pack(">4sI", b"MTrk", len(first) + 10**7 * len(event) + len(END))
    pieces = chain([midi_header(1), head, first], repeat(event * 10**4, 1000), [END])
    return write("crowded.mid", pieces)


def midi_cases() -> Iterator[Case]:
    yield "128 MiB", ["inspect", write("large.mid", [midi_header(1)], 128 * MIB + 1)]
    yield "10000000 events", ["inspect", crowded(NOTE[:4], b"\0\x3c\x40")]
    yield "10000000 events", ["inspect", crowded(NOTE[:4], b"\0\xff\1\x08lalalala")]
    yield "65535 tracks", ["inspect", write("wide.mid", [midi_header(65535), track(b"") * 65536])]
    ages = track((number(2**28 - 1) + b"\xff\1\0") * 2049)
    yield str(2**39 - 1), ["inspect", write("ages.mid", [midi_header(1), ages])]
    chord = b"".join(bytes([0, 0x90 + channel, 60, 64]) for channel in (0, 1))
    parts = write("parts.mid", [midi_header(32769), track(chord) * 32768, track(NOTE)])
    yield "limit is 65536", ["melody", parts]
    yield "limit is 65536", ["analyze", parts]
    yield "2000000 frames", ["features", "roll", two_notes(400_002), "-o", "out.npy"]
    os.mkdir("album")
    for n in range(140):
        os.link(two_notes(200), f"album/{n}.mid")
    yield "67108864 pixels", ["features", "roll", "album", "-o", "out.png"]
    yield "limit for sound is 4", ["render", two_notes(28_801), "-o", "out.wav"]
    yield "4 GiB", ["render", two_notes(11_185), "--rate", 192_000, "-o", "out.wav"]
    yield "16384 beats", ["harmonize", two_notes(16_385), "-o", "out.mid"]
    yield "4096", ["harmonize", "--bars", 4097, "-o", "out.mid"]
    yield "24 hours", ["continue", two_notes(172_802), "-o", "out.mid"]
    yield "86400", ["continue", two_notes(2), "--seconds", 86_401, "-o", "out.mid"]
    yield "limit for sound is 4", ["continue", two_notes(2), "--seconds", 14_401, "-o", "out.wav"]
    yield "100 levels", ["analyze", two_notes(2), "--where", "(" * 101 + "notes>1" + ")" * 101]


def wav(samples: bytes, rate: int = 8000, channels: int = 1) -> str:
    fields = (b"RIFF", 0, b"WAVEfmt ", 16, 3, channels, rate, 0, 0, 32, b"data", len(samples))
    return write("sound.wav", [struct.pack("<4sI8sIHHIIHH4sI", *fields), samples])


def ogg_page(serial: int, sizes: bytes, body: bytes) -> bytes:
    """Ogg's checksum is zlib's with all bits mirrored, and without its inversions."""
    flags = 2 if serial == 0 else 0
    page = struct.pack("<4sBBqIIIB", b"OggS", 0, flags, 0, 1, serial, 0, len(sizes)) + sizes + body
    mirrored = zlib.crc32(page.translate(MIRRORS), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return page[:22] + mirrored.to_bytes(4, "big").translate(MIRRORS) + page[26:]


def endless_comments() -> str:
    first = ogg_page(0, b"\x1e", b"\1vorbis" + bytes(23))
    rest = (ogg_page(n, b"\xff" * 255, bytes(255 * 255)) for n in range(1, 516))
    return write("sound.ogg", chain([first], rest))


def audio_cases() -> Iterator[Case]:
    second = bytes(32_000)
    yield "1 to 4096 channels", ["inspect", wav(second, channels=4097)]
    yield "1 to 100000000 Hz", ["inspect", wav(second, rate=10**8 + 1)]
    yield "1000 to 1536000 Hz", ["predict", "genre", wav(second, rate=999)]
    yield "1000 to 1536000 Hz", ["features", "beat", wav(second, rate=1_536_001)]
    yield "too short", ["features", "beat", wav(bytes(4 * 266))]
    yield "full scale is 1", ["inspect", wav(struct.pack("<f", 1.01e12))]
    yield "32 MiB", ["inspect", endless_comments()]
    yield "65536", ["features", "mel", wav(second), "--fft", 65_537]
    yield "4096", ["features", "mel", wav(second), "--bands", 4097]


def safetensors(header: dict[str, Any], data: bytes = b"") -> str:
    text = json.dumps(header).encode()
    return write("weights.safetensors", [struct.pack("<Q", len(text)), text, data])


def empty_tensors(count: int) -> str:
    entry = {"dtype": "F32", "shape": [0], "data_offsets": [0, 0]}
    return safetensors({f"{n}.weight": entry for n in range(count)})


def train(*flags: object, table: str = TABLE) -> list[object]:
    return ["train", "table", write("table.csv", [table.encode()]), "-o", "out", *flags]


def model_cases() -> Iterator[Case]:
    large = write("large.safetensors", [b"\2\0\0\0\0\0\0\0{}"], 2 * GIB + 1)
    yield "2048 MiB", ["inspect", large]
    yield "2048 MiB", ["import", large, "--layers", "dense 1", "-o", "out"]
    wordy = write("wordy.safetensors", [struct.pack("<Q", 16 * MIB + 1), b"{"], 2 * GIB)
    yield "16 MiB", ["inspect", wordy]
    yield "16 MiB", ["import", wordy, "--layers", "dense 1", "-o", "out"]
    yield "65536 tensors", ["inspect", empty_tensors(65_537)]
    yield "limit of 1024", ["import", empty_tensors(1025), "--layers", "dense 1", "-o", "out"]
    yield "2048 MiB", ["inspect", write("large.onnx", [], 2 * GIB + 1)]
    yield "4194304 entries", ["inspect", write("wordy.onnx", [b"\x08\x01" * 2**22])]
    nested = json.loads("[" * 65 + "]" * 65)
    yield "64 levels", ["inspect", safetensors({"a": nested})]
    yield "268435456 weights", train("--layers", "dense 16384, dense 16384, dense 2")
    yield "4096 inputs and layers", train("--layers", "relu," * 4095 + "dense 2")
    yield "16777216", train("--layers", f"dense {2**24 + 1}, dense 2")
    many = TABLE + "".join(f"{n}.25,a\n" for n in range(4000))
    layers = "dense 2000000, relu, dense 2"
    yield "working memory", train("--layers", layers, "--batch", 2000, table=many)
    yield "256", train("--threads", 257)


def classes(count: int) -> str:
    return "x,label\n" + "".join(f"{n}.5,c{n % count}\n" for n in range(5 * count))


def table_cases() -> Iterator[Case]:
    yield (
        "2 GiB",
        ["train", "table", write("large.csv", [TABLE.encode()], 2 * GIB + 1), "-o", "out"],
    )
    yield "1e38", train(table=TABLE + "1.1e38,a\n")
    yield "4096", train(table=classes(4097))
    for learner in "svm", "sparse-svm", "lda", "forest", "boosting":
        yield "256", train("--learner", learner, table=classes(257))
    names = ",".join(f"x{n}" for n in range(4097))
    rows = "".join(f"{'ab'[n % 2]}" + f",{n}.5" * 4097 + "\n" for n in range(20))
    yield "4096", train("--learner", "lda", table=f"label,{names}\n{rows}")
    yield "500000 pieces", ["map", write("pieces.csv", [b"x,y\n", b"1,2\n" * 500_001])]
    yield "100000", train("--learner", "forest", "--trees", 100_001)


def folder_cases() -> Iterator[Case]:
    for n in range(257):
        os.makedirs(f"composers/{n}")
        for piece in range(5):
            pitches = random.Random(5 * n + piece).choices(range(48, 84), k=48)
            notes = b"".join(bytes([0, 0x90, p, 64, 96, 0x80, p, 0]) for p in pitches)
            write(f"composers/{n}/{piece}.mid", [midi_header(1), track(notes)])
    yield "256", ["train", "composer", "composers", "-o", "out"]
    yield "256", ["train", "composer-lstm", "composers", "--steps", 257, "-o", "out"]


def refuses(words: str, command: list[object]) -> bool:
    call = [str(NEUMA), *map(str, command)]
    with tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(
            ["sh", "-c", 'ulimit -t 10; exec "$@"', "sh", *call],
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        lines = errors.read().splitlines()
    memory = usage.ru_maxrss * 1024
    refusals = [line for line in lines if words in line]
    good = child.returncode in (1, 2) and len(refusals) == 1 and memory <= MOST_BYTES
    good = good and not any(Path().glob("out*"))
    print(
        f"{'ok' if good else 'FAILED':6} {usage.ru_utime + usage.ru_stime:5.2f} s",
        f"{memory / 1e6:4.0f} MB  {command[0]}: {' / '.join(refusals or lines)[:200]}",
    )
    for output in Path().glob("out*"):
        output.unlink()
    return good


def main() -> None:
    cases = chain(midi_cases(), audio_cases(), model_cases(), table_cases(), folder_cases())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        results = [refuses(*case) for case in cases if case[0] in sys.argv[1:] or not sys.argv[1:]]
    assert results and all(results), f"{results.count(False)} of {len(results)} cases failed"


main()
