# Builds the kernels where there is an nvcc, and links the CUDA runtime statically so that the same binary
# also runs with no driver.

ifeq ($(origin NVCC),undefined)
NVCC := $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
endif
KERNEL_SOURCES := $(wildcard kernels/*.cu)

ifneq ($(if $(filter cuda,$(WITHOUT)),,$(NVCC)),)
CUDA_HOME ?= $(abspath $(dir $(realpath $(shell command -v $(NVCC))))..)
# Machine code for one member of each family runs on the rest of it, and the last one's PTX on later cards.
CUDA_ARCHS ?= $(filter 61 70 75 80 90 100 120,$(shell $(NVCC) --list-gpu-code | tr -dc '0-9\n' | sort -n))
NVCC_FLAGS := -std=c++17 -O3 -lineinfo -Xfatbin -compress-all -I. -Iinclude -Xcompiler -fPIC,-fno-exceptions,-fno-threadsafe-statics \
    $(if $(WERROR),-Werror all-warnings) -Wno-deprecated-gpu-targets \
    $(foreach arch,$(CUDA_ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
    -gencode arch=compute_$(lastword $(CUDA_ARCHS)),code=compute_$(lastword $(CUDA_ARCHS))
CUDA_CFLAGS := $(if $(filter /usr,$(CUDA_HOME)),,-isystem $(CUDA_HOME)/include)
CUDA_LIBS := $(addprefix -L,$(wildcard $(CUDA_HOME)/lib64 $(CUDA_HOME)/lib)) -lcudart_static -ldl -lrt
OMITTED_SOURCES += engine/no_cuda.c

# Sanitizers do not reach device code, so every variant shares these objects.
KERNEL_BUILD := build/cuda-$(subst $() ,-,$(strip $(CUDA_ARCHS)))
KERNEL_OBJECTS := $(KERNEL_SOURCES:kernels/%.cu=$(KERNEL_BUILD)/%.o)
$(KERNEL_BUILD)/%.o: kernels/%.cu $(wildcard kernels/*.h kernels/*.cuh) core/image.h core/border.h
	@mkdir -p $(@D)
	@echo "nvcc $<"
	@$(NVCC) $(NVCC_FLAGS) -c $< -o $@
else
OMITTED_SOURCES += engine/cuda.c engine/nvml.c
NOTES += cuda
endif
NOTE_cuda := Built without nvcc: only the CPU backends, which give the same pixels.
