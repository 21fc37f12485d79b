# make install      the program, libraries and headers, into DESTDIR and PREFIX; also uninstall
# make libraries    only builds what install copies
# make python       builds what pip packs; then PYTHONPATH=python finds the package
# make dist         neuma-VERSION.tar.gz
# make portability  the other compilers and targets; TARGETS picks some
# make reproduce    the commands of docs/results.md, on the data sets in DATA; ONLY picks sections,
#                   and SHORT=1 leaves out the long trainings

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*release = "\(.*\)";/\1/p' base/version.h)
# Before version 1, each minor release may change the binary interface.
SERIES := $(basename $(VERSION))

ifneq ($(findstring mingw,$(MACHINE)),)
PROGRAM := neuma.exe
SHARED_LIBRARY := libneuma.dll
SHARED_FLAGS := -shared -Wl,--out-implib,$(BUILD)/libneuma.dll.a
# GCC does not align the stack for AVX on Windows.
FLAGS_avx2 += -Wa,-muse-unaligned-vector-move
FLAGS_avx512 += -Wa,-muse-unaligned-vector-move
# Programs need no DLL beside them, and get their arguments in UTF-8.
override LDFLAGS += -static
$(OUT)neuma $(BUILD)/package/$(PROGRAM) $(EXAMPLES): $(BUILD)/manifest.o
$(BUILD)/manifest.o: scripts/windows.manifest
	@echo '1 24 "$<"' | $(shell $(CXX) -print-prog-name=windres | grep / || echo $(MACHINE)-windres) -o $@
else ifneq ($(findstring darwin,$(MACHINE)),)
PROGRAM := neuma
SHARED_LIBRARY := libneuma.$(SERIES).dylib
SHARED_FLAGS := -dynamiclib -install_name @rpath/$(SHARED_LIBRARY)
else
PROGRAM := neuma
SHARED_LIBRARY := libneuma.so.$(SERIES)
SHARED_FLAGS := -shared -Wl,-soname,$(SHARED_LIBRARY) -Wl,-Bsymbolic-functions -Wl,-z,defs
endif

.PHONY: install uninstall libraries python dist portability reproduce

# Without OpenMP, so that the installed program needs no runtime of the compiler's for it.
libraries: $(BUILD)/package/$(PROGRAM) $(BUILD)/$(SHARED_LIBRARY)
$(BUILD)/package/$(PROGRAM): OPENMP :=
$(BUILD)/package/$(PROGRAM): $(CLI_OBJECTS) $(LIBRARY)
	@echo "link $@" && mkdir -p $(@D) && $(LINK) -o $@
$(BUILD)/$(SHARED_LIBRARY): $(LIBRARY)
	@echo "link $@" && $(CXX) $(CXXFLAGS) $(SHARED_FLAGS) $(LIBRARY_OBJECTS) -pthread $(LDFLAGS) -o $@

PYTHON_LIBRARY := python/neuma/libneuma$(if $(findstring .so.,$(SHARED_LIBRARY)),.so,$(suffix $(SHARED_LIBRARY)))
python: libraries $(PYTHON_LIBRARY)
$(PYTHON_LIBRARY): $(BUILD)/$(SHARED_LIBRARY)
	@rm -f $@ && cp $< $@

install: libraries
	@BUILD=$(BUILD) VERSION=$(VERSION) FOLDERS='$(FOLDERS)' PROGRAM=$(PROGRAM) SHARED_LIBRARY=$(SHARED_LIBRARY) \
	  RUNTIME=$$($(CXX) $(CXXFLAGS) -dM -E -x c++ -include cstddef /dev/null | grep -q _LIBCPP_VERSION \
	  && echo c++ || echo stdc++) sh scripts/package.sh install '$(DESTDIR)$(PREFIX)'
uninstall:
	@sh scripts/package.sh uninstall '$(DESTDIR)$(PREFIX)'
dist:
	@VERSION=$(VERSION) FOLDERS='$(FOLDERS)' sh scripts/package.sh dist

portability: all
	+@MAKE='$(MAKE)' sh scripts/portability.sh $(TARGETS)

reproduce: all
	@python3 scripts/reproduce.py '$(DATA)' $(ONLY) $(if $(SHORT),--short)
