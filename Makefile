# make         ./neuma, ./examples/* and build/libneuma.a
# make test    the tests; ONLY="nn audio/fft" picks folders or files, ARGS goes to doctest
# make check   an assignment of the course: LESSON=4; FROM picks the folder with its file
# make coverage  the share of the library that they run
# make bench   bench/bench
# make compare times neuma beside its peers; DATA=FOLDER adds whole jobs on the public data sets
# make lint    clang-format and clang-tidy; FILES picks files
# make deps    tries again to obtain stb
# make clean
# scripts/package.mk has install, uninstall, python, dist, portability and reproduce.
#
# BUILD=build/NAME keeps a variant, programs included, apart from the default build. With it go
# CXX, CXXFLAGS, LDFLAGS, SANITIZE=address,undefined, OPENMP= (none), RUN (an emulator) and QUICK=1,
# which optimises only the kernels. A folder compiles as one unit; UNITY= (none) compiles file by
# file, which takes longer from nothing and less after a change.

BUILD ?= build
OUT := $(if $(filter build,$(BUILD)),,$(BUILD)/)
ifeq ($(filter clean,$(MAKECMDGOALS))$(filter-out 0,$(MAKELEVEL)),)
JOBS := $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
MAKEFLAGS += -j$(JOBS)
endif
MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:

include scripts/library.mk
UNITY ?= 1
MACHINE := $(shell $(CXX) -dumpmachine)
OPENMP ?= $(shell $(CXX) -fopenmp -include omp.h -E -x c++ /dev/null >/dev/null 2>&1 && echo -fopenmp)
OPENMP := $(OPENMP)
GCC := $(if $(shell $(CXX) -dM -E -x c++ /dev/null | grep __clang__),,yes)
PIC := $(if $(findstring mingw,$(MACHINE))$(findstring darwin,$(MACHINE)),,-fPIC -fno-semantic-interposition)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -g1)

# Without -ffp-contract=off the compiler would decide where to fuse a multiply and an add.
LANGUAGE := -std=c++20 -Wall -Wextra -Wshadow -Wno-psabi -Wno-missing-field-initializers \
  -ffp-contract=off -fno-math-errno -Ibuild/include -isystem build/deps
OPTIMIZE := -O2
LEVEL = $(if $(QUICK),-O0,$(if $(SANITIZE),$(if $(filter -O2 -O3,$(OPTIMIZE)),-O1,-O0),$(OPTIMIZE)))
# GCC takes a fifth less time if it collects no garbage, and marks no object's end for exceptions.
HASTE := $(if $(GCC),-pipe --param=ggc-min-heapsize=600000 $(if $(SANITIZE),,-fno-lifetime-dse -fstack-reuse=none))
# Cold code takes a tenth less again without its slowest analyses, which one warning relies on.
BRISK = $(if $(and $(GCC),$(filter -O1,$(OPTIMIZE))), -fno-tree-pta -fno-ipa-modref -fno-thread-jumps \
  -Wno-maybe-uninitialized)
COMPILE = $(CXX) $(LANGUAGE) $(LEVEL)$(BRISK) $(HASTE) \
  -ffunction-sections -fdata-sections $(PIC) $(SANITIZERS) $(CXXFLAGS) $(EXTRA) -MMD -MP
LINK = $(CXX) $(SANITIZERS) $(CXXFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(OPENMP) -pthread \
  -Xlinker $(if $(findstring darwin,$(MACHINE)),-dead_strip,--gc-sections) $(LDFLAGS)

# Each *.simd.cpp is compiled once per instruction set.
SETS := $(if $(findstring wasm,$(MACHINE)),wasm,baseline) $(if $(findstring x86_64,$(MACHINE)),avx2 avx512) \
  $(if $(findstring aarch64,$(MACHINE))$(findstring arm64,$(MACHINE)),neon)
FLAGS_avx512 := $(FLAGS_avx2) $(if $(findstring NEUMA_EMULATE_AVX512,$(CXXFLAGS)),,$(FLAGS_avx512))

find = $(sort $(wildcard $(foreach folder,$1,$(folder)/$2 $(folder)/*/$2 $(folder)/*/*/$2)))
objects = $(patsubst %.cpp,$(BUILD)/objects/%.o,$1)
KERNELS := $(call find,$(FOLDERS),*.simd.cpp)
KERNEL_OBJECTS := $(foreach set,$(SETS),$(KERNELS:%.simd.cpp=$(BUILD)/objects/%.$(set).o))
SOURCES := $(filter-out $(KERNELS),$(call find,$(FOLDERS),*.cpp))
CLI_SOURCES := $(call find,cli,*.cpp)
# Code with no hot loop builds faster at -O1. What every embedding program carries is kept small.
COLD := api/% cli/% examples/% midi/notation/% nn/exchange/% train/report/% tasks/explain/% tasks/map/% \
  $(wildcard tasks/*.cpp)
SMALL := $(filter-out nn/finite.cpp nn/loss.cpp nn/program.cpp nn/session.cpp nn/trainer.cpp,$(wildcard nn/*.cpp)) \
  api/c_% base/cpu_quota.cpp base/file% base/isa.cpp base/json% base/system% nn/layers/quantized.cpp \
  $(addprefix nn/rewrites/,embedding_projection.cpp folded_% fused_% narrow_% recurrent_% rewrites.cpp)
level = $(if $(filter $(SMALL),$1),Os,$(if $(filter $(COLD),$1),O1,O2))
# The object that holds a source: its own, or the unit of its folder and level.
is_united = $(and $(UNITY),$(filter-out $(ALONE) cli/main.cpp,$1))
holder = $(BUILD)/objects/$(if $(call is_united,$1),$(dir $1)unit.$(call level,$1),$(basename $1)).o
holders = $(sort $(foreach source,$1,$(call holder,$(source))))
LIBRARY_OBJECTS := $(call holders,$(SOURCES)) $(KERNEL_OBJECTS)
CLI_OBJECTS := $(call holders,$(CLI_SOURCES))
UNITS := $(filter $(addprefix %/unit.,O1.o O2.o Os.o),$(LIBRARY_OBJECTS) $(CLI_OBJECTS))
TEST_SOURCES := $(call find,tests,*_test.cpp)
ifdef ONLY
TEST_SOURCES := $(foreach start,$(ONLY),$(filter tests/$(start)%,$(TEST_SOURCES)))
endif
TEST_UNITS := $(if $(UNITY),$(if $(ONLY),,$(addprefix $(BUILD)/objects/,$(addsuffix all.o,$(sort $(dir $(TEST_SOURCES)))))))
TEST_OBJECTS := $(or $(TEST_UNITS),$(call objects,$(TEST_SOURCES))) $(call objects,$(wildcard tests/support/*.cpp))
BENCH_OBJECTS := $(call objects,$(wildcard bench/*.cpp))
EXAMPLES := $(addprefix $(OUT),$(basename $(wildcard examples/*.cpp examples/*.c)))
EXAMPLE_OBJECTS := $(call objects,$(wildcard examples/*.cpp))
SHIPPED := $(wildcard tasks/*/*.safetensors)
LIBRARY := $(BUILD)/libneuma.a
# Alone in a fresh tree, the first example waits only for the folders that it runs. The linker drops
# what they call elsewhere.
NEEDED := $(LIBRARY)
ifeq ($(MAKECMDGOALS)$(wildcard $(LIBRARY))$(findstring linux,$(MACHINE)),examples/genre_mlplinux)
NEEDED := $(KERNEL_OBJECTS) $(call objects,api/outputs.cpp train/report/progress.cpp) \
  $(call holders,$(filter-out nn/exchange/% tasks/shipped.cpp base/workers.cpp,$(filter base/% audio/% nn/% \
  tasks/genre/% $(wildcard train/*.cpp tasks/*.cpp),$(SOURCES)))) $(if $(OPENMP),,$(call objects,base/workers.cpp))
endif

# The links that make <neuma/...> work, and a record of the flags: new flags rebuild everything.
FLAGS := $(CXX) $(COMPILE) $(LDFLAGS) $(OPENMP)
remember = $(shell mkdir -p $(BUILD); echo '$2' | cmp -s - $(BUILD)/$1 || echo '$2' >$(BUILD)/$1)
$(call remember,flags,$(FLAGS))
$(call remember,shipped,$(SHIPPED))
$(call remember,members,$(LIBRARY_OBJECTS))
$(shell mkdir -p build/deps build/include/neuma; for folder in $(FOLDERS) cli course tests; do \
  [ -L build/include/neuma/$$folder ] || ln -s ../../../$$folder build/include/neuma/$$folder; done; \
  [ -e build/include/neuma/neuma.h ] || ln -sf ../../../api/neuma.h build/include/neuma/neuma.h)

.PHONY: all test bench compare lint format deps clean always
all: $(if $(CLI_OBJECTS),$(OUT)neuma) $(EXAMPLES) $(LIBRARY)

$(LIBRARY): $(LIBRARY_OBJECTS) $(BUILD)/members
	@rm -f $@ && $(AR) qcs $@ $(LIBRARY_OBJECTS)

$(OUT)neuma: $(CLI_OBJECTS) $(LIBRARY)
	@echo "link $@" && $(LINK) -o $@

$(EXAMPLES): $(OUT)examples/%: $(BUILD)/objects/examples/%.o $(NEEDED)
	@echo "link $@" && mkdir -p $(@D) && $(LINK) -o $@

test: $(TEST_OBJECTS) $(filter-out %/cli/main.o,$(CLI_OBJECTS)) $(LIBRARY)
	@$(LINK) -o $(BUILD)/tests
	$(RUN) $(BUILD)/tests $(ARGS)

compare: all bench
	@sh bench/compare.sh $(ARGS)

bench: $(OUT)bench/bench
$(OUT)bench/bench: $(BENCH_OBJECTS) $(LIBRARY)
	@echo "link $@" && mkdir -p $(@D) && $(LINK) -o $@ -lbenchmark_main -lbenchmark

# GCC precompiles the standard headers, once with and once without optimisation. Under ccache that
# would only be in the way.
ifeq ($(findstring ccache,$(CXX))$(GCC),yes)
HEADERS := $(BUILD)/precompiled.h
$(filter-out $(KERNEL_OBJECTS) $(LIBRARY),$(LIBRARY_OBJECTS) $(NEEDED)) $(CLI_OBJECTS) $(EXAMPLE_OBJECTS): $(HEADERS).gch/O2
$(TEST_OBJECTS): $(HEADERS).gch/O0
$(HEADERS).gch/O0: OPTIMIZE := -O0
$(HEADERS).gch/O2: OPTIMIZE := -O2
$(HEADERS).gch/%: EXTRA :=
$(HEADERS).gch/%: $(HEADERS) $(BUILD)/flags
	@mkdir -p $(@D) && $(filter-out -MMD -MP,$(COMPILE)) -x c++-header $< -o $(HEADERS).$* && mv $(HEADERS).$* $@
$(HEADERS): base/precompiled.h
	@cp $< $@
# So too x86's intrinsics, which take longer to read than most kernels to compile.
$(foreach set,avx2 avx512,$(eval INCLUDE_$(set) := -include $(BUILD)/precompiled_$(set).h) \
  $(eval $(filter %.$(set).o,$(KERNEL_OBJECTS)): $(BUILD)/precompiled_$(set).h.gch))
$(BUILD)/precompiled_%.h.gch: $(BUILD)/flags
	@echo '#include <immintrin.h>' >$(basename $@) && \
	  $(filter-out -MMD -MP,$(COMPILE)) $(FLAGS_$*) -x c++-header $(basename $@) -o $@
endif

$(BUILD)/objects/%.o: %.cpp $(BUILD)/flags $(HEADERS)
	@echo "compile $<" && mkdir -p $(@D) && $(COMPILE) $(HEADERS:%=-include %) -c $< -o $@

# A unit's source lists its members, and is rewritten only when they change.
$(foreach source,$(SOURCES) $(CLI_SOURCES),$(eval members_$(call holder,$(source)) += $(source)))
$(UNITS:.o=.cpp): always
	@mkdir -p $(@D) && printf '#include "%s"\n' $(members_$(@:.cpp=.o)) >$@.new && \
	  { cmp -s $@.new $@ || cp $@.new $@; }
JOINED := $(TEST_UNITS:.o=.cpp) $(BUILD)/objects/examples/all.cpp
members_of = $(wildcard $(patsubst $(BUILD)/objects/%/all.cpp,%/*$(if $(findstring /tests/,$1),_test).cpp,$1))
$(JOINED): always
	@mkdir -p $(@D) && sh scripts/unit.sh $(call members_of,$@) >$@.new && { cmp -s $@.new $@ || cp $@.new $@; }
$(UNITS) $(TEST_UNITS): %.o: %.cpp $(BUILD)/flags $(HEADERS)
	@echo "compile $(patsubst $(BUILD)/objects/%,%,$(@D))/" && \
	  $(COMPILE) $(HEADERS:%=-include %) -iquote . -Wno-shadow $(if $(GCC),-Wno-subobject-linkage) -c $< -o $@

$(BUILD)/objects/%.o: %.c api/neuma.h $(BUILD)/flags
	@echo "compile $<" && mkdir -p $(@D) && $(CXX) -x c -std=c99 -Wall -Wextra -pedantic $(OPTIMIZE) \
	  $(SANITIZERS) -Ibuild/include -c $< -o $@

define kernel_rule
$(BUILD)/objects/%.$1.o: %.simd.cpp $(BUILD)/flags
	@echo "compile $$< for $1" && mkdir -p $$(@D) && \
	  $$(COMPILE) -DNEUMA_SET_$1 $(FLAGS_$1) $(INCLUDE_$1) -c $$< -o $$@
endef
$(foreach set,$(SETS),$(eval $(call kernel_rule,$(set))))

$(TEST_OBJECTS): OPTIMIZE := -O0
$(KERNEL_OBJECTS): override QUICK :=
$(KERNEL_OBJECTS): HASTE := $(filter-out -f%,$(HASTE))
# No exception passes through a kernel, so its tables for unwinding would only take room.
NO_UNWINDING := $(if $(findstring linux,$(MACHINE)),-fno-exceptions -fno-asynchronous-unwind-tables)
# Checks on the scope of locals would keep every vector of a kernel in memory.
$(KERNEL_OBJECTS): EXTRA := $(if $(findstring address,$(SANITIZE)),-fno-sanitize-address-use-after-scope) \
  $(if $(SANITIZE)$(findstring -g,$(CXXFLAGS)),,$(NO_UNWINDING))
$(foreach source,$(SOURCES) $(CLI_SOURCES),$(eval $(call holder,$(source)): OPTIMIZE := -$(call level,$(source))))
$(EXAMPLE_OBJECTS): OPTIMIZE := -O1
$(BUILD)/objects/audio/vorbis_stb.o: OPTIMIZE := $(FLAGS_vorbis)
$(BUILD)/objects/examples/matrix_product.o: OPTIMIZE := -O2
# The library's workers are std::threads, so it needs no OpenMP runtime. Our programs link OpenMP's
# ahead of it, except under ThreadSanitizer, which cannot see OpenMP's own synchronisation.
WORKERS := $(if $(findstring thread,$(SANITIZE)),,$(if $(OPENMP),$(BUILD)/objects/base/workers.openmp.o))
$(OUT)neuma $(EXAMPLES) test $(OUT)bench/bench: $(WORKERS)
$(WORKERS): base/workers.cpp $(BUILD)/flags
	@echo "compile $< with OpenMP" && mkdir -p $(@D) && $(COMPILE) $(OPENMP) -c $< -o $@
$(BUILD)/objects/tasks/shipped.o: EXTRA := '-DNEUMA_SHIPPED=$(foreach name,$(basename $(notdir $(SHIPPED))),MODEL($(name)))'
$(BUILD)/objects/tasks/shipped.o: $(SHIPPED) $(BUILD)/shipped

# Only the files named *_stb.cpp include stb, and they compile without it too.
$(call objects,$(call find,$(FOLDERS),*_stb.cpp)): build/deps/stb.state
$(TEST_OBJECTS): build/deps/doctest.state
build/deps/%.state: always
	@CXX='$(CXX)' sh scripts/obtain.sh $* build/deps
deps:
	@rm -f build/deps/stb.state && CXX='$(CXX)' sh scripts/obtain.sh stb build/deps

FILES ?= $(call find,$(FOLDERS) cli course examples tests bench,*.h) \
  $(call find,$(FOLDERS) cli course examples tests bench web,*.cpp)
format:
	@clang-format -i $(FILES)
# Most of clang-tidy's time goes into the standard headers, so it too takes a folder as one unit.
UNITED := $(if $(filter file,$(origin FILES)),$(foreach unit,$(UNITS),$(members_$(unit))) \
  $(foreach unit,$(JOINED),$(call members_of,$(unit))))
TIDIED := $(if $(UNITED),$(JOINED) $(UNITS:.o=.cpp)) \
  $(filter-out $(UNITED) course/% examples/firmware/%,$(filter %.cpp,$(FILES)))
$(foreach unit,$(JOINED) $(UNITS:.o=.cpp),$(eval tidy/$(unit): $(unit)))
# Within a namespace, main is a function like any other.
tidy/$(BUILD)/objects/examples/all.cpp: LANGUAGE += -Wno-return-type
lint: $(TIDIED:%=tidy/%)
	@clang-format --dry-run -Werror $(FILES)
tidy/%: build/deps/stb.state build/deps/doctest.state
	@echo "tidy $*" && clang-tidy --quiet --config-file=.clang-tidy $* -- $(LANGUAGE) \
	  -fno-caret-diagnostics -DNEUMA_SHIPPED= $(if $(filter $(BUILD)/%,$*),-iquote . -Wno-shadow) \
	  $(if $(filter $*,$(KERNELS)),-DNEUMA_SET_$(word 2,$(SETS)) $(FLAGS_$(word 2,$(SETS))))

clean:
	rm -rf $(BUILD) $(OUT)neuma $(EXAMPLES) $(OUT)bench/bench $(if $(OUT),,python/neuma/libneuma.*)

include scripts/package.mk
include scripts/coverage.mk
include scripts/fuzz.mk
include scripts/course.mk
include scripts/web.mk
-include $(patsubst %.o,%.d,$(filter %.o,$(NEEDED)) $(LIBRARY_OBJECTS) $(CLI_OBJECTS) $(TEST_OBJECTS) $(BENCH_OBJECTS) \
  $(EXAMPLE_OBJECTS) $(WORKERS))
