# make web        the page in build/web/site/, which any static host can serve. It needs Emscripten;
#                 EMXX names its em++ if that is not on PATH.
# make web-bench  times that engine in Node (NODE), beside the plain loops of the course's solutions

EMXX ?= em++
NODE ?= node
.PHONY: web web-bench site timings emscripten

# What no command of web/catalogue.cpp reaches is not compiled, and web/ has its own lists and models.
sources_in = $(patsubst %,$1/%.cpp,$2)
NOT_FOR_WEB := api/commands.cpp tasks/catalogue.cpp tasks/shipped.cpp \
  $(filter-out %/onnx_graph.cpp,$(wildcard nn/exchange/*.cpp)) \
  $(addprefix tasks/,composer/% effect/% explain/% map/% table/%) \
  $(call sources_in,api,c_audio c_recipes c_sessions c_shipped compare eval explain export import \
    inspect map melody network_facts open_model render reproduce run run_tensors) \
  $(call sources_in,nn,calibration cost gradient_check) \
  $(call sources_in,tasks/bars,recipe) \
  $(call sources_in,tasks/beats,augmentation example feed recipe rendering synthetic) \
  $(call sources_in,tasks/chorale,corpus feed recipes synthetic variations) \
  $(call sources_in,tasks/embed,audio_effect calibration firmware note_stream) \
  $(call sources_in,tasks/melody,recipes synthetic training) \
  $(call sources_in,tasks/pianist,event_features next_step recipe synthetic) \
  $(call sources_in,tasks/sound,clips feed objective recipe)
# These are compiled for speed, as the kernels are, and all the rest for size.
FAST_FOR_WEB := audio/% midi/synthesiser.cpp nn/finite.cpp nn/tensor.cpp \
  $(call sources_in,tasks/chorale,context grid network plan sampler)
WEB_SOURCES := $(filter-out $(NOT_FOR_WEB),$(SOURCES)) $(wildcard web/*.cpp)
WEB_VARIANT = BUILD=build/web CXX='$(EMXX)' OPENMP= PIC= CLI_SOURCES= COLD= LDFLAGS= \
  CXXFLAGS='-msimd128 -fwasm-exceptions' SOURCES='$(WEB_SOURCES)' \
  SMALL='$(filter-out $(FAST_FOR_WEB),$(WEB_SOURCES))'

emscripten:
	@command -v $(EMXX) >/dev/null || { echo "$(EMXX) is missing: install Emscripten, as with" \
	  "micromamba create -n web -c conda-forge emscripten=4.0.9, and put it on PATH" >&2; exit 1; }
web: emscripten
	@$(MAKE) --no-print-directory site $(WEB_VARIANT)
web-bench: emscripten
	@$(MAKE) --no-print-directory timings $(WEB_VARIANT)

ifneq ($(findstring wasm,$(MACHINE)),)
SITE := $(BUILD)/site
PAGE := $(patsubst web/%,$(SITE)/%,$(wildcard $(addprefix web/*.,html css js svg)))
MODELS := $(shell sed -n 's/.* model_names = "\(.*\)";/\1/p' web/shipped.cpp)
EXPORTS := malloc free $(addprefix neuma_,call result_file result_free error version score_bytes \
  label add_shipped missing_shipped)
comma := ,
# At -O2 the link would run wasm-opt, and conda-forge's is too old for its compiler. The stack comes
# first in memory, so that an overflow traps; one kernel's frame takes 285 KB.
WEB_LINK = $(CXX) $(CXXFLAGS) -O1 $(filter %.o,$^) -sSTACK_SIZE=2MB -Wl,--stack-first \
  -sALLOW_MEMORY_GROWTH -sAUTO_NATIVE_LIBRARIES=0

# Reading the standard headers would take a quarter of each unit's time.
SMALL_UNITS := $(filter %.Os.o,$(UNITS))
$(SMALL_UNITS): EXTRA := -Oz -include-pch $(BUILD)/precompiled.pch
$(SMALL_UNITS): $(BUILD)/precompiled.pch
$(BUILD)/precompiled.pch: EXTRA := -Oz -fpch-instantiate-templates
$(BUILD)/precompiled.pch: base/precompiled.h $(BUILD)/flags
	@$(filter-out -MMD -MP,$(COMPILE)) -x c++-header $< -o $@

# Emscripten does not see the system's headers, so it may need an stb of its own.
STB_OBJECTS := $(call objects,$(filter %_stb.cpp,$(SOURCES)))
$(STB_OBJECTS): EXTRA := -isystem $(BUILD)/deps
$(STB_OBJECTS): $(BUILD)/deps/stb.state
$(BUILD)/deps/stb.state: build/deps/stb.state
	@mkdir -p $(@D) && CXX='$(CXX) -isystem build/deps' sh scripts/obtain.sh stb $(@D)

site: $(SITE)/neuma.js $(PAGE) $(MODELS:%=$(SITE)/models/%.safetensors)
$(SITE)/neuma.js: $(LIBRARY_OBJECTS) $(BUILD)/members scripts/web.mk
	@echo "link $@" && mkdir -p $(@D) && $(WEB_LINK) --no-entry -sEXPORT_ES6 -sENVIRONMENT=worker,node \
	  -sDYNAMIC_EXECUTION=0 -sALLOW_TABLE_GROWTH -Wl,--compress-relocations,--strip-all \
	  -sEXPORTED_FUNCTIONS=$(subst $() ,$(comma),$(EXPORTS:%=_%)) \
	  -sEXPORTED_RUNTIME_METHODS=HEAPU8,UTF8ToString,stringToNewUTF8,addFunction -o $@
$(PAGE): $(SITE)/%: web/%
	@mkdir -p $(@D) && cp $< $@
$(foreach model,$(MODELS),$(eval $(SITE)/models/$(model).safetensors: tasks/$(model)/$(model).safetensors))
$(SITE)/models/%.safetensors:
	@mkdir -p $(@D) && cp $^ $@

TIMED := $(addprefix $(BUILD)/bench/,plain.js plain_simd.js engine.js)
timings: $(TIMED)
	@for program in $^; do $(NODE) $$program || exit 1; done
$(BUILD)/bench/engine.js: $(call objects,bench/web/engine.cpp) $(LIBRARY_OBJECTS)
	@echo "link $@" && mkdir -p $(@D) && $(WEB_LINK) -sNODERAWFS -o $@
PLAIN := bench/web/plain.cpp $(wildcard $(addprefix course/solutions/,1-* 3-* 13-*))
$(BUILD)/bench/plain.js $(BUILD)/bench/plain_simd.js: $(PLAIN) bench/web/timing.h
	@echo "compile $@" && mkdir -p $(@D) && cat $(PLAIN) | $(CXX) -std=c++20 -O3 -fwasm-exceptions \
	  $(if $(findstring simd,$@),-msimd128) -Icourse -Ibench/web -x c++ -c - -o $(@:.js=.o) && \
	  $(WEB_LINK) $(@:.js=.o) -o $@
-include $(BUILD)/objects/bench/web/engine.d
endif
