#!/bin/sh
# Usage: package.sh install|uninstall ROOT, or package.sh dist. package.mk sets the variables.
# No installed file holds ROOT, so an installation can be staged or moved.
set -eu
umask 022
root=${2-}
case $root in "~/"*) root=$HOME/${root#"~/"} ;; esac # Only some shells expand PREFIX=~/...

remove() {
  rm -rf "$root/include/neuma" "$root/lib/cmake/neuma" "$root/share/doc/neuma"
  rm -f "$root/bin/neuma" "$root/bin/neuma.exe" "$root/bin/libneuma.dll" "$root/lib/libneuma."* \
    "$root/lib/pkgconfig/neuma.pc"
}

copy_libraries() {
  cp "$BUILD/libneuma.a" "$root/lib/"
  case $SHARED_LIBRARY in
    *.dll)
      shared=bin/$SHARED_LIBRARY rpath=
      cp "$BUILD/libneuma.dll.a" "$root/lib/" ;;
    *)
      shared=lib/$SHARED_LIBRARY rpath=' -Wl,-rpath,${libdir}'
      ln -s "$SHARED_LIBRARY" "$root/lib/$(echo "$SHARED_LIBRARY" | sed 's/\.[0-9][0-9.]*[0-9]//')" ;;
  esac
  cp "$BUILD/$SHARED_LIBRARY" "$root/$shared"
}

copy_headers() {
  for header in $(find $FOLDERS -name '*.h' ! -name precompiled.h); do
    mkdir -p "$root/include/neuma/${header%/*}"
    cp "$header" "$root/include/neuma/$header"
  done
  cp api/neuma.h "$root/include/neuma/"
}

fill_in() {
  sed -e "s|@VERSION@|$VERSION|g" -e "s|@SERIES@|${VERSION%.*}|g" -e "s|@RUNTIME@|$RUNTIME|g" \
    -e "s|@SHARED@|$shared|g" -e "s|@RPATH@|$rpath|g" "scripts/package/$1.in" >"$root/lib/$2/$1"
}

case $1 in
  install)
    remove
    mkdir -p "$root/bin" "$root/lib/pkgconfig" "$root/lib/cmake/neuma" "$root/share/doc/neuma"
    cp "$BUILD/package/$PROGRAM" "$root/bin/"
    copy_libraries
    copy_headers
    cp -R LICENSE ./*.md docs "$root/share/doc/neuma/"
    fill_in neuma.pc pkgconfig
    fill_in neuma-config.cmake cmake/neuma
    fill_in neuma-config-version.cmake cmake/neuma
    echo "installed neuma $VERSION in $root" ;;
  uninstall)
    remove ;;
  dist)
    # Every source has an ending, and no built program has one.
    name=neuma-$VERSION
    rm -rf "build/$name" && mkdir -p "build/$name"
    { ls Makefile CMakeLists.txt compile_flags.txt LICENSE ./*.md pyproject.toml .clang-format .clang-tidy .gitignore .ci/run
      ls eslint.config.mjs tsconfig.json
      find $FOLDERS cli course python web examples tests bench docs folds scripts .ci \
        \( -name build -o -name __pycache__ -o -name 'libneuma.*' -o -name '.?*_cache' -o -name .ipynb_checkpoints \) -prune -o -type f \( -name '[!.]*.*' -o -name Makefile \) -print
    } | tar -cf - -T - | tar -xf - -C "build/$name"
    tar -czf "$name.tar.gz" -C build "$name"
    rm -rf "build/$name"
    echo "wrote $name.tar.gz" ;;
esac
