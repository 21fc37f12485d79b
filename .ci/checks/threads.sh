#!/bin/sh
# The way that threads share tasks, sleep and wake is clean under ThreadSanitizer. Only base/ is built,
# for time; docs/install.md has the command for the whole library.
set -eu
build=build/thread
objects=
for name in base/bytes base/cpu_quota base/error base/files base/host base/isa base/random \
  base/system base/system_posix base/team base/text base/workers tests/base/threads_test tests/support/main \
  tests/support/support; do
  objects="$objects $build/objects/$name.o"
done
# shellcheck disable=SC2086
make -s -j1 BUILD=$build SANITIZE=thread QUICK=1 $objects >/dev/null
# shellcheck disable=SC2086
${CXX:-c++} -fsanitize=thread $objects -pthread -Wl,--gc-sections -o $build/threads
timeout 120 $build/threads
