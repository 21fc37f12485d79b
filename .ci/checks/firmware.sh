#!/bin/sh
# Exported models on an emulated Cortex-M4 give the desktop's scores, bit for bit, and the code that
# they run needs no heap, exceptions, RTTI or threads.
set -eu

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Every forward function, whether or not a model below calls it, and the kernels behind them.
for header in nn/layers/*_forward.h tasks/embed/runtime.h; do
  echo "#include <neuma/$header>"
done | arm-none-eabi-g++ -x c++ -std=c++20 -Wno-psabi -fno-exceptions -fno-rtti \
  -fkeep-inline-functions -Ibuild/include -c - -o "$work/forward.o"
{
  arm-none-eabi-nm -Cu "$work/forward.o"
  cd build/objects
  nm -Cu nn/kernels/*.o nn/layers/*.baseline.o audio/*.baseline.o audio/gate.o audio/stream.o
  cd ../..
} | sed -n 's/^ *U //p' | sort -u >"$work/needed"
grep -q 'neuma::nn::multiply_int8' "$work/needed"
allowed='neuma::(nn::|audio::Gate::|kernels_for|active_isa|parallel_for|available_threads)|^__(aeabi_[dfilu]|clz)|^(mem(cpy|move|set)|sqrtf)$'
# What inline functions of threads.h and of the standard headers need, though nothing calls them.
allowed="$allowed|^neuma::with_workers|^std::terminate|^vtable for std::"
# The desktop's objects may let a callback's exception pass.
allowed="$allowed|^(_Unwind_Resume|__gxx_personality_v0|__stack_chk_fail|_GLOBAL_OFFSET_TABLE_)$"
if grep -Ev "$allowed" "$work/needed"; then
  echo "forward functions must not need the symbols above" >&2
  exit 1
fi

${CXX:-c++} -std=c++20 -Ibuild/include .ci/checks/firmware_cases.cpp build/libneuma.a -o "$work/cases"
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
