# make coverage  the share of the library's lines that `make test` runs; it needs GCC and its gcov

GCOV ?= gcov
.PHONY: coverage

# Counters that threads shared without atomics would lose counts, and gcov infers lines from their
# differences.
coverage:
	@[ ! -d build/coverage ] || find build/coverage -name '*.gcda' -delete
	@$(MAKE) --no-print-directory test BUILD=build/coverage QUICK=1 ONLY= \
	  CXXFLAGS='$(CXXFLAGS) --coverage -fprofile-update=atomic'
	@GCOV='$(GCOV)' FOLDERS='$(FOLDERS)' sh scripts/coverage.sh build/coverage \
	  $(patsubst $(BUILD)/%,build/coverage/%,$(filter-out %/main.o,$(LIBRARY_OBJECTS) $(CLI_OBJECTS) $(TEST_OBJECTS)))
