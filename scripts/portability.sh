#!/bin/sh
# Usage: portability.sh [clang] [aarch64] [windows]
# Builds neuma for each, and checks that every recipe gives the bits that ./neuma gives.
# docs/install.md lists the packages that this needs. CLANG names a Clang with libc++ 16 or later.
# CCACHE=ccache speeds up a second run.
set -eu
[ $# -gt 0 ] || set -- clang aarch64 windows
root=$PWD
export WINEPREFIX="$root/build/wine" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='

need() {
  for program; do
    command -v "$program" >/dev/null || { echo "$program is missing: see docs/install.md" >&2; exit 1; }
  done
}

# The C++ compiler, and what else to tell make.
build() {
  compiler=$1 && shift
  ${MAKE:-make} -k --no-print-directory BUILD="build/$target" CXX="${CCACHE:+$CCACHE }$compiler" \
    "build/$target/neuma" "$@"
}

# Wine's server stays for the whole script. Left to itself it stops between runs, and a program that
# starts at that moment fails.
start_wine() {
  mkdir -p "$WINEPREFIX"
  wineserver -k 2>/dev/null || true
  wineserver -w
  trap 'wineserver -k' EXIT
  trap 'exit 1' HUP INT TERM
  { wineserver -p && wineboot; } </dev/null >"$WINEPREFIX.log" 2>&1 || { cat "$WINEPREFIX.log"; exit 1; }
}

# In a folder with accents, genre_mlp makes its synthetic tracks, learns them by an argument with
# accents too, and must write the model that it writes here.
check_accents() {
  folder=$root/build/windows/Dvořák-café
  rm -rf "$folder" && mkdir -p "$folder" && cd "$folder"
  "$root/examples/genre_mlp" >/dev/null
  mv genre_mlp.safetensors native.safetensors
  mv synthetic-music "Saint-Saëns 音楽"
  LC_ALL=C.UTF-8 timeout 300 wine "$root/build/windows/examples/genre_mlp.exe" "Saint-Saëns 音楽"
  cmp genre_mlp.safetensors native.safetensors
  cd "$root" && rm -rf "$folder"
}

targets=$*
set -- ./neuma
for target in $targets; do
  echo "== $target"
  case $target in
    clang)
      need "${CLANG:=clang++-16}"
      build "$CLANG -stdlib=libc++" OPENMP= test ONLY="base cli/exchange"
      set -- "$@" build/clang/neuma ;;
    aarch64)
      need aarch64-linux-gnu-g++ qemu-aarch64
      build aarch64-linux-gnu-g++
      set -- "$@" "qemu-aarch64 -L /usr/aarch64-linux-gnu build/aarch64/neuma" ;;
    windows)
      need x86_64-w64-mingw32-g++-posix wine
      build x86_64-w64-mingw32-g++-posix OPENMP= build/windows/examples/genre_mlp
      start_wine
      check_accents
      set -- "$@" "env LC_ALL=C.UTF-8 wine build/windows/neuma.exe" ;;
    *)
      echo "$target: the targets are clang, aarch64 and windows" >&2
      exit 2 ;;
  esac
done
python3 scripts/same_bits.py "$@"
