# make check LESSON=4  checks an assignment of the course; FROM picks the folder with its file
#
# The checker is a shared library with the engine in it, so that a student's file links in a moment.

# The earlier assignments whose functions each may call.
BUILDS_ON := 4:1 5:1 8:3 10:1 10:3 12:5 13:1 13:3
builds_on = $(patsubst $1:%,%,$(filter $1:%,$(BUILDS_ON)))

TOOLS := $(BUILD)/course
LESSON_CHECKS := $(wildcard course/check/[0-9]*.cpp)
SOLUTION_SOURCES := $(wildcard course/solutions/*.cpp)
number_of = $(firstword $(subst -, ,$(notdir $1)))
LESSONS := $(foreach file,$(LESSON_CHECKS),$(call number_of,$(file)))
CHOSEN := $(if $(filter all,$(value LESSON)),$(LESSONS),$(filter $(value LESSON),$(LESSONS)))
COURSE_FLAGS := -iquote course -DCOURSE_CHECKS_INDEXES
# A student's file sees no header of the library, and its endless loops stay endless. From GCC 12 on,
# a variable with no first value gets one that is sure to show.
PATTERN := -ftrivial-auto-var-init=pattern
STUDENT_FLAGS = $(COURSE_FLAGS) -fno-finite-loops -Werror=return-type -Werror=uninitialized \
  $(if $(GCC),-Wno-error=maybe-uninitialized -fmax-errors=3,-ferror-limit=3) \
  -Wno-unused-parameter -Wno-shadow -Wno-sign-compare $(HEADERS:%=-include %) \
  $(shell $(CXX) $(PATTERN) -E -x c++ /dev/null >/dev/null 2>&1 && echo $(PATTERN))

# The shell gets both as they were typed.
.PHONY: check
check: export CHECKED_LESSON := $(value LESSON)
check: export CHECKED_FOLDER := $(value FROM)
check: $(if $(CHOSEN),$(TOOLS)/commands $(TOOLS)/checker.so) \
  $(foreach lesson,$(CHOSEN),$(patsubst %,$(TOOLS)/%.o,$(lesson) $(call builds_on,$(lesson))) \
    $(if $(and $(value FROM),$(SOLUTION_SOURCES)),$(patsubst %,$(TOOLS)/solution_%.o,$(call builds_on,$(lesson)))))
	@sh course/check/check.sh $(TOOLS) "$$CHECKED_LESSON" "$$CHECKED_FOLDER"

$(TOOLS)/commands: scripts/course.mk $(BUILD)/flags | $(HEADERS:=.gch/O2)
	@mkdir -p $(@D) && printf '%s\n' \
	  'compile() { $(filter-out -MMD -MP -Ibuild/include,$(COMPILE)) $(STUDENT_FLAGS) "$$@"; }' \
	  'link() { $(CXX) $(SANITIZERS) $(CXXFLAGS) "$$@" $(TOOLS)/checker.so $(LDFLAGS); }' \
	  $(foreach lesson,$(LESSONS),'builds_on_$(lesson)="$(call builds_on,$(lesson))"') >$@

# What stands in for an earlier assignment that a folder lacks.
$(TOOLS)/solution_%.o: $(wildcard course/*.h) $(SOLUTION_SOURCES) $(TOOLS)/commands
	@. $(TOOLS)/commands && compile -c course/solutions/$*-*.cpp -o $@

$(TOOLS)/checker.so: $(TOOLS)/engine.o $(TOOLS)/harness.o $(LIBRARY)
	@$(CXX) -shared $(SANITIZERS) $(CXXFLAGS) $^ -pthread $(LDFLAGS) -o $@

# course_unit OBJECT,SOURCES compiles the sources as one.
define course_unit
$1: $2 $(BUILD)/flags $(HEADERS)
	@echo "compile $(if $(word 2,$2),$(dir $(firstword $2)),$2)" && mkdir -p $$(@D) && \
	  printf '#include "%s"\n' $2 >$$(@:.o=.cpp) && \
	  $$(COMPILE) $(HEADERS:%=-include %) -iquote . -iquote course -c $$(@:.o=.cpp) -o $$@
-include $(1:.o=.d)
endef
CHECKER := $(patsubst %,$(TOOLS)/%.o,engine harness $(LESSONS))
HARNESS := $(filter-out $(LESSON_CHECKS) %/engine.cpp,$(wildcard course/check/*.cpp))
$(eval $(call course_unit,$(TOOLS)/engine.o,course/check/engine.cpp))
$(eval $(call course_unit,$(TOOLS)/harness.o,$(HARNESS)))
$(foreach file,$(LESSON_CHECKS),$(eval $(call course_unit,$(TOOLS)/$(call number_of,$(file)).o,$(file))))
# -Og is the lowest level that can use the library's precompiled headers.
$(CHECKER): $(HEADERS:=.gch/O2)
$(CHECKER): OPTIMIZE := -Og
$(CHECKER): EXTRA := $(COURSE_FLAGS)

# The solutions are the tests' plain loops. The starters are never built but by `make check`.
SOLUTIONS := $(BUILD)/objects/course/solutions.o
BRIDGE := $(BUILD)/objects/course/engine.o
$(eval $(call course_unit,$(SOLUTIONS),$(SOLUTION_SOURCES)))
$(eval $(call course_unit,$(BRIDGE),course/check/engine.cpp))
$(SOLUTIONS): override QUICK :=
$(SOLUTIONS): OPTIMIZE := -O2
$(BRIDGE): OPTIMIZE := -O0
$(BRIDGE): $(HEADERS:=.gch/O0)
test: $(SOLUTIONS) $(if $(filter tests/nn/plain_loops_test.cpp,$(TEST_SOURCES)),$(BRIDGE))

# clang-tidy takes each folder as one unit. Until it is written, a starter uses no parameter.
lint: $(patsubst %/,tidy-course/%,$(sort $(dir $(filter course/%.cpp,$(FILES)))))
tidy-course/course: STARTERS := --checks=-misc-unused-parameters,-clang-diagnostic-unused-parameter
tidy-course/%:
	@echo "tidy $*/" && mkdir -p $(BUILD)/tidy/$* && \
	  printf '#include "%s"\n' $(wildcard $*/*.cpp) >$(BUILD)/tidy/$*/unit.cpp && \
	  clang-tidy --quiet --config-file=.clang-tidy --header-filter=course/ $(STARTERS) $(BUILD)/tidy/$*/unit.cpp \
	  -- $(LANGUAGE) -fno-caret-diagnostics -iquote . $(COURSE_FLAGS)
