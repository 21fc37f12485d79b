#!/bin/bash
# Every example runs with no argument, calls its data synthetic, takes seconds, and writes only files
# that git ignores, whether it is run from the top of the tree or from examples/.
set -euo pipefail
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
miss() { echo "examples/$name $1" && cat "$work/output" && exit 1; }

for source in examples/*.cpp examples/*.c; do
  name=$(basename "${source%.*}")
  mkdir "$work/run"
  (cd "$work/run" && ulimit -t 20 && "$root/examples/$name") </dev/null >"$work/output" 2>&1 ||
    miss "failed, or took over 20 s of CPU time"
  grep -qi synthetic "$work/output" || miss "does not call its data synthetic"
  for file in $(cd "$work/run" && ls -Ap); do
    git check-ignore -q "$file" && git check-ignore -q "examples/$file" || miss "leaves $file for git to see"
  done
  rm -r "$work/run"
done
