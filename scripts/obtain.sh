#!/bin/sh
# Usage: obtain.sh stb|doctest FOLDER
# Makes a header-only dependency includable, without root: the system's copy, else Debian's package
# unpacked into FOLDER, else a pinned upstream release. Whatever the source, a downloaded header is
# kept only if it has the SHA-256 recorded here. FOLDER/NAME.state records the outcome.
# stb is optional, so a failed download is not repeated by every build; `make deps` repeats it.
set -u
name=$1
folder=$(cd "$2" && pwd)
state=$folder/$name.state
case $name in
  stb)
    package=libstb-dev headers="stb_vorbis.h stb_image_write.h"
    upstream=nothings/stb/8b5f1f37b5b75829fc72d38e7b5d4bcbf8a26d55 ;;
  doctest)
    package=doctest-dev headers=doctest.h
    upstream=doctest/doctest/v2.4.9/doctest ;;
esac

recorded_hash() {
  case $1 in
    stb_vorbis.h) echo 4c7cb2ff1f7011e9d67950446b7eb9ca044f2e464d76bfbb0b84dd2e23e65636 ;;
    stb_image_write.h) echo cbd5f0ad7a9cf4468affb36354a1d2338034f2c12473cf1a8e32053cb6914a05 ;;
    doctest.h) echo 041dced3b82ed2d6c920977fcba16e8b9e49daaa200c81ba0ccec529a4f1fd5d ;;
  esac
}

# Moves the downloaded headers into FOLDER, if all are as recorded.
keep() {
  for header in $headers; do
    found=$({ sha256sum || shasum -a 256; } <"$name/$header" | cut -c 1-64)
    [ "$found" = "$(recorded_hash "$header")" ] && continue
    echo "Discarded $header from $1: its SHA-256 is not the recorded one." >&3
    return 1
  done
  mv "$name" "$folder/"
}

includable() {
  for header in $headers; do echo "#include <$name/$header>"; done |
    ${CXX:-c++} -isystem "$folder" -E -x c++ - >/dev/null 2>&1
}

# Private package lists, since the system's may be stale or absent and only root can refresh them.
private_apt() {
  timeout 40 apt-get -qq -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" \
    -o Acquire::Retries=0 -o Acquire::Languages=none -o Acquire::http::Timeout=10 "$@"
}

from_debian() {
  command -v apt-get && mkdir -p lists/partial cache "$name" || return 1
  timeout 15 apt-get -qq -o Acquire::Retries=0 download $package ||
    { private_apt update; private_apt download $package; } || return 1
  # The package differs between architectures. Only the headers are unpacked, and checked.
  for header in $headers; do
    dpkg-deb --fsys-tarfile ./*.deb | tar -xOf - "./usr/include/$name/$header" >"$name/$header"
  done
  keep "$package"
}

from_upstream() {
  mkdir -p "$name" || return 1
  for header in $headers; do
    url=https://raw.githubusercontent.com/$upstream/$(echo "$header" | sed 's/vorbis.h/vorbis.c/')
    curl -fsSL --max-time 15 -o "$name/$header" "$url" ||
      timeout 15 wget -q -O "$name/$header" "$url" || return 1
  done
  keep "$upstream"
}

previous=$(cat "$state" 2>/dev/null)
[ "$previous" = found ] && exit 0
if [ -z "$previous" ] && ! includable; then
  echo "obtain $name"
  work=$(mktemp -d "$folder/work.XXXXXX")
  (cd "$work" && { from_debian || from_upstream; }) 3>&2 >"$folder/$name.log" 2>&1
  rm -rf "$work"
fi

if includable; then
  echo found >"$state"
elif [ "$name" = doctest ]; then
  echo "The tests need doctest: install $package, or put doctest.h in $2/doctest/." >&2
  exit 1
elif [ -z "$previous" ]; then
  echo "Building without Ogg and PNG: for them, install $package and run make again." >&2
  echo missing >"$state"
fi
