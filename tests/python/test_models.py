import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import command

import neuma


def test_a_prediction_is_the_commands_from_any_source(song, tune):
    model = neuma.load("genre")
    (expected,) = command("predict", "genre", song)
    assert model.predict(song) == model.predict([song])[0] == expected
    assert model.predict(song.parent)[0].label == expected["label"]
    samples, rate = audio = neuma.read_audio(song)
    for source in [(audio,), (samples, rate), (samples.astype(float), rate), (song.read_bytes(),)]:
        assert model.predict(*source).scores == expected["scores"]
    assert model.predict(np.zeros(rate), rate=rate).label is None
    (expected,) = command("predict", "composer", tune)
    assert neuma.load("composer").predict(neuma.read_midi(tune)).scores == expected["scores"]


def test_a_sample_has_the_bits_of_its_row_in_a_batch(network, recurrent, rows):
    x = np.tile(rows[0], (20, 1))
    scores = network.run(x)
    assert np.array_equal(scores, network.scores(x))
    assert np.array_equal(scores[:120], [network.run(row) for row in rows[0]])
    assert np.array_equal(network.run(np.asfortranarray(x, "f4")[7]), scores[7])
    assert network.labels == ["0", "1", "2"] and network.parts == {"network": (4,)}
    forest = neuma.train("table", rows[0], labels=rows[1], learner="forest").model
    assert np.array_equal(forest.run(x[5]), forest.run(x)[5])
    sequences = x[:60].reshape(-1, 6, 2)
    assert np.array_equal(recurrent.run(sequences)[3], recurrent.run(sequences[3]))


def test_threads_share_a_model(network, rows):
    x = np.tile(rows[0], (10, 1))
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(network.run, x)), network.run(x))


@pytest.mark.parametrize("name", ["composer", "beats", "genre"])
def test_a_model_pickles_and_saves_whole(name, tmp_path):
    model = neuma.load(name)
    pickle.loads(pickle.dumps(model)).save(tmp_path / "m.safetensors")
    assert (tmp_path / "m.safetensors").read_bytes() == bytes(model)
    assert neuma.load(tmp_path / "m.safetensors").info == model.info


def test_a_stream_of_steps_has_the_bits_of_the_whole(recurrent):
    x = np.random.default_rng(3).normal(size=(6, 2))
    stream = recurrent.stream()
    stream.push(x[0])
    with pytest.raises(neuma.Error, match="NaN"):
        stream.push(x * np.nan)
    assert np.array_equal(stream.push(x[1:]), recurrent.run(x))
    stream.reset()
    assert np.array_equal(stream.push(x), recurrent.run(x))


def test_streams_of_audio_and_notes_agree_with_predict(song, tune):
    model, (samples, rate) = neuma.load("genre"), neuma.read_audio(song)
    stream = model.stream(rate)
    assert [stream.push(block).label for block in np.array_split(samples, 3)] == [None] * 3
    assert stream.flush().scores == pytest.approx(model.predict(song).scores)
    assert isinstance(model.stream(), neuma.AudioStream)

    model, score = neuma.load("composer"), neuma.read_midi(tune)
    notes = model.stream()
    notes.push(score[:10])
    assert notes.push(score[10:]).scores == pytest.approx(model.predict(tune).scores)
    notes.reset()
    assert notes.push({"start": 0, "end": 1, "pitch": 60, "velocity": 80}).label is None
