# Firmware for a Cortex-M4, with no heap, exceptions or operating system. Debian's packages:
# gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib qemu-system-arm
#
# make MODEL=mlp.safetensors                     builds it, and prints its flash and RAM
# make run MODEL=mlp.safetensors INPUT=clip.raw  runs it on an emulated board; main.cpp says on what
#
# HEADER, in place of MODEL, is a header that a program wrote, with its own layers' headers beside it.
# EXPORT goes to `neuma export`. FLASH, RAM and STACK are in KB; the link fails if they are exceeded.
# Build neuma first.

ROOT := ../..
OUT ?= $(ROOT)/build/firmware
NEUMA ?= $(ROOT)/neuma
EXPORT ?= --weights int8
FLASH ?= 320
RAM ?= 128
STACK ?= 8
CROSS ?= arm-none-eabi-

# The desktop's own sources. With -flto, only the forward passes and kernels that the model calls remain.
ENGINE := $(foreach name,kernels layers,$(subst $(ROOT)/,,$(wildcard $(ROOT)/nn/$(name)/*.cpp))) \
  nn/rewrites/projected_embedding.cpp tasks/sound/windows.cpp \
  audio/gate.cpp audio/stream.cpp audio/samples.simd.cpp audio/spectra.simd.cpp
# These folders compile faster as one unit each, but for their *.simd.cpp.
UNITS := nn/kernels nn/layers
members = $(filter-out %.simd.cpp,$(filter $(addsuffix /%,$1),$(ENGINE)))
SOURCES := $(filter-out $(call members,$(UNITS)),$(ENGINE)) \
  $(addprefix examples/firmware/,board.cpp one_core.cpp main.cpp)
OBJECTS := $(UNITS:%=$(OUT)/%.o) $(SOURCES:%.cpp=$(OUT)/%.o)

# Without -ffp-contract=off, the scores would differ from the desktop's in their last bits.
FLAGS := -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -std=c++20 -Os -flto \
  -ffp-contract=off -fno-math-errno -fno-exceptions -fno-rtti -fno-threadsafe-statics \
  -Wall -Wextra -Wno-psabi -Wno-missing-field-initializers -ffunction-sections -fdata-sections

.PHONY: all run always
.DELETE_ON_ERROR:
all: $(OUT)/firmware.elf

# No C++ library is linked, and of the C library nothing that needs a system call, such as malloc.
$(OUT)/firmware.elf: $(OBJECTS) board.ld always
	@$(CROSS)gcc $(FLAGS) -flto-partition=none $(OBJECTS) -nostartfiles -specs=nano.specs -o $@ \
	  -Wl,--defsym=flash_size=$(FLASH)K,--defsym=ram_size=$(RAM)K,--defsym=stack_size=$(STACK)K \
	  -T board.ld -Wl,--gc-sections,--print-memory-usage

$(OUT)/%.o: $(ROOT)/%.cpp
	@mkdir -p $(@D) && $(CROSS)g++ $(FLAGS) -I$(ROOT)/build/include -I$(OUT) $(addprefix -I,$(dir $(HEADER))) \
	  -MMD -MP -c $< -o $@

$(UNITS:%=$(OUT)/%.o): $(OUT)/%.o: $(ROOT)/%
	@mkdir -p $(@D) && $(CROSS)g++ $(FLAGS) -I$(ROOT)/build/include -MMD -MP \
	  $(addprefix -include $(ROOT)/,$(call members,$*)) -x c++ -c /dev/null -o $@

$(OUT)/examples/firmware/main.o: $(OUT)/model.h
$(OUT)/model.h: always
	$(if $(MODEL)$(HEADER),,$(error give a model file: make MODEL=mlp.safetensors))
	@mkdir -p $(OUT) && $(if $(HEADER),cp '$(HEADER)' $@,$(NEUMA) export '$(MODEL)' $(EXPORT) -o $@)

run: $(OUT)/firmware.elf
	$(if $(INPUT),,$(error give the input: make run INPUT=clip.raw))
	@cp '$(INPUT)' $(OUT)/input.raw && cd $(OUT) && qemu-system-arm -machine mps2-an386 -nodefaults \
	  -icount shift=0 -nic user,restrict=on -display none -chardev stdio,id=console \
	  -semihosting-config enable=on,chardev=console -kernel firmware.elf </dev/null

-include $(OBJECTS:.o=.d)
