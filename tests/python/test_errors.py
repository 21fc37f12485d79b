"""A wrong type, shape or number raises neuma.Error, and Ctrl-C stops the work."""

import os
import signal
import threading

import numpy as np
import pytest

import neuma

NOT_DATA = [
    None,
    3,
    "no such file",
    "a\0b",
    "\ud800",
    b"",
    b"junk",
    object(),
    {},
    {"a": 1},
    [],
    [[1, 2], [3]],
    [None, 1],
    np.array(1.0),
    np.zeros(0),
    np.zeros((0, 4)),
    np.zeros((4, 0)),
    np.zeros((2, 2, 2, 2)),
    np.zeros((1,) * 12),
    np.ones(4, complex),
    np.array(list("abcd")),
    np.array([np.datetime64("2020")] * 4),
    np.full(4, np.inf),
    np.full((6, 4), 1e300),
]


@pytest.mark.parametrize("bad", NOT_DATA, ids=lambda bad: ascii(bad)[:20])
def test_whatever_is_no_data_is_refused(bad, network, recurrent, rows):
    genre = neuma.load("genre")
    calls = {
        "load": lambda: neuma.load(bad),
        "read_audio": lambda: neuma.read_audio(bad),
        "read_midi": lambda: neuma.read_midi(bad),
        "features": lambda: neuma.features("mel", bad),
        "kind": lambda: neuma.features(bad, np.zeros(9000), 8000),
        "samples": lambda: neuma.features("mel", bad, 8000),
        "analyze": lambda: neuma.analyze(bad),
        "beats": lambda: neuma.beats(bad),
        "continue": lambda: neuma.continue_(bad),
        "command": lambda: neuma.run(bad),
        "recipe": lambda: neuma.train(bad, rows[0]),
        "data": lambda: neuma.train("table", bad, labels=rows[1]),
        "labels": lambda: neuma.train("table", rows[0], labels=bad),
        "model": lambda: neuma.evaluate(bad, rows[0], labels=rows[1]),
        "compare": lambda: neuma.compare(bad, bad),
        "predict": lambda: genre.predict(bad),
        "rows": lambda: network.predict(bad),
        "run": lambda: network.run(bad),
        "part": lambda: network.run(rows[0], bad),
        "steps": lambda: recurrent.stream().push(bad),
        "notes": lambda: neuma.load("composer").stream().push(bad),
    }
    for name, call in calls.items():
        with pytest.raises(neuma.Error):
            call()
            pytest.fail(f"{name} took it")


@pytest.mark.parametrize("number", [np.nan, np.inf, -1e300])
def test_nan_is_refused(number, network, rows):
    x, samples = rows[0].copy(), np.zeros(50000)
    x[70, 2] = samples[49000] = number
    genre = neuma.load("genre")
    for call in (
        lambda: network.run(x),
        lambda: network.run(x[70]),
        lambda: genre.predict(samples, 8000),
        lambda: genre.stream().push(samples),
        lambda: neuma.features("mel", samples, 8000),
        lambda: neuma.beats(samples, 8000),
        lambda: neuma.analyze(samples, 8000),
        lambda: neuma.harmonize(temperature=number),
        lambda: neuma.load("composer").stream(bpm=number),
    ):
        with pytest.raises(neuma.Error):
            call()


@pytest.mark.parametrize("rate", [0, -1, 1, 2**32 + 8000, 8000.5, "8000", np.nan, True, None])
def test_a_wrong_rate_is_refused(rate):
    with pytest.raises(neuma.Error, match="rate|Hz"):
        neuma.features("mel", np.zeros(9000), rate)


def test_messages_name_the_cause_in_pythons_terms(rows, network, tune):
    def train(**settings):
        return neuma.train("table", rows[0], labels=rows[1], **settings)

    for call, message in [
        (lambda: train(test_shar=0.1), "no setting `test_shar`.*test.share"),
        (lambda: train(test_share=7), "`test_share` takes a number"),
        (lambda: train(output=True), "`output` takes MODEL"),
        (lambda: train(epochs=object()), "`epochs` takes"),
        (lambda: train(threads=-1), "`threads` takes"),
        (lambda: train(progress=True), "`progress` takes"),
        (lambda: network.run(np.zeros(5)), r"the shape \(4,\).*found \(5,\)"),
        (lambda: neuma.beats(np.zeros((2, 3000)), 8000), "transpose"),
        (lambda: neuma.load("genre").predict(np.zeros(9000)), "need their `rate`"),
        (lambda: neuma.load("genre").predict(tune, 8000), "bare samples"),
    ]:
        with pytest.raises(neuma.UsageError, match=message):
            call()
    with pytest.raises(neuma.Error, match="MIDI"):
        neuma.load("genre").predict(neuma.read_midi(tune))
    for shape in [(3, 48), (2, 3, 48), (5000, 48)]:
        with pytest.raises(neuma.Error, match="2 inputs"):
            neuma.load("pianist").run(np.zeros(shape))
    with pytest.raises(neuma.Error, match="can step"):
        network.stream()


def test_saving_replaces_no_other_kind_of_file(network, tune, tmp_path):
    for name, saved in [("a.safetensors", network), ("a.mid", neuma.read_midi(tune))]:
        (tmp_path / name).write_bytes(tune.read_bytes())
        with pytest.raises(neuma.Error):
            saved.save(tmp_path / name)
        assert (tmp_path / name).read_bytes() == tune.read_bytes()


def test_a_tilde_is_the_home_folder(network, tune, tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(tmp_path)
    network.save("~/a.safetensors")
    assert bytes(neuma.load("~/a.safetensors")) == bytes(network)
    neuma.read_midi(tune).save("~/a.mid")
    assert len(neuma.read_midi("~/a.mid")) == len(neuma.read_midi(tune))
    assert isinstance(neuma.load("composer").predict("~", output="~/lists"), neuma.Table)
    assert (home / "lists").is_dir() and not (tmp_path / "~").exists()


ENDLESS = {
    "network": {"epochs": 10**9, "patience": 0},
    "svm": {"kernel": "linear", "cost": 1e9},
    "forest": {"trees": 10**5, "leaf_rows": 50},
    "boosting": {"trees": 10**5},
}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("learner", [*ENDLESS, "chorale"])
def test_ctrl_c_stops_the_work(learner, threads, monkeypatch):
    random = np.random.default_rng(1)
    x, y = random.normal(size=(8000, 8)), random.integers(3, size=8000)
    # Python would raise after a call that ran to its end too, so this looks at the call's status.
    statuses, call = [], neuma._library.lib.neuma_call
    neuma.commands()
    monkeypatch.setattr(
        neuma._library.lib, "neuma_call", lambda *args: statuses.extend(map(call, *zip(args))) or 0
    )
    # A shell starts its background jobs with this signal ignored, and Python leaves it so.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer's thread can run only if the work has released the GIL.
    threading.Timer(0.15, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        if learner == "chorale":
            neuma.harmonize(sweeps=10_000, threads=threads)
        neuma.train("table", x, labels=y, learner=learner, threads=threads, **ENDLESS[learner])
    assert statuses[-1] == 6  # NEUMA_STOPPED


def test_progress_is_told_and_can_stop_a_training_that_then_resumes(rows, network, tmp_path):
    def train(**settings):
        return neuma.train("table", rows[0], labels=rows[1], epochs=20, **settings)

    told = []
    train(progress=lambda news: told.append(news) or network.run(rows[0]))
    assert (told[0].stage, told[0].done, told[-1].done) == ("training", 1, told[-1].total)
    assert told[-1].detail.startswith("epoch 20")

    model = tmp_path / "m.safetensors"
    with pytest.raises(ZeroDivisionError):
        train(output=model, progress=lambda news: 1 / 0)
    assert [path.name for path in tmp_path.iterdir()] == ["m.safetensors.checkpoint"]
    train(output=model, resume=True)
    assert model.read_bytes() == bytes(network)
