# Shows clangd the source tree as <neuma/...>, before any build and without links.
version: 0
overlay-relative: true
use-external-names: true
roots:
  - {name: /neuma-c/neuma/neuma.h, type: file, external-contents: ../api/neuma.h}
  - {name: /neuma-cpp/neuma, type: directory-remap, external-contents: ..}
