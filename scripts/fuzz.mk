# make fuzz   runs each target of tests/fuzz/ under libFuzzer, ASan and UBSan; it needs clang.
#             TARGETS picks some, and FUZZ_SECONDS is the CPU time for each. Corpora and findings
#             stay in build/fuzz/, and a later run goes on from them.

FUZZ_CXX ?= clang++
FUZZ_SECONDS ?= 600
TARGET_OBJECTS := $(call objects,$(wildcard tests/fuzz/*targets.cpp))
FUZZER_OBJECTS := $(TARGET_OBJECTS) $(call objects,tests/fuzz/main.cpp tasks/corpus/search.cpp \
  tasks/corpus/catalogue.cpp) \
  $(filter $(foreach folder,base nn audio midi,$(BUILD)/objects/$(folder)/%),$(LIBRARY_OBJECTS))

.PHONY: fuzz
fuzz:
	@$(MAKE) --no-print-directory build/fuzz/fuzzer BUILD=build/fuzz CXX='$(FUZZ_CXX)' OPENMP= \
	  SANITIZE=address,undefined,fuzzer-no-link
	@sh scripts/fuzz.sh build/fuzz $(FUZZ_SECONDS) $(TARGETS)

$(BUILD)/fuzzer: $(FUZZER_OBJECTS)
	@echo "link $@" && $(CXX) $(SANITIZERS) -fsanitize=fuzzer $^ -pthread $(LDFLAGS) -o $@

ifneq ($(findstring fuzzer,$(SANITIZE)),)
# A kernel's branches depend on its sizes alone, and tracing them would take most of the time.
$(KERNEL_OBJECTS): EXTRA += -fno-sanitize=fuzzer-no-link
else ifneq ($(filter tests/fuzz/%,$(TEST_SOURCES)),)
# The property tests of `make test` run the same targets.
test: $(TARGET_OBJECTS)
$(TARGET_OBJECTS): OPTIMIZE := -O0
$(TARGET_OBJECTS): $(HEADERS:%=%.gch/O0)
endif
-include $(wildcard $(BUILD)/objects/tests/fuzz/*.d)
