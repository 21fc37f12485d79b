#!/bin/sh
# coverage.sh BUILD OBJECT...: the share of the lines in $FOLDERS that ran, by folder and for the
# files that miss the most. A line counts once, however many instruction sets, templates or objects
# have it, and an OBJECT that no test links counts as not run. Fails below 90%.
set -eu
build=$1
shift
# An inline function's counts may be in any object that ran.
set -- "$@" $(find "$build" -name '*.gcda')

# gcov prints "count:line:source". The count is "-" for no code, and "#####" or "=====" for zero.
"$GCOV" --stdout --relative-only "$@" 2>"$build/gcov.log" | awk -F: -v folders="$FOLDERS" '
  BEGIN { gsub(/ /, "|", folders) }
  $2 + 0 == 0 && $3 == "Source" { file = $4; sub(/^build\/include\/neuma\//, "", file) }
  file ~ "^(" folders ")/" && $1 ~ /^ *[0-9#=]/ && $2 + 0 > 0 { count[file " " $2 + 0] += $1 + 0 }
  END { for (line in count) print line, (count[line] > 0) }' | sort -k1,1 -k2,2n >"$build/lines.txt"

awk -v list="$build/lines.txt" '
  function show(name, command) {
    row = sprintf("%6.1f%% %7d %7d  %s", 100 * ran[name] / all[name], all[name], all[name] - ran[name], name)
    if (command == "") print row; else print row | command
  }
  function heading(title) { printf "\n%7s %7s %7s  %s\n", "run", "lines", "missed", title; fflush() }
  {
    folder = $1; sub(/\/[^\/]*$/, "/", folder)
    files[$1]; folders[folder]
    all[$1]++; all[folder]++; all["the library"]++
    ran[$1] += $3; ran[folder] += $3; ran["the library"] += $3
  }
  END {
    if (NR == 0) { print "gcov found no lines: see gcov.log beside " list; exit 1 }
    heading("the files that miss the most; " list " has 0 or 1 for each line")
    worst = "sort -k3,3nr -k4 | sed 20q"
    for (name in files) show(name, worst)
    close(worst)
    heading("folder")
    for (name in folders) show(name, "sort -k4")
    close("sort -k4")
    show("the library", "")
    exit ran["the library"] < 0.9 * NR
  }' "$build/lines.txt"
