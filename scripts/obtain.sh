#!/bin/sh
# Usage: obtain.sh stb|doctest FOLDER
# Makes a header-only dependency includable, without root: the system's copy, else Debian's package
# unpacked into FOLDER, else a pinned upstream release. FOLDER/NAME.state records the outcome.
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
  command -v apt-get && mkdir -p lists/partial cache || return 1
  timeout 15 apt-get -qq -o Acquire::Retries=0 download $package ||
    { private_apt update; private_apt download $package; } || return 1
  dpkg-deb -x ./*.deb unpacked && mv "unpacked/usr/include/$name" "$folder/"
}

from_upstream() {
  mkdir "$name" || return 1
  for header in $headers; do
    url=https://raw.githubusercontent.com/$upstream/$(echo "$header" | sed 's/vorbis.h/vorbis.c/')
    curl -fsSL --max-time 15 -o "$name/$header" "$url" ||
      timeout 15 wget -q -O "$name/$header" "$url" || return 1
  done
  mv "$name" "$folder/"
}

previous=$(cat "$state" 2>/dev/null)
[ "$previous" = found ] && exit 0
if [ -z "$previous" ] && ! includable; then
  echo "obtain $name"
  work=$(mktemp -d "$folder/work.XXXXXX")
  (cd "$work" && { from_debian || from_upstream; }) >"$folder/$name.log" 2>&1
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
