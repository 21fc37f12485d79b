#!/bin/sh
# Usage: fuzz.sh FOLDER SECONDS [TARGET...]
# Runs FOLDER/fuzzer on each target for so many seconds of CPU time, and prints a line for each.
folder=$1 seconds=$2
shift 2
[ $# -gt 0 ] || set -- $("$folder/fuzzer")
# Audio and arrays are read from files, which are quickest in memory.
[ -d /dev/shm ] && export TMPDIR=/dev/shm
status=0
for target; do
  work=$folder/$target
  mkdir -p "$work/corpus"
  "$folder/fuzzer" --target="$target" --prepare="$work" || exit
  # No input of 16 KiB has a reason to ask for 128 MiB at once.
  if "$folder/fuzzer" --target="$target" --cpu-seconds="$seconds" -dict="$work/words" \
    -max_len=16384 -len_control=100 -mutate_depth=3 -malloc_limit_mb=128 -rss_limit_mb=2048 -timeout=0 \
    -artifact_prefix="$work/" "$work/corpus" >"$work/log" 2>&1; then
    echo "$target: $(tail -n 1 "$work/log")"
  else
    grep -v '^#[0-9]' "$work/log" | tail -n 150
    echo "$target: FAILED. To repeat it: $folder/fuzzer --target=$target FILE"
    status=1
  fi
done
exit $status
