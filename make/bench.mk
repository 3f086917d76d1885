# Benchmarks. docs/performance.md has their figures.

.PHONY: bench bench-programs bench-batch
BENCH_PROGRAMS := $(BUILD)/bench/kernels $(BUILD)/bench/streaming
HAS_NPP := $(and $(KERNEL_OBJECTS),$(wildcard $(CUDA_HOME)/include/npp.h))

$(BENCH_PROGRAMS): %: %.o $(LIBRARY)
	@echo "link $@"
	@$(LINK) $^ $(LIBS) -o $@

$(BUILD)/bench/npp: bench/npp.cu
	@mkdir -p $(@D)
	$(NVCC) -O2 $< -lnppif -lnppicc -lnppc -o $@

bench-programs: all $(BENCH_PROGRAMS) $(if $(HAS_NPP),$(BUILD)/bench/npp)

bench: bench-programs
	$(PYTHON) -B bench/pipeline.py $(PROGRAM) $(BUILD)/bench

bench-batch: all
	$(PYTHON) -B bench/batch.py $(PROGRAM)
