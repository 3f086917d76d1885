# `make` builds build/gpufilter. README.md and docs/ have the other targets, and docs/development.md the settings.

SANITIZE ?=
BUILD ?= build$(if $(SANITIZE),/$(SANITIZE))
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
WITHOUT ?=
MAKEFLAGS += --no-print-directory
ifeq ($(MAKELEVEL)$(filter clean deps,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all deps demo gallery clean

include make/libraries.mk
include make/cuda.mk

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wvla -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes \
    -Wmissing-prototypes -Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZER_address := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZER_thread := -fsanitize=thread
SANITIZER_fuzz := $(SANITIZER_address) -fsanitize=fuzzer-no-link $(if $(FUZZ_SECONDS),,-fsanitize-address-outline-instrumentation)
SANITIZER := $(SANITIZER_$(SANITIZE))
CHECKING := $(if $(SANITIZE)$(filter -O0,$(CFLAGS)),-DGF_FOR_CHECKING)
HAS_AVX2 := $(if $(filter avx,$(WITHOUT)),,$(findstring x86_64,$(shell $(CC) -dumpmachine)))
ISAS := $(if $(HAS_AVX2),avx2 $(filter-out $(WITHOUT),avx512))
PREPROCESS := -I. -Iinclude -D_GNU_SOURCE $(LIBRARY_CFLAGS) $(if $(HAS_AVX2),-DGF_HAVE_AVX) $(if $(filter avx512,$(ISAS)),-DGF_HAVE_AVX512) $(CHECKING) $(CPPFLAGS)
# Weights are computed in floating point, and must not depend on whether the compiler fuses operations.
COMPILE = $(CC) -std=c11 -pthread -fPIC -fno-semantic-interposition -ffp-contract=off -fno-math-errno $(PREPROCESS) $(WARNINGS) $(SANITIZER) $(CFLAGS) $(TUNING) -MMD -MP -c
LINK = $(CC) -pthread $(SANITIZER) $(LDFLAGS)
LIBS := $(LIBRARY_LIBS) $(CUDA_LIBS) -ldl -lm

CPU_SOURCES := $(wildcard filters/cpu/*.c)
HOST_SOURCES := $(filter-out $(OMITTED_SOURCES),$(wildcard core/*.c filters/*.c io/*.c io/*/*.c engine/*.c engine/*/*.c)) $(CPU_SOURCES)
ISA_avx2 := -mavx2 -mfma -DGF_AVX2
ISA_avx512 := $(ISA_avx2) -DGF_AVX512 $(addprefix -mavx512,f bw vl dq vbmi vnni)
LIBRARY_OBJECTS := $(KERNEL_OBJECTS) $(HOST_SOURCES:%.c=$(BUILD)/%.o) $(foreach isa,$(ISAS),$(CPU_SOURCES:%.c=$(BUILD)/%.$(isa).o))
APP_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard app/*.c))
LIBRARY := $(BUILD)/libinternal.a
PROGRAM := $(BUILD)/gpufilter

# Everything is compiled again when a setting changes or a library appears, and linked again for other kernels.
SETTINGS := $(BUILD)/settings
LINK_SETTINGS := $(BUILD)/link-settings
differ = $(subst $1,,$2)$(subst $2,,$1)
remember = $(if $(call differ,$(strip $(file <$1)),$(strip $2)),$(shell mkdir -p $(BUILD))$(file >$1,$2))
$(call remember,$(SETTINGS),$(COMPILE))
$(call remember,$(LINK_SETTINGS),$(LINK) $(LIBS) $(KERNEL_BUILD))

say_note = echo '$(subst ','\'',$(NOTE_$1))';
all: $(PROGRAM)
	@$(foreach note,$(NOTES),$(call say_note,$(note)))

$(PROGRAM): $(APP_OBJECTS) $(LIBRARY)
	@echo "link $@"
	@$(LINK) $^ $(LIBS) -o $@

$(LIBRARY): $(LIBRARY_OBJECTS) $(LINK_SETTINGS)
	@rm -f $@
	@$(AR) rcs $@ $(LIBRARY_OBJECTS)

$(BUILD)/app/diff_page.o: app/diff_page.html
$(BUILD)/filters/cpu/%.o $(addprefix $(BUILD)/engine/compare/,ssim.o antialiasing.o compare.o) $(addprefix $(BUILD)/io/png/,write.o fast.o unfilter.o): TUNING := $(if $(SANITIZE),,-O3 -DGF_TUNED)
$(BUILD)/engine/gpu/cuda.o: $(LINK_SETTINGS)
$(BUILD)/engine/gpu/cuda.o: PREPROCESS += $(CUDA_CFLAGS)
$(BUILD)/io/bmp/stb.o: WARNINGS := -w
$(BUILD)/io/bmp/stb.o: SANITIZER := $(subst $(firstword $(SANITIZER_address)),-fsanitize=address,$(SANITIZER))

$(BUILD)/%.o: %.c $(SETTINGS) | check-libraries
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(COMPILE) $< -o $@

$(BUILD)/%.avx2.o: %.c $(SETTINGS)
	@mkdir -p $(@D)
	@echo "cc $< (AVX2)"
	@$(COMPILE) $(ISA_avx2) $< -o $@

$(BUILD)/%.avx512.o: %.c $(SETTINGS)
	@mkdir -p $(@D)
	@echo "cc $< (AVX-512)"
	@$(COMPILE) $(ISA_avx512) $< -o $@

deps:
	@scripts/install-deps

demo: all
	$(PROGRAM) -v --gray --blur 2 samples/harbour.jpg $(BUILD)/demo.png

gallery: all
	$(PYTHON) -B docs/draw_filters.py $(PROGRAM)

clean:
	rm -rf build

include make/checks.mk
include make/bench.mk
include make/install.mk
include make/portable.mk
-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d)
