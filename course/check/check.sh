#!/bin/sh
# Usage: check.sh TOOLS LESSON [FROM], from the top of the tree. `make check` first builds the
# checker in the folder TOOLS, and writes the commands that compile and link beside it.
set -u
tools=$1 lesson=$2 from=${3:-course}
case $from in "~/"*) from=$HOME/${from#"~/"} ;; esac # Only some shells expand FROM=~/...
case $from in -*) from=./$from ;; esac
from=${from%/}

starters=$(cd course && ls [0-9]*.cpp | sort -n)
name_of() { echo "$starters" | grep "^$1-"; }

is_known=
for name in all $starters; do [ "$lesson" != "${name%%-*}" ] || is_known=yes; done
if [ -z "$is_known" ]; then
  [ -z "$lesson" ] || printf 'There is no lesson "%s".\n' "$lesson"
  echo "Write the functions of a starter file, then check them:"
  for name in $starters; do printf '  make check LESSON=%-4s course/%s\n' "${name%%-*}" "$name"; done
  echo "LESSON=all checks every one. FROM=folder takes the files from there. See course/README.md."
  [ -z "$lesson" ]
  exit
fi
if [ ! -d "$from" ]; then
  printf 'There is no folder "%s". FROM names the folder that holds the files.\n' "$from"
  exit 2
fi

. "$tools/commands"
work=$(mktemp -d "$tools/run.XXXXXX") || exit 2
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM HUP PIPE

# Compiles the file $2 of lesson $1, once in a run. Only the last lesson is about speed, so files
# that have no part in it take the level that compiles soonest.
compile_once() {
  case $lesson:$1 in 13:* | all:13 | all:[13]) level=-O2 ;; *) level=-Og ;; esac
  [ -e "$work/$1.o" ] || compile $level -c "$2" -o "$work/$1.o" >"$work/$1.txt" 2>&1
}

# Adds the earlier assignments to `objects`, if assignment $1 calls a function that it lacks.
add_earlier() {
  nm -u "$work/$1.o" | grep -q 'ZN6course[0-9]*[a-z]' || return 0
  for other in $earlier; do
    file=$from/$(name_of "$other")
    if [ ! -f "$file" ] && [ ! -f "$tools/solution_$other.o" ]; then
      printf 'It builds on %s, which is not there.\n' "$file"
      return 1
    elif [ ! -f "$file" ]; then
      printf 'There is no %s, so its solution stands in.\n' "$file"
      objects="$objects $tools/solution_$other.o $tools/$other.o"
    elif compile_once "$other" "$file"; then
      objects="$objects $work/$other.o $tools/$other.o"
    else
      printf 'It builds on %s, which does not compile: make check LESSON=%s\n' "$file" "$other"
      return 1
    fi
  done
}

check() {
  file=$from/$(name_of "$1")
  printf 'Assignment %s: %s\n' "$1" "$file"
  if [ ! -f "$file" ]; then
    echo "There is no such file. It must have its starter's name."
    return 1
  fi
  compile_once "$1" "$file"
  head -n 40 "$work/$1.txt"
  if [ ! -e "$work/$1.o" ]; then
    echo "It does not compile. Mend the first error above: later ones often follow from it."
    return 1
  fi
  if nm "$work/$1.o" | grep -q ' T _*main$'; then
    echo "It has a main function. Take that out: the checker has its own, and shows what you print."
    return 1
  fi
  objects="$work/$1.o $tools/$1.o"
  eval "earlier=\${builds_on_$1-}"
  add_earlier "$1" || return 1
  if ! link $objects -o "$work/checker" >"$work/link.txt" 2>&1; then
    grep -o 'undefined .*\|multiple definition of [^;]*' "$work/link.txt" | sort -u | grep . || cat "$work/link.txt"
    echo "It does not link. Keep each function's name and parameters as course/course.h has them, and"
    echo "make your own helpers static. Other assignments that it may call: ${earlier:-none}."
    return 1
  fi
  "$work/checker" "$1"
}

if [ "$lesson" != all ]; then
  check "$lesson"
  exit
fi
passed= open=
for name in $starters; do
  if check "${name%%-*}"; then passed="$passed ${name%%-*}"; else open="$open ${name%%-*}"; fi
  echo
done
echo "All right:${passed:- none}. Not yet:${open:- none}."
[ -z "$open" ]
