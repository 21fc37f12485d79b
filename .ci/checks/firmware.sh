#!/bin/sh
# Exported models on an emulated Cortex-M4 give the desktop's scores, bit for bit, and the code that
# they run needs no heap, exceptions, RTTI or threads: it links with no C++ library.
# FULL=1 also measures the instructions and the accuracies that docs/results.md gives.
set -eu

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

${CXX:-c++} -std=c++20 -Ibuild/include .ci/checks/firmware_cases.cpp build/libneuma.a -o "$work/cases"
cp examples/custom_layer.h "$work"
(root=$PWD && cd "$work" && "$root/examples/custom_layer" >/dev/null)
./neuma train sound "$DATA/digits" --epochs 4 -o "$work/floats.safetensors" >/dev/null 2>&1
./neuma export "$work/floats.safetensors" --calibrate "$DATA/digits" -o "$work/digits.safetensors"
"$work/cases" "$DATA" "$work"

./neuma export "$work/whole.safetensors" --steps 12 -o "$work/whole.h" >/dev/null
./neuma export "$work/steps.safetensors" -o "$work/steps.h" >/dev/null
${CXX:-c++} -std=c++20 -Wno-psabi -Ibuild/include -I"$work" .ci/checks/firmware_headers.cpp \
  build/libneuma.a -o "$work/headers"
"$work/headers" "$work"

# NAME, then make's arguments.
check() {
  name=$1
  shift
  echo "$name"
  timeout 300 make -s -j2 -C examples/firmware run OUT="$work/build" \
    MODEL="$work/$name.safetensors" INPUT="$work/$name.raw" "$@" >"$work/log" 2>&1 ||
    { cat "$work/log" && exit 1; }
  grep -E 'FLASH:|RAM:|stack used|longest call|warning' "$work/log"
  cmp "$work/$name.expected" "$work/build/scores.raw"
}
check mlp_int8 EXPORT= FLASH=320 RAM=128
check mlp_48000 EXPORT='--rate 48000' FLASH=2048
check lstm EXPORT=
check layers_int8 EXPORT='--steps 25'
check every EXPORT='--steps 9' STACK=32
check custom HEADER="$work/custom_layer_model.h"
check imported EXPORT=
check bytes
check digits FLASH=64 RAM=32 STACK=3
# It has the products on bytes, and no kernel that it does not call.
arm-none-eabi-objdump -dC "$work/build/firmware.elf" >"$work/code"
grep -q smlad "$work/code"
if grep -E '^[0-9a-f]+ <.*(tile<|multiply_int8|filter_word|im2col)' "$work/code"; then exit 1; fi

[ -n "${FULL:-}" ] || exit 0
for name in digits mfcc separable residual dense; do check "count_$name"; done
for speaker in george jackson lucas nicolas theo yweweler; do
  fold=$work/$speaker
  for digit in 0 1 2 3 4 5 6 7 8 9; do
    mkdir -p "$fold/heard/$digit" "$fold/unheard/$digit"
    cp "$DATA/digits/$digit/"*.wav "$fold/heard/$digit"
    mv "$fold/heard/$digit/"*"_${speaker}_"* "$fold/unheard/$digit"
  done
  ./neuma train sound "$fold/heard" --test-share 0 -o "$fold/floats.safetensors" >/dev/null 2>&1
  ./neuma export "$fold/floats.safetensors" --calibrate "$fold/heard" -o "$fold/bytes.safetensors" >/dev/null
  for model in floats bytes; do
    echo "$speaker, $model: $(./neuma eval "$fold/$model.safetensors" "$fold/unheard" --json | cut -d, -f1)"
  done
done
