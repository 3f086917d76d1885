# Benchmarks. docs/performance.md has their figures.

.PHONY: bench bench-programs bench-batch bench-diff bench-everyday bench-finishing bench-formats bench-jobs bench-limits bench-shards bench-tensors
BENCH_PROGRAMS := $(BUILD)/bench/kernels $(BUILD)/bench/streaming $(BUILD)/bench/codecs $(BUILD)/bench/calls \
    $(BUILD)/bench/png_sizes $(BUILD)/bench/in_memory
HAS_NPP := $(and $(KERNEL_OBJECTS),$(wildcard $(CUDA_ROOT)/include/npp.h))
HAS_NVJPEG := $(and $(KERNEL_OBJECTS),$(wildcard $(CUDA_ROOT)/include/nvjpeg.h))

$(BENCH_PROGRAMS): %: %.o $(LIBRARY)
	@echo "link $@"
	@$(LINK) $^ $(LIBS) -o $@

$(BUILD)/bench/npp: bench/npp.cu
	@mkdir -p $(@D)
	$(NVCC) -O2 $< -lnppif -lnppicc -lnppig -lnppidei -lnppc -o $@

$(BUILD)/bench/nvjpeg: bench/nvjpeg.cu
	@mkdir -p $(@D)
	$(NVCC) -O2 $< -lnvjpeg -o $@

bench-programs: all $(BENCH_PROGRAMS) $(if $(HAS_NPP),$(BUILD)/bench/npp) $(if $(HAS_NVJPEG),$(BUILD)/bench/nvjpeg)

bench: bench-programs
	$(PYTHON) -B bench/pipeline.py $(PROGRAM) $(BUILD)/bench

bench-batch: all
	$(PYTHON) -B bench/batch.py $(PROGRAM)

bench-limits: all libraries
	$(PYTHON) -B bench/limits.py $(PROGRAM) $(BUILD)/libgpufilter.so

# PHOTOS names JPEG files.
bench-jobs: bench-programs
	$(PYTHON) -B bench/jobs.py $(PROGRAM) $(BUILD)/bench $(or $(PHOTOS),samples/harbour.jpg)

bench-everyday: all
	$(PYTHON) -B bench/everyday.py $(PROGRAM) $(or $(PHOTOS),samples/harbour.jpg)

bench-shards: all
	$(PYTHON) -B bench/shards.py $(PROGRAM) $(or $(PHOTOS),samples/harbour.jpg)

bench-finishing: all
	$(PYTHON) -B bench/finishing.py $(PROGRAM) $(or $(PHOTOS),samples/harbour.jpg)

# Here, PHOTOS names HEIC and AVIF files.
bench-formats: all
	$(PYTHON) -B bench/formats.py $(PROGRAM) $(PHOTOS)

# Here, screenshots.
bench-diff: all
	$(PYTHON) -B bench/diff.py $(PROGRAM) $(or $(PHOTOS),samples/scan.jpg)

bench-tensors: libraries
	PYTHONPATH=bindings/python GPUFILTER_LIBRARY=$(BUILD)/$(SONAME) $(PYTHON) -B bench/tensors.py $(or $(PHOTOS),samples/harbour.jpg)
