#!/bin/sh
# Prints one source that holds the given tests or programs, each in a namespace of its own, so that
# their names may repeat. Their headers come first, outside those namespaces.
set -eu
for file; do
  sed -n -e '/^#include </p; /^#if/p; /^#el/p; /^#endif/p' \
    -e "s,^#include \"\(.*\.h\)\",#include \"$(dirname "$file")/\1\",p" "$file"
done
for file; do
  printf 'namespace of_%s {\n#include "%s"\n}\n' "$(basename "$file" .cpp)" "$file"
done
