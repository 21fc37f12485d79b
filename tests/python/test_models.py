import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from conftest import RATE, command
from onnx import TensorProto, helper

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


def test_an_onnx_file_runs_by_its_names_and_carries_its_state(tmp_path):
    def tensors(*names):
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 3]) for name in names]

    nodes = [helper.make_node("Add", ["sum", "x"], ["next"]), helper.make_node("Neg", ["x"], ["y"])]
    graph = helper.make_graph(nodes, "adder", tensors("sum", "x"), tensors("y", "next"))
    path = tmp_path / "adder.onnx"
    path.write_bytes(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()
    )
    x = np.arange(6.0).reshape(2, 3)

    plain = neuma.load(path, shape={"n": 2})
    free = [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["time", 1, 1]) for name in "xy"]
    negation = helper.make_model(helper.make_graph(nodes[1:], "negation", free[:1], free[1:]))
    (tmp_path / "free.onnx").write_bytes(negation.SerializeToString())
    with pytest.raises(neuma.Error, match=r'shape=\{"x": \(N, 1, 1\)\}'):
        neuma.load(tmp_path / "free.onnx")
    assert np.array_equal(plain.run({"x": x, "sum": x})["next"], 2 * x)
    for wrong in (
        x,
        {"x": x},
        {"x": x.T, "sum": x},
        {"x": x * np.nan, "sum": x},
        {"x": x, "sum": x, "z": x},
    ):
        with pytest.raises(neuma.Error):
            plain.run(wrong)

    tied = pickle.loads(
        pickle.dumps(neuma.load(path, shape={"x": (2, 3), "sum": (2, 3)}, tie={"next": "sum"}))
    )
    assert [tied.run(x)["next"][1, 2] for _ in range(2)] == [5, 5]
    session = tied.stream()
    assert [session.push(x)["next"][1, 2] for _ in range(3)] == [5, 10, 15]
    assert np.array_equal(session.outputs["y"], -x)


def test_an_amplifier_plays_as_the_command_does(song, tmp_path):
    weights = np.random.default_rng(1).normal(size=4 * 3 * (1 + 3) + 4 * 3 + 3 + 3 + 3 + 1).tolist()
    config = {"input_size": 1, "hidden_size": 3, "num_layers": 1}
    facts = {"version": "0.5.4", "architecture": "LSTM", "sample_rate": RATE}
    path = tmp_path / "amp.nam"
    path.write_text(json.dumps(facts | {"config": config, "weights": weights}))
    command("run", path, song, "-o", tmp_path / "played.wav")
    expected = neuma.read_audio(tmp_path / "played.wav").samples

    model, (samples, rate) = neuma.load(path), neuma.read_audio(song)
    assert np.array_equal(model.play(samples, rate).samples, expected)
    assert np.array_equal(model.run(samples), expected)
    assert np.array_equal(model.run(samples[:100]), expected[:100])
    stream = model.stream()
    blocks = [stream.push(block) for block in np.split(samples, [1, 1, 65, 9000])]
    assert np.array_equal(np.concatenate(blocks), expected)


def test_paths_may_come_in_a_column_or_a_generator(song):
    model, expected = neuma.load("genre"), neuma.beats([song])
    for paths in (pd.Series([str(song)], index=[7]), np.array([str(song)]), [song]):
        assert model.predict(paths) == model.predict(iter(paths)) == [model.predict(song)]
    assert neuma.beats(song.parent.glob(song.name)).tempo == expected.tempo


def test_one_row_gives_one_prediction(rows):
    frame = pd.DataFrame(rows[0], columns=list("abcd"))
    model = neuma.train("table", frame, labels=rows[1], learner="lda").model
    expected, row = model.predict(frame)[0], frame.iloc[0]
    for cells in (row, row[::-1].to_dict(), row.tolist(), rows[0][0]):
        assert model.predict(cells) == expected
    with pytest.raises(neuma.UsageError, match="`labels`"):
        neuma.train("table", frame, target=pd.Series(rows[1]))


def test_an_error_counts_a_frames_rows_as_iloc_does(rows, tmp_path):
    frame = pd.DataFrame(rows[0], columns=list("abcd"))
    model = neuma.train("table", frame, labels=rows[1], learner="lda").model
    frame = frame.astype(object).assign(note="two\nlines")
    frame.iloc[3, 1] = "loud"
    with pytest.raises(neuma.Error, match=r"row 3 \(from 0\), column 'b'"):
        model.predict(frame)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(neuma.Error, match="row 5, column 'b'"):
        model.predict(tmp_path / "rows.csv")


def test_an_effect_trains_on_recordings_in_memory(song, tmp_path):
    clean = neuma.Audio(neuma.read_audio(song).samples[: 2 * RATE], RATE)
    clean.save(tmp_path / "clean.wav")
    driven = neuma.Audio(np.tanh(3 * clean.samples), clean.rate)
    driven.save(tmp_path / "driven.wav")
    assert np.array_equal(neuma.read_audio(tmp_path / "driven.wav").samples, driven.samples)
    pairs = [(clean, driven), (tmp_path / "clean.wav", tmp_path / "driven.wav")]
    models = [
        neuma.train("effect", x, target=y, epochs=1, steps=2, report=False).model for x, y in pairs
    ]
    assert np.array_equal(*(model.run(clean.samples[:100]) for model in models))
