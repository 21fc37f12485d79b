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
"$PYTHON" bench/peers/compare.py "$@"
[ $# -gt 0 ] && exit
"$PYTHON" bench/peers/sweep.py
if [ -n "${DATA:-}" ]; then
  "$PYTHON" bench/peers/midi.py "$DATA/songs"
  "$PYTHON" bench/peers/jobs.py "$DATA"
fi
