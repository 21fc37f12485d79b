# make coverage  the share of the library's lines that `make test` runs; it needs GCC and its gcov

GCOV ?= gcov
.PHONY: coverage

# Counters that threads shared without atomics would lose counts, and gcov infers lines from their
# differences. Only the system's headers have absolute paths, and counting in them is slow.
coverage:
	@[ ! -d build/coverage ] || find build/coverage -name '*.gcda' -delete
	@$(MAKE) --no-print-directory test BUILD=build/coverage QUICK=1 ONLY= \
	  CXXFLAGS='$(CXXFLAGS) --coverage -fprofile-update=atomic -fprofile-exclude-files=^/'
	@GCOV='$(GCOV)' FOLDERS='$(FOLDERS)' sh scripts/coverage.sh build/coverage \
	  $(patsubst $(BUILD)/%,build/coverage/%,$(LIBRARY_OBJECTS))
