# Tests, fuzzers and linters.

.PHONY: test unit-test cli-test gpu-test gpu-sanitize peer-test mutation-test fuzz lint format

# The first Python that has what the command's tests import.
PYTHON ?= $(or $(shell for python in python3 /usr/bin/python3; do \
    $$python -c 'import pytest, PIL, numpy' 2>/dev/null && echo $$python && break; done),python3)
PYTEST = GPUFILTER=$(abspath $(PROGRAM)) $(PYTHON) -B -m pytest -q -rs -p no:cacheprovider

UNIT_TESTS := $(BUILD)/unit-tests
TEST_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/*.c tests/sim/*.c)) $(KERNEL_SOURCES:%.cu=$(BUILD)/%.sim.o)
WRAPPED := malloc calloc realloc posix_memalign fdopen fwrite fflush fsync rename linkat pthread_create

$(BUILD)/tests/sim/block.o: SANITIZER :=
# ThreadSanitizer cannot follow fibers.
$(BUILD)/%.sim.o: %.cu $(SETTINGS)
	@mkdir -p $(@D)
	@echo "c++ $< (simulated)"
	@$(CXX) -std=c++17 -x c++ -I. -Iinclude -include tests/sim/cuda_names.h -Wall -Wextra $(if $(WERROR),-Werror) \
	    $(filter-out $(SANITIZER_thread),$(SANITIZER)) $(CXXFLAGS) -fno-strict-aliasing -fno-exceptions -MMD -MP -c $< -o $@

$(UNIT_TESTS): $(TEST_OBJECTS) $(LIBRARY)
	@echo "link $@"
	@$(LINK) $(WRAPPED:%=-Wl,--wrap=%) $^ $(shell pkg-config --libs check) $(LIBS) -o $@

test: $(UNIT_TESTS) all
	$(UNIT_TESTS)
	$(PYTEST) tests/cli

unit-test: $(UNIT_TESTS)
	$(UNIT_TESTS)

cli-test: all
	$(PYTEST) tests/cli

gpu-test: $(UNIT_TESTS) all
	$(UNIT_TESTS) --gpu
	GPUFILTER_BACKEND=gpu $(PYTEST) tests/cli

gpu-sanitize: $(UNIT_TESTS)
	scripts/gpu-sanitize $(UNIT_TESTS)
