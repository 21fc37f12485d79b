"""Training survives kills, a full disk, a memory cap and a closed pipe, on synthetic data.

survival.py [KILLS [SMALL_DISK]]

SMALL_DISK is an empty folder on a file system of a few tens of megabytes, which this fills.
Without one, a limit on the size of files stands in for it.
"""

import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

NEUMA = str(Path("neuma").resolve())
KILLS = int(sys.argv[1]) if len(sys.argv) > 1 else 6
MEGABYTE = 1 << 20
random.seed(1)


def training(model: Path, *flags: str) -> list[str]:
    """A wide network, so that saving takes a while."""
    layers = "dense 768, relu, dense 768, relu, dense 3"
    settings = ["--layers", layers, "--epochs", "200", "--batch", "16", "--threads", "1"]
    return [NEUMA, "train", "table", str(table), "-o", str(model), *settings, *flags]


def run(call: list[str], limit: tuple[int, int] | None = None) -> tuple[int, str]:
    def restrict() -> None:
        if limit:
            resource.setrlimit(limit[0], (limit[1], limit[1]))

    result = subprocess.run(call, capture_output=True, text=True, preexec_fn=restrict, check=False)
    return result.returncode, result.stderr


def checkpoint_of(model: Path) -> Path:
    return model.with_name(model.name + ".checkpoint")


def is_saving(process: int) -> bool:
    """Whether the process has written to a file that has no name yet."""
    try:
        files = list(Path(f"/proc/{process}/fd").iterdir())
        return any(
            int(file.name) > 2 and "(deleted)" in os.readlink(file) and file.stat().st_size > 0
            for file in files
        )
    except OSError:
        return False


def kills(model: Path) -> None:
    """Every second kill waits for a file to be half saved. The others come at any time."""
    killed = while_saving = finished = 0
    model.write_bytes(earlier)
    while killed < KILLS:
        process = subprocess.Popen(
            training(model, "--resume"), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        time.sleep(random.uniform(0, seconds * (0.9 if killed % 2 else 0.6)))
        while killed % 2 and process.poll() is None and not is_saving(process.pid):
            time.sleep(0.0005)
        saving = is_saving(process.pid)
        process.kill()
        assert process.wait() in (0, -signal.SIGKILL), "the checkpoint was refused"
        assert model.read_bytes() in (
            [unbroken] if process.returncode == 0 else [earlier, unbroken]
        )
        if process.returncode == 0:
            finished += 1
            model.write_bytes(earlier)
        else:
            killed += 1
            while_saving += saving
    assert run(training(model, "--resume"))[0] == 0
    assert model.read_bytes() == unbroken
    print(
        f"{killed} kills, {while_saving} while saving; {finished + 1} runs ended in the same bits"
    )


def catches_interrupt(process: int) -> bool:
    caught = Path(f"/proc/{process}/status").read_text().split("SigCgt:")[1].split()[0]
    return bool(int(caught, 16) >> (signal.SIGINT - 1) & 1)


def interrupt(model: Path) -> None:
    """Ctrl-C, as soon as the network trains."""
    process = subprocess.Popen(
        training(model),
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not catches_interrupt(process.pid):
        time.sleep(0.005)
    process.send_signal(signal.SIGINT)
    assert b"--resume" in process.communicate()[1] and process.returncode == 130


def full_disk(model: Path, is_small: bool) -> None:
    model.write_bytes(earlier)
    interrupt(model)
    checkpoint = checkpoint_of(model).read_bytes()
    assert run(training(model))[0] == 2
    filler = model.with_name("filler")
    if is_small:
        disk = os.statvfs(model.parent)
        filler.write_bytes(bytes(disk.f_bavail * disk.f_frsize - MEGABYTE))
    limit = None if is_small else (resource.RLIMIT_FSIZE, MEGABYTE)
    export = [NEUMA, "export", "genre", "-o", str(model)]
    for call in [training(model, "--resume"), export]:
        status, message = run(call, limit)
        print(message, end="")
        assert status == 1 and message.count("\n") == 1 and "cannot write" in message
        assert model.read_bytes() == earlier and checkpoint_of(model).read_bytes() == checkpoint
    filler.unlink(missing_ok=True)
    assert run(training(model, "--resume")) == (0, "") and model.read_bytes() == unbroken
    assert list(model.parent.iterdir()) == [model]


def memory_cap(model: Path) -> None:
    """From a cap that the program barely starts under, up to one that is enough."""
    model.write_bytes(earlier)
    call = [
        NEUMA,
        "train",
        "table",
        str(table),
        "-o",
        str(model),
        "--epochs",
        "1",
        "--threads",
        "2",
    ]
    call += ["--layers", "dense 1500, relu, dense 1500, relu, dense 3"]
    least = Path(NEUMA).stat().st_size // MEGABYTE + 10  # Below that, the system cannot load it.
    for refusals, megabytes in enumerate(range(least, 1024, 12)):
        status, message = run(call, (resource.RLIMIT_AS, megabytes * MEGABYTE))
        if status == 0:
            print(f"{refusals} memory caps each gave one line; {megabytes} MB are enough")
            assert refusals > 0
            return
        assert status == 1 and message.count("\n") == 1 and "memory" in message, (
            megabytes,
            message,
        )
        assert model.read_bytes() == earlier
        checkpoint_of(model).unlink(missing_ok=True)
    raise AssertionError("no cap was enough")


def lost_output(model: Path) -> None:
    predict = [NEUMA, "predict", str(model), str(table), "--json"]
    with open("/dev/full", "w") as full:
        result = subprocess.run(predict, stdout=full, stderr=subprocess.PIPE, check=False)
    assert result.returncode == 1
    assert result.stderr == b"neuma: standard output: cannot write (No space left on device)\n"

    reader, writer = os.pipe()
    os.close(reader)
    answers = model.with_name("answers.csv")
    for flags, status in [([], -signal.SIGPIPE), (["-o", str(answers)], 0)]:
        result = subprocess.run(predict + flags, stdout=writer, stderr=subprocess.PIPE, check=False)
        assert (result.returncode, result.stderr) == (status, b"")
    assert len(answers.read_text().splitlines()) == 151


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    table = folder / "data.csv"
    rows = [f"{n % 3 + random.random()},{random.random()},{'abc'[n % 3]}\n" for n in range(150)]
    table.write_text("x,y,label\n" + "".join(rows))
    model = folder / "model.safetensors"
    assert run([NEUMA, "train", "table", str(table), "-o", str(model)])[0] == 0
    earlier = model.read_bytes()
    lost_output(model)
    start = time.monotonic()
    assert run(training(model))[0] == 0
    seconds = time.monotonic() - start
    unbroken = model.read_bytes()

    kills(model)
    disk = Path(sys.argv[2]) if len(sys.argv) > 2 else Path(tempfile.mkdtemp(dir=folder))
    full_disk(disk / model.name, len(sys.argv) > 2)
    memory_cap(model)
