#!/bin/bash
# Installs from the archive and from a clone, deletes both trees, and uses what is left from C and
# C++, through pkg-config and CMake. Both have this tree's files, so they take over its objects.
set -euo pipefail
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
quietly() { "$@" >"$work/log" 2>&1 || { tail -n 40 "$work/log"; echo "failed: $*"; return 1; }; }

git clone -q "file://$root" "$work/clone"
cd "$work"
quietly make -C clone dist
tar -xzf clone/neuma-*.tar.gz
rm -r clone/neuma-*.tar.gz clone/build
mv neuma-* archive
diff -r -x .git clone archive

mkdir archive/build
cp -r "$root"/build/{objects,deps,flags,shipped,members,precompiled*} archive/build
touch now
find archive/build -type f -exec touch -r now {} +
quietly make -C archive install PREFIX="$work/from archive"
mv archive/build clone/
quietly make -C clone install DESTDIR="$work/staged" PREFIX=/usr
mv staged/usr from-clone
rm -rf archive clone
diff -r "from archive" from-clone

mkdir user && cd user
cp "$root/examples/xor.cpp" .
awk 'BEGIN { print "a,b,label"; for (n = 0; n < 80; n++) print n % 9 "," n % 7 "," (n % 9 > 4 ? "up" : "down") }' >rows.csv
cat >run.c <<'END'
#include <neuma/neuma.h>
#include <stdio.h>

int main(void) {
  const float x[] = {8, 1}, *y;
  size_t count;
  neuma_model* model;
  neuma_runner* runner;
  if (neuma_load("model.safetensors", &model) || neuma_runner_new(model, 0, 1, &runner) ||
      neuma_run(runner, x, 2, &y, &count))
    return puts(neuma_error()), 1;
  puts(neuma_label(model, y[1] > y[0]));
  return 0;
}
END
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.13)
project(user ${LANGUAGES})
find_package(neuma 0.2 REQUIRED)
foreach(kind neuma static)
  add_executable(with_${kind} ${SOURCE})
  target_link_libraries(with_${kind} neuma::${kind})
endforeach()
END
check_c() { [ "$("$1")" = up ]; }
check_cxx() { "$1" | grep -q '^0 xor 1 = 0.9'; }

for prefix in "$work/from archive" "$work/from-clone"; do
  quietly "$prefix/bin/neuma" train table rows.csv -o model.safetensors
  "$prefix/bin/neuma" predict model.safetensors rows.csv | grep '^row 9: up' >/dev/null
  quietly "$prefix/bin/neuma" inspect melody
done

export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
read -ra flags <<<"$(pkg-config --cflags --libs neuma)"
read -ra static_flags <<<"$(pkg-config --static --cflags --libs neuma | sed 's/-lneuma/-l:libneuma.a/')"
cc run.c "${flags[@]}" -o shared
c++ -std=c++20 xor.cpp "${flags[@]}" -o xor
cc -Os run.c "${static_flags[@]}" -Wl,--gc-sections -s -o small
cc -shared -fPIC run.c "${static_flags[@]}" -Wl,-z,defs -o plug-in.so
check_c ./shared
check_cxx ./xor
check_c ./small
ldd "$prefix/lib/libneuma.so" | { ! grep omp; }

for project in "C run.c check_c" "CXX xor.cpp check_cxx"; do
  read -r language source check <<<"$project"
  quietly cmake -B "$language" -DLANGUAGES="$language" -DSOURCE="$source" -DCMAKE_PREFIX_PATH="$work/from archive"
  quietly cmake --build "$language"
  "$check" "$language/with_neuma"
  "$check" "$language/with_static"
done

quietly make -C "$root" uninstall PREFIX="$work/from archive"
[ -z "$(find "$work/from archive" ! -type d)" ]
