"""Each function gives what its command gives, from files and from memory."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import RATE, command, drums, midi_of, write_wav

import neuma


@pytest.fixture(scope="module")
def trained(music):
    return neuma.train("genre-mlp", music, classes=["house", "jungle"], epochs=5, folds=2)


def test_training_gives_the_commands_model_and_tables(trained, music, tmp_path):
    model, history, tested = (tmp_path / name for name in ("m.safetensors", "h.csv", "p.csv"))
    flags = ["--classes", "house,jungle", "--epochs", 5, "--folds", 2, "-o", model]
    (record,) = command(
        "train", "genre-mlp", music, *flags, "--history", history, "--predictions", tested
    )
    assert bytes(trained.model) == model.read_bytes()
    assert trained.records == [record]
    assert (trained.accuracy, trained.macro_f1) == (record["accuracy"], record["macro_f1"])
    for table, path in [(trained.history, history), (trained.predictions, tested)]:
        ours, theirs = pd.DataFrame(table), pd.read_csv(path)
        assert list(ours) == list(theirs) and len(ours) > 0
        numbers = list(theirs.select_dtypes(float))
        np.testing.assert_allclose(ours[numbers], theirs[numbers], rtol=1e-6)


@pytest.mark.parametrize("flags", [{}, {"half": True}, {"learner": "forest", "leaf_rows": 3}])
def test_arrays_train_as_their_files_do(rows, tmp_path, flags):
    x, y, model = (tmp_path / name for name in ("x.npy", "y.npy", "m.safetensors"))
    np.save(x, rows[0])
    np.save(y, rows[1])
    words = [f"--{key.replace('_', '-')}={value}" for key, value in flags.items()]
    command("train", "table", x, "--labels", y, "-o", model, *words)
    for data in (rows[0], np.asfortranarray(rows[0]), rows[0].tolist(), rows[0].astype(">f8")):
        result = neuma.train("table", data, labels=list(rows[1]), threads=2, **flags)
        assert bytes(result.model) == model.read_bytes()


def test_a_data_frame_keeps_its_names_categories_and_gaps(rows):
    frame = pd.DataFrame({"a": rows[0][:, 0], "mode": np.where(rows[1] == 0, 'b, "c"', "d")})
    frame.loc[3, "a"] = np.nan
    frame["label"] = np.where(rows[1] == 0, "yes", "no")
    result = neuma.train("table", frame, learner="forest")
    assert result.accuracy == 1
    assert list(result.model.predict(frame[["mode", "a"]]).label) == list(frame.label)
    gaps = {"a": [0.0, None, 1.0], "mode": ["d", None, "d"]}
    assert len(result.model.predict(gaps)) == len(result.model.predict(pd.DataFrame(gaps))) == 3
    for same in (frame.to_dict("list"), frame.to_dict("records"), frame.to_records(index=False)):
        assert bytes(neuma.train("table", same, learner="forest").model) == bytes(result.model)


def test_recordings_in_memory_train_as_their_folders_do(trained, music):
    data = {
        label: [neuma.read_audio(path) for path in sorted((music / label).iterdir())]
        for label in ("house", "jungle")
    }
    model = neuma.train("genre-mlp", data, epochs=5, folds=2).model
    x = neuma.features("beat", music)
    assert np.array_equal(model.run(x), trained.model.run(x))


def test_evaluation_search_and_comparison(trained, music, rows):
    evaluated = neuma.evaluate(trained.model, music, classes=["house", "jungle"])
    labels = trained.model.predict([music / "house", music / "jungle"]).label
    assert evaluated.accuracy == np.mean(labels == np.repeat(["house", "jungle"], 5))
    listed = neuma.train("genre-mlp", music, epochs=1, test=["house/0.wav", music / "other/1.wav"])
    assert len(listed.predictions) == 2

    def scored(**flags):
        return neuma.train("table", rows[0], labels=rows[1], folds=3, **flags)

    good = scored(learner="forest", search={"leaf_rows": [1, 200]})
    assert good.search["chosen"] == {"leaf-rows": 1}
    poor = scored(learner="forest", leaf_rows=200)
    assert neuma.compare(good, poor).p < 0.01
    assert neuma.compare(pd.DataFrame(good.predictions), good).p == 1


def test_audio_is_read_whole(tmp_path):
    stereo = np.stack([drums(120, 60, 1, 0), drums(90, 300, 1, 1)], axis=1)
    path = write_wav(tmp_path / "stereo.wav", stereo)
    samples, rate = neuma.read_audio(path)
    assert rate == RATE and np.array_equal(samples, stereo / 32768)
    assert np.array_equal(neuma.read_audio(path.read_bytes()).samples, samples)
    np.testing.assert_allclose(neuma.read_audio(path, mono=True)[0], samples.mean(1), atol=1e-6)
    doubled = neuma.read_audio(path, rate=2 * RATE).samples
    assert doubled.shape == (2 * RATE, 2)
    right = neuma.read_audio(write_wav(tmp_path / "r.wav", stereo[:, 1].copy()), rate=2 * RATE)
    assert np.array_equal(doubled[:, 1], right.samples)


def test_notes_are_those_of_the_command(tune):
    score = neuma.read_midi(tune)
    ours, theirs = pd.DataFrame(score), pd.DataFrame(command("notes", tune))
    shared = list(theirs.drop(columns="instrument"))
    assert np.array_equal(ours[shared], theirs[shared]) and not ours.is_drum.any()
    assert len(score) == 32 and list(score["start"][:2]) == [0, 0.5]
    assert bytes(pickle.loads(pickle.dumps(score))) == tune.read_bytes()


def test_a_pedal_holds_notes():
    plain = midi_of([60, 62])
    pedalled = plain[:21] + bytes([plain[21] + 4, 0, 0xB0, 64, 127]) + plain[22:]
    score = neuma.read_midi(pedalled)
    assert (list(score["end"]), list(score.sustained()["end"])) == ([0.5, 1], [1, 1])


@pytest.mark.parametrize("kind", ["mel", "mfcc", "beat"])
def test_features_are_those_of_the_command(song, tmp_path, kind):
    command("features", kind, song, "-o", tmp_path / "rows.npy")
    expected = np.load(tmp_path / "rows.npy")
    samples, rate = audio = neuma.read_audio(song)
    for source in [(song,), (audio,), (samples, rate), (drums(120, 60, 16, 120), rate)]:
        assert np.array_equal(neuma.features(kind, *source), expected)
    found = neuma.features(kind, samples, rate=rate)
    assert np.array_equal(found, expected) and not found.flags.owndata


def test_features_as_a_table_name_their_files(music, tune):
    frame = pd.DataFrame(neuma.features("beat", music / "house", table=True))
    assert frame.shape == (5, 769) and frame.file[4] == str(music / "house" / "4.wav")
    assert np.array_equal(
        neuma.features("composer", neuma.read_midi(tune)), neuma.features("composer", tune)
    )


def test_analysis_and_beats(song, tune):
    table = neuma.analyze([song, tune])
    assert table == command("analyze", song, tune)
    assert list(pd.DataFrame(table).tempo.round()) == list(table["tempo"].round()) == [120, 120]
    in_memory = neuma.analyze([neuma.read_audio(song), neuma.read_midi(tune)])
    assert list(in_memory.tempo) == list(table.tempo) and in_memory[1].key == "C:maj"
    (expected,) = command("beats", song)
    assert list(neuma.beats(*neuma.read_audio(song)).beats) == expected["beats"]
    assert neuma.beats([song])[0].tempo == neuma.beats(song).tempo == expected["tempo"]


def test_generation_gives_the_commands_notes(tune, tmp_path):
    command("harmonize", tune, "--seed", 3, "--sweeps", 1, "-o", tmp_path / "a.mid")
    chorale = neuma.harmonize(neuma.read_midi(tune), seed=3, sweeps=1, quantize=False)
    assert np.array_equal(chorale.notes, neuma.read_midi(tmp_path / "a.mid").notes)
    assert pickle.loads(pickle.dumps(chorale)).facts.kept == 32
    command("continue", tune, "--bars", 1, "-o", tmp_path / "b.mid")
    longer = neuma.continue_(tune, bars=1)
    for _ in range(2):
        longer.save(tmp_path / "c.mid")
    assert np.array_equal(*(neuma.read_midi(tmp_path / name).notes for name in ("b.mid", "c.mid")))
    command("render", tune, "--from", 14, "-o", tmp_path / "d.wav")
    sound = neuma.read_midi(tune).render(from_=14)
    assert np.array_equal(sound.samples, neuma.read_audio(tmp_path / "d.wav").samples)


def test_any_command_runs_by_its_name(tune):
    assert neuma.run("inspect", tune).records == command("inspect", tune)
    usage = subprocess.run(["neuma", "--help"], capture_output=True, text=True).stdout
    assert {"train", "compare"} <= {name for name in neuma.commands().name if name in usage}


def test_a_notebook_shows_reports_and_players(trained, song, tune, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "<svg" in trained.report and "&lt;svg" in trained._repr_html_()
    for playable in (neuma.read_midi(tune), neuma.read_audio(song)):
        assert "&lt;audio" in playable._repr_html_()
    for reporting in (neuma.analyze(tune), neuma.run("explain", "composer", tune)):
        assert "&lt;svg" in reporting._repr_html_()
    assert "<b>" not in neuma.Table([neuma.Record({"<b>": "<b>"})])._repr_html_()
    assert pickle.loads(pickle.dumps(trained)).report == trained.report
    assert list(tmp_path.iterdir()) == []


def test_one_bad_file_among_several_is_logged(song, tmp_path, caplog):
    (tmp_path / "bad.wav").write_bytes(b"")
    result = neuma.run("predict", "genre", song, tmp_path / "bad.wav")
    assert len(result.records) == 1 and result.failures[0].file.endswith("bad.wav")
    assert "bad.wav: the file is empty" in caplog.text


def test_a_name_may_be_any_bytes(tmp_path, tune):
    path = tmp_path / 'é "\udcff\\u0000.mid'
    path.write_bytes(tune.read_bytes())
    assert len(neuma.read_midi(path)) == neuma.run("inspect", path).records[0].notes == 32


def test_it_needs_numpy_alone():
    code = "import sys, neuma; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "numpy" in loaded and not loaded & {"sklearn", "scipy", "pandas"}
