# Builds the kernels where there is a usable nvcc, and links the CUDA runtime statically so that the same binary
# also runs with no driver.

KERNEL_SOURCES := $(wildcard kernels/*/*.cu)
# Machine code for one member of a family runs on the later ones, but not on its Jetson.
PACKAGE_ARCHS := 50 60 61 70 75 80 87 90 100 110 120
ifneq ($(filter deb wheel jar kernel-check,$(MAKECMDGOALS)),)
export CUDA_ARCHS ?= all
endif

# An empty NVCC asks for no CUDA too.
WITHOUT_CUDA := $(filter cuda,$(WITHOUT))$(if $(NVCC),,$(filter-out undefined,$(origin NVCC)))
ifeq ($(WITHOUT_CUDA)$(if $(filter-out clean deps,$(or $(MAKECMDGOALS),all)),,idle),)
TOOLKIT := $(shell CUDA_HOME='$(CUDA_HOME)' NVCCFLAGS='$(NVCCFLAGS)' scripts/find-cuda '$(NVCC)' '$(CUDA_ARCHS)' '$(PACKAGE_ARCHS)')
endif
# Its lines are KEY=VALUE, with ^ for a space.
toolkit = $(subst ^, ,$(patsubst $1=%,%,$(filter $1=%,$(TOOLKIT))))
$(if $(call toolkit,error),$(error $(call toolkit,error)))
NOTE_cuda := $(call toolkit,note)
NOTES += $(if $(NOTE_cuda),cuda)

ifneq ($(call toolkit,nvcc),)
override NVCC := $(call toolkit,nvcc)
CUDA_ROOT := $(call toolkit,root)
# No -lineinfo: it crashes the ptxas of CUDA 11.8.
NVCC_FLAGS := -std=c++17 -O3 $(NVCCFLAGS) -Xfatbin -compress-all -Xptxas -v -I. -Iinclude \
    -Xcompiler -fPIC,-fno-exceptions,-fno-threadsafe-statics $(if $(WERROR),-Werror all-warnings) -Wno-deprecated-gpu-targets \
    $(foreach arch,$(call toolkit,real),-gencode arch=compute_$(arch),code=sm_$(arch)) \
    $(foreach arch,$(call toolkit,virtual),-gencode arch=compute_$(arch),code=compute_$(arch))
CUDA_CFLAGS := $(if $(filter /usr,$(CUDA_ROOT)),,-isystem $(CUDA_ROOT)/include)
CUDA_LIBS := $(if $(filter /usr,$(CUDA_ROOT)),,$(addprefix -L,$(wildcard $(CUDA_ROOT)/lib64 $(CUDA_ROOT)/lib))) -lcudart_static -ldl -lrt
OMITTED_SOURCES += engine/gpu/no_cuda.c

# Sanitizers do not reach device code, so every variant shares these objects.
KERNEL_BUILD := build/cuda-$(call toolkit,name)$(if $(NVCCFLAGS),-$(firstword $(shell echo '$(NVCCFLAGS)' | cksum)))
KERNEL_OBJECTS := $(KERNEL_SOURCES:kernels/%.cu=$(KERNEL_BUILD)/%.o)
# The log keeps each kernel's registers and spills.
$(KERNEL_BUILD)/%.o: kernels/%.cu make/cuda.mk
	@mkdir -p $(@D)
	@echo "nvcc $<"
	@$(NVCC) $(NVCC_FLAGS) -MMD -MP -c $< -o $@ >$(@:.o=.log) 2>&1 || { cat $(@:.o=.log) >&2; exit 1; }
-include $(KERNEL_OBJECTS:.o=.d)
else
OMITTED_SOURCES += engine/gpu/cuda.c engine/gpu/nvml.c
endif
