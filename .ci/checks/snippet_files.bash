# Makes the small files that a reader of the manual brings. snippets.py runs it in an empty folder.
# It does not call neuma: what neuma makes, each page must make for itself.
link_some() {  # FOLDER COUNT FILE...
  mkdir -p "$1" && ln -s "${@:3:$2}" "$1"
}

for label in house jungle; do link_some music/$label 6 "$DATA"/ishkur/$label/*.ogg; done
clips=(music/house/*)
cp "${clips[0]}" clip.ogg
ffmpeg -v error -i clip.ogg -t 5 song.mp3 -t 5 track.wav
cp track.wav mix.wav
cp "$DATA/networks/nam/wavenet.nam" capture.nam
cp "$DATA/networks/nam/input.wav" guitar.wav
(cd music && echo file,tags && printf '%s,dance;drums\n' house/* && printf '%s,breaks;drums\n' jungle/*) >tags.csv

for digit in 0 1; do link_some words/$digit 12 "$DATA"/digits/$digit/*.wav; done
cp "$DATA/digits/1/1_theo_0.wav" word.wav

cp "$DATA"/networks/guitar/{clean,processed}.wav .

link_some midi-files 20 "$DATA"/pop909/*.mid
chorales=("$DATA"/chorales/test/*.mid)
performances=("$DATA"/maestro/2004/*.midi)
cp "$DATA/songs/$(awk -F'\t' '$2 == 4 { print $1; exit }' "$DATA/songs/melody.tsv")" song.mid
link_some songs/lakh 12 "$DATA"/songs/lakh/*
cp "$DATA/songs/genres.tsv" songs
for name in chorale piece sketch waltz; do cp "${chorales[0]}" $name.mid; done
for name in piano prelude; do cp "${performances[0]}" $name.mid; done
cp "$DATA/tunes/essen_000.mid" tune.mid

cp "$DATA/networks/onnx/silero.onnx" .
cp "$DATA/networks/onnx/silero.input.safetensors" inputs.safetensors

"$PYTHON" - <<'END'
import numpy as np
from safetensors.numpy import save_file

random = np.random.default_rng(1)
x = random.normal(size=(90, 4)).astype(np.float32)
y = x[:, :3].argmax(1)
np.save("x.npy", x)
np.save("y.npy", y)
np.save("chunk.npy", np.sin(np.arange(576) / 9))
rows = np.c_[x.astype(str), np.array(["folk", "jazz", "rock"])[y]]
np.savetxt("data.csv", rows[:80], "%s", ",", header="a,b,c,price,label", comments="")
np.savetxt("new.csv", rows[80:, :4], "%s", ",", header="a,b,c,price", comments="")

# The state_dict of two LSTM layers and a linear one.
np.save("samples.npy", random.normal(size=(3, 10, 8)).astype(np.float32))
shapes = {"out.weight": (3, 32), "out.bias": (3,)}
for layer, inputs in enumerate([8, 32]):
    for source, width in [("ih", inputs), ("hh", 32)]:
        shapes[f"lstm.weight_{source}_l{layer}"] = (128, width)
        shapes[f"lstm.bias_{source}_l{layer}"] = (128,)
save_file({k: random.normal(size=s).astype(np.float32) for k, s in shapes.items()}, "weights.safetensors")
END

mkdir -p submissions/first
echo 'int main() {}' | tee app.c >app.cpp
