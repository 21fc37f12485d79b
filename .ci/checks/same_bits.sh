#!/bin/bash
# Every recipe writes one model at 1, 2 and 5 threads, and `neuma reproduce` writes it again.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$PYTHON" scripts/same_bits.py ./neuma --keep "$work"
for model in "$work"/*.safetensors; do
  target=()
  case $model in
    *-effect*) data=clean.wav target=(--target "$work/clipped.wav") ;;
    *-genre* | *-sound*) data=audio ;;
    *-table*) data=rows.csv ;;
    *) data=midi ;;
  esac
  ./neuma reproduce "$model" "$work/$data" "${target[@]}" --json | grep -q '"identical": *true'
done
