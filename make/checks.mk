# Tests, fuzzers and linters.

.PHONY: kernel-check kernel-objects old-cuda-syntax old-cuda-check arm-test small-card-test simulated-test test unit-test cli-test thread-test gpu-test gpu-sanitize peer-test python-test install-test mutation-test fuzz lint tidy-avx512 format

# The first Python that has what the command's tests import.
PYTHON ?= $(or $(shell for python in python3 /usr/bin/python3; do \
    $$python -c 'import pytest, PIL, numpy' 2>/dev/null && echo $$python && break; done),python3)
PYTEST = GPUFILTER=$(abspath $(PROGRAM)) GPUFILTER_LIBRARY=$(abspath $(BUILD)/$(SONAME)) $(PYTHON) -B -m pytest -q -rs -p no:cacheprovider

UNIT_TESTS := $(BUILD)/unit-tests
SIMULATED_KERNELS := $(KERNEL_SOURCES:%.cu=$(BUILD)/%.sim.o)
SIMULATOR := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/sim/*.c)) $(SIMULATED_KERNELS)
TEST_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/*.c)) $(SIMULATOR)
WRAPPED := malloc calloc realloc posix_memalign pwrite fsync rename linkat pthread_create

$(addprefix $(BUILD)/tests/sim/,block.o tensor_cores.o): SANITIZER :=
$(BUILD)/tests/sim/tensor_cores.o: TUNING := -O3
# ThreadSanitizer cannot follow fibers.
$(BUILD)/%.sim.o: %.cu $(SETTINGS)
	@mkdir -p $(@D)
	@echo "c++ $< (simulated)"
	@$(CXX) -std=c++17 -x c++ -I. -Iinclude -include tests/sim/cuda_names.h -Wall -Wextra $(if $(WERROR),-Werror) \
	    $(filter-out $(SANITIZER_thread),$(SANITIZER)) $(CHECKING) $(CXXFLAGS) -fno-strict-aliasing -fno-exceptions -MMD -MP -c $< -o $@

$(UNIT_TESTS): $(TEST_OBJECTS) $(LIBRARY)
	@echo "link $@"
	@$(LINK) $(WRAPPED:%=-Wl,--wrap=%) $^ $(shell $(PKG_CONFIG) --libs check) $(LIBS) -o $@

# The command, with the simulated device for its GPU.
SIMULATED := $(BUILD)/gpufilter-simulated
$(SIMULATED): $(APP_OBJECTS) $(SIMULATOR) $(LIBRARY)
	@echo "link $@"
	@$(LINK) -Wl,--defsym=__real_calloc=calloc,--defsym=gf_cuda=sim_device $^ $(LIBS) -o $@

test: $(UNIT_TESTS) all
	$(UNIT_TESTS)
	$(PYTEST) tests/cli

unit-test: $(UNIT_TESTS)
	$(UNIT_TESTS)

cli-test: all
	$(PYTEST) tests/cli

# The command's decoding tests, which are otherwise skipped without a GPU.
simulated-test: PROGRAM := $(SIMULATED)
simulated-test: $(SIMULATED)
	GPUFILTER_BACKEND=gpu $(PYTEST) tests/cli/test_gpu_decoding.py

# Within the limits of the smallest card.
small-card-test: $(UNIT_TESTS)
	GPUFILTER_CARD=61 $(UNIT_TESTS)

# Every architecture that a package has, unless CUDA_ARCHS says otherwise.
kernel-check: $(KERNEL_OBJECTS)
	@$(PYTHON) -B tests/kernel_resources.py $(KERNEL_OBJECTS:.o=.log)

HEADERS_WITH = $1 -std=c++17 -I. -Iinclude -Werror all-warnings -Wno-deprecated-gpu-targets -fatbin tests/device_headers.cu \
    $(foreach arch,$2,-gencode arch=compute_$(arch),code=sm_$(arch)) -o $(OLD_CUDA)/headers.fatbin
OLD_CUDA ?= build/cuda-old
$(OLD_CUDA)/bin/nvcc:
	scripts/fetch-old-cuda $(OLD_CUDA)
IN_OLD_CUDA = BUILD=$(OLD_CUDA)/host NVCC=$(OLD_CUDA)/bin/nvcc
kernel-objects: $(KERNEL_OBJECTS)
old-cuda-syntax: $(OLD_CUDA)/bin/nvcc
	$(call HEADERS_WITH,$<,50 61 70 75 80 90)
	$(if $(KERNEL_OBJECTS),$(call HEADERS_WITH,$(NVCC),80 90))
	@$(MAKE) $(IN_OLD_CUDA) CUDA_ARCHS=90-virtual $(KERNEL_SOURCES:%.cu=$(OLD_CUDA)/host/%.ptx) $(OLD_CUDA)/host/engine/gpu/cuda.o
$(BUILD)/%.ptx: %.cu $(wildcard core/*.h kernels/*/*h)
	@mkdir -p $(@D)
	@$(NVCC) -std=c++17 -I. -Iinclude -Werror all-warnings -Xcicc -O0 -DGF_FOR_CHECKING -arch=compute_90 -ptx $< -o $@
old-cuda-check: old-cuda-syntax
	@$(MAKE) $(IN_OLD_CUDA) CUDA_ARCHS=90 kernel-check

ARM := aarch64-linux-gnu
arm-test:
	@$(MAKE) BUILD=build/arm64 WITHOUT=cuda CC=$(ARM)-gcc CXX=$(ARM)-g++ AR=$(ARM)-ar PKG_CONFIG=$(ARM)-pkg-config \
	    all build/arm64/unit-tests
	CK_TIMEOUT_MULTIPLIER=10 qemu-aarch64 build/arm64/unit-tests

# The tests in which threads meet.
thread-test: $(UNIT_TESTS) all
	for suite in core scheduler faults library waves batch diff fleet shard; do CK_RUN_SUITE=$$suite $(UNIT_TESTS) || exit 1; done
	TSAN_OPTIONS=atexit_sleep_ms=0 $(PYTEST) tests/cli/test_batches.py tests/cli/test_shards.py

gpu-test: $(UNIT_TESTS) all libraries
	$(UNIT_TESTS) --gpu
	GPUFILTER_BACKEND=gpu $(PYTEST) tests/cli
	GPUFILTER_BACKEND=gpu $(PYTEST) tests/python

gpu-sanitize: $(UNIT_TESTS)
	scripts/gpu-sanitize $(UNIT_TESTS)

peer-test: all
	$(PYTEST) tests/peers

python-test: all libraries
	$(PYTEST) tests/python

install-test: deb
	+$(PYTEST) tests/install

mutation-test: $(UNIT_TESTS)
	+$(PYTHON) -B tests/mutations.py

# A short seeded run of each target, or FUZZ_SECONDS of each. FUZZ_TARGETS picks some.
FUZZ_TARGETS ?= $(notdir $(basename $(wildcard tests/fuzz/*.c)))
FUZZ_RUNS := 8000
FUZZ_LIMIT = $(if $(FUZZ_SECONDS),-max_total_time=$(FUZZ_SECONDS),-seed=1 -runs=$(FUZZ_RUNS))
# A short run is mostly compiling, which takes half as long when undefined behaviour traps with no message.
FUZZ_FLAGS = -g1 $(if $(FUZZ_SECONDS),-O1,-O0 -fsanitize-trap=undefined -fno-sanitize=null)

fuzz:
	@$(MAKE) SANITIZE=fuzz CC=clang CXX=clang++ WITHOUT='cuda avx' CFLAGS='$(FUZZ_FLAGS)' CXXFLAGS='$(FUZZ_FLAGS)' $(FUZZ_TARGETS:%=fuzz-%)

$(BUILD)/inputs/.made: $(PROGRAM) tests/fuzz/seeds.py
	@$(PYTHON) -B tests/fuzz/seeds.py $(PROGRAM) $(@D) && touch $@

$(BUILD)/fuzzers/%: $(BUILD)/tests/fuzz/%.o $(filter-out %/main.o,$(APP_OBJECTS)) $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK) -fsanitize=fuzzer $^ $(LIBS) -o $@

# This one runs the decoders' kernels on the simulated device, which is slow. Other kernels' coverage would not guide it.
$(BUILD)/fuzzers/gpu_decoders: $(BUILD)/tests/fuzz/gpu_decoders.o $(SIMULATOR) $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK) -fsanitize=fuzzer -Wl,--defsym=__real_calloc=calloc $^ $(LIBS) -o $@
fuzz-gpu_decoders: FUZZ_RUNS := 500
ifeq ($(SANITIZE),fuzz)
$(filter-out $(addprefix $(BUILD)/kernels/,jpeg/% png/inflate% png/rows%),$(SIMULATED_KERNELS)): SANITIZER :=
$(CPU_SOURCES:%.c=$(BUILD)/%.o): SANITIZER :=
endif

fuzz-%: $(BUILD)/fuzzers/% $(BUILD)/inputs/.made
	@$< $(FUZZ_LIMIT) -max_len=4096 -timeout=10 -close_fd_mask=2 -artifact_prefix=$<- $(BUILD)/inputs/$* 2>$<.log \
	    || { tail -n 60 $<.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 $<.log)"

sources = $(shell git ls-files --cached --others --exclude-standard $1)
C_FILES = $(call sources,'*.c' '*.h' '*.cu' '*.cuh')
JAVA_FILES = $(call sources,'*.java')
TIDIED = $(filter-out $(OMITTED_SOURCES) io/bmp/stb.c,$(call sources,'*.c'))

lint:
	@clang-format --dry-run --Werror $(C_FILES)
	@$(PYTHON) -B tests/includes.py $(C_FILES)
	@! grep -rnE '"\+[a-z]"' kernels || { echo "see kernels/common/prelude.cuh on operands of asm"; exit 1; }
	ruff check -q .
	ruff format -q --check .
	mypy $(filter-out tests/%,$(call sources,'*.py'))
	javac --release 17 -Xlint:all -Werror -Xdoclint:all/protected -Xdoclint/package:gpufilter -d $(BUILD)/java-lint $(JAVA_FILES)
	shellcheck .ci/run $(shell grep -l '^\#!.*bash' $(call sources,scripts samples packaging tests))
	@$(MAKE) $(addprefix tidy/,$(sort $(dir $(TIDIED)))) tidy-avx512

# A fiftieth of the usual depth of search, and a process for each folder, keep CI short.
ANALYSIS := -Xclang -analyzer-config -Xclang max-nodes=4500
TIDY = @log=$$(clang-tidy --quiet $1 -- -std=c11 $(PREPROCESS) $(CUDA_CFLAGS) $(JNI_CFLAGS) $(ANALYSIS) $2 2>&1) || { echo "$$log"; exit 1; }
tidy-avx512:
	@$(filter-out -MMD -MP -c,$(COMPILE)) $(ISA_avx512) -fsyntax-only $(CPU_SOURCES)
	$(call TIDY,$(CPU_SOURCES),$(ISA_avx512))
tidy/%/:
	$(call TIDY,$(filter $(wildcard $*/*.c),$(TIDIED)))

format:
	@clang-format -i $(C_FILES)
	ruff format -q .
