#!/bin/bash
# A C++17 project fetches neuma from a git URL with CMake, links it into a shared object and runs a
# shipped model there. To save time, clang builds the library, unoptimised. And given only
# compile_flags.txt, as an editor is, it finds the headers in that fresh clone.
set -euo pipefail
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
quietly() { "$@" >"$work/log" 2>&1 || { tail -n 40 "$work/log"; echo "failed: $*"; return 1; }; }
cd "$work"

cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.18)
project(user CXX)
set(CMAKE_CXX_STANDARD 17)
include(FetchContent)
FetchContent_Declare(neuma GIT_REPOSITORY "file://$root" GIT_TAG $(git -C "$root" rev-parse HEAD))
FetchContent_MakeAvailable(neuma)
add_library(plug_in SHARED plug_in.cpp)
target_link_libraries(plug_in PRIVATE neuma::static)
target_link_options(plug_in PRIVATE LINKER:-z,defs)
add_executable(host host.cpp)
target_link_libraries(host plug_in)
END
cat >plug_in.cpp <<'END'
#include <neuma/neuma.h>

#include <cstdio>

static_assert(__cplusplus == 201703L);

int label(const char* path) {
  neuma_model* model = nullptr;
  float scores[4];
  std::size_t best = 0;
  if (neuma_load_shipped("composer", &model) || neuma_label_file(model, path, scores, 4, &best))
    return std::puts(neuma_error()), 1;
  std::printf("%s %.3f\n", neuma_label(model, best), scores[best]);
  neuma_model_free(model);
  return 0;
}
END
echo 'int label(const char*); int main(int, char** argv) { return label(argv[1]); }' >host.cpp

quietly cmake -B build -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=
quietly cmake --build build
find build -path '*avx*' -name '*.o' -exec nm -A {} + | { ! grep ' [WVu] '; }
piece=$DATA/composers/Bach/AveMaria.mid
answer=$(build/host "$piece")
[[ $("$root/neuma" predict composer "$piece") == *"($answer,"* ]] || { echo "the plug-in says $answer"; exit 1; }

cd build/_deps/neuma-src
quietly clang++ @compile_flags.txt -fsyntax-only -include neuma/neuma.h examples/stream.cpp
