#!/bin/sh
# Usage: [DATA=FOLDER] compare.sh [REGEX]
# Installs the peers under build/, unless PYTHON has them, and times both sides in turn.
set -eu
if [ -z "${PYTHON:-}" ]; then
  PYTHON=build/peers/bin/python
  [ -x $PYTHON ] || python3 -m venv build/peers
  $PYTHON -m pip install --quiet --requirement bench/peers/requirements.txt
fi
# These would hold NumPy to an older CPU's kernels.
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
rm -rf build/compare/one build/compare/two build/compare/avx2
"$PYTHON" bench/peers/compare.py one "$@"
"$PYTHON" bench/peers/compare.py two "$@"
if grep -qs avx512f /proc/cpuinfo; then "$PYTHON" bench/peers/compare.py avx2 "$@"; fi
"$PYTHON" bench/peers/tables.py "$@"
[ $# -gt 0 ] && exit
"$PYTHON" bench/peers/sweep.py
"$PYTHON" bench/peers/forests.py
if [ -n "${DATA:-}" ]; then
  "$PYTHON" bench/peers/midi.py "$DATA/songs"
  "$PYTHON" bench/peers/jobs.py "$DATA"
  make python && PYTHONPATH=python "$PYTHON" bench/peers/from_python.py "$DATA"
fi
