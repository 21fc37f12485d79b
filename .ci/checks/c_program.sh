#!/bin/sh
# A C program that only runs a model links without OpenMP, and takes no audio, MIDI, training loop
# or backward pass with it.
set -eu

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cc -std=c99 -pedantic -Wall -Werror -O2 -Ibuild/include .ci/checks/c_program.c build/libneuma.a \
  -lstdc++ -lm -Wl,--gc-sections -o "$work/run"
if nm -C "$work/run" | grep -E 'neuma::(audio|midi|train)::|Convolution::backward\('; then exit 1; fi
strip "$work/run"
bytes=$(wc -c <"$work/run")
echo "a C program that runs a model: $bytes bytes"
[ "$bytes" -lt 700000 ]

./neuma train genre-mlp "$DATA/ishkur" --classes house,jungle --epochs 1 -o "$work/mlp.safetensors" \
  >/dev/null 2>&1
"$work/run" "$work/mlp.safetensors" | grep -q '^[01]\.[0-9]*$'

# The examples give the command's scores.
clip=$(find "$DATA/ishkur/house" -name '*.ogg' | sort | head -n 1)
[ "$(examples/embed "$work/mlp.safetensors" "$clip")" = \
  "$(./neuma predict "$work/mlp.safetensors" "$clip")" ]
ffmpeg -v error -i "$clip" -f s16le -ar 44100 -ac 2 - | examples/stream "$work/mlp.safetensors" |
  grep -q "^block 1: "
head -c 5400000 /dev/zero | examples/stream "$work/mlp.safetensors" | grep -q "^no label"
