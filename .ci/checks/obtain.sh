#!/bin/bash
# scripts/obtain.sh keeps a download only if it has the recorded hash. Stand-ins for apt-get, curl and
# wget serve the build's own doctest.h, as it is or changed.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{bin,package/DEBIAN,package/usr/include/doctest}
chmod 755 "$work/package/DEBIAN"
printf 'Package: doctest-dev\nVersion: 1\nArchitecture: all\n' >"$work/package/DEBIAN/control"
served=$work/package/usr/include/doctest/doctest.h
stand_in() {
  printf '#!/bin/sh\n%s\n' "$2" >"$work/bin/$1"
  chmod +x "$work/bin/$1"
}
stand_in wget false
stand_in compiler 'test -f "$2/doctest/doctest.h"' # Blind to the system's copy.

obtains() {
  rm -rf "$work/deps" && mkdir "$work/deps"
  PATH=$work/bin:$PATH CXX=compiler sh scripts/obtain.sh doctest "$work/deps" 2>"$work/messages"
}

for source in apt-get curl; do
  stand_in apt-get false
  stand_in curl false
  case $source in
    apt-get) stand_in apt-get "dpkg-deb -Znone -b '$work/package' doctest.deb" ;;
    curl) stand_in curl "cp '$served' doctest/doctest.h" ;;
  esac
  cp build/deps/doctest/doctest.h "$served"
  obtains
  cmp "$served" "$work/deps/doctest/doctest.h"
  echo >>"$served"
  if obtains; then exit 1; fi
  grep -q SHA-256 "$work/messages"
  [ ! -e "$work/deps/doctest" ]
  echo "$source: the recorded header is kept, and a changed one discarded"
done
