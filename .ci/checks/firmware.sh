#!/bin/sh
# Exported models on an emulated Cortex-M4 give the desktop's scores, bit for bit, and the code that
# they run needs no heap, exceptions, RTTI or threads: it links with no C++ library.
set -eu

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

${CXX:-c++} -std=c++20 -Ibuild/include .ci/checks/firmware_cases.cpp build/libneuma.a -o "$work/cases"
cp examples/custom_layer.h "$work"
(root=$PWD && cd "$work" && "$root/examples/custom_layer" >/dev/null)
"$work/cases" "$DATA/ishkur" "$work"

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
  grep -E 'FLASH:|RAM:|stack used|warning' "$work/log"
  cmp "$work/$name.expected" "$work/build/scores.raw"
}
check mlp_int8 EXPORT= FLASH=320 RAM=128
check mlp_48000 EXPORT='--rate 48000' FLASH=2048
check lstm EXPORT=
check layers_int8 EXPORT='--steps 25'
check every EXPORT='--steps 9' STACK=32
check custom HEADER="$work/custom_layer_model.h"
