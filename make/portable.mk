# The wheel and the jar. Both hold one build of the library, made against an old glibc and the kit's libraries.

.PHONY: wheel jar check-jdk
KIT := build/kit
PORTABLE := $(BUILD)/portable
WHEEL := $(BUILD)/gpufilter-$(VERSION)-py3-none-manylinux_2_28_x86_64.whl
JNI_CFLAGS = $(addprefix -isystem $(dir $(realpath $(shell command -v javac)))../,include include/linux)

KIT_LIBRARIES := $(abspath $(KIT))/libraries
SYSROOT := $(KIT_LIBRARIES)/x86_64-conda-linux-gnu/sysroot
# Without -B and -L, gcc finds the system's start files and libc first. The kit has no libstdc++ for Lerc.
SYSROOT_LDFLAGS := --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib64 -L$(SYSROOT)/usr/lib64 -Wl,--allow-shlib-undefined
STAND_INS := $(filter-out $(WITHOUT),gif avif)
IN_PORTABLE = BUILD=$(PORTABLE) CPPFLAGS='--sysroot=$(SYSROOT) $(CPPFLAGS)' LDFLAGS='$(SYSROOT_LDFLAGS) $(LDFLAGS)' BUNDLED='$(STAND_INS)' \
    PKG_CONFIG='env PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR=$(KIT_LIBRARIES)/lib/pkgconfig $(PKG_CONFIG)'

$(KIT)/made: $(addprefix packaging/portable/,make-kit copy_licences.py libraries.txt tools.txt)
	packaging/portable/make-kit $(KIT)
	@rm -rf $(PORTABLE)
	@touch $@

# The command over the shared library beside it, so that the wheel has the kernels once.
$(BUILD)/gpufilter-shared: $(APP_OBJECTS) $(BUILD)/$(SONAME)
	@echo "link $@"
	@$(LINK) $^ -Wl,--as-needed $(LIBRARY_LIBS) -lm $(BESIDE) -o $@

# auditwheel bundles, and renames, only what is linked. An empty library links each that is loaded on first use.
$(BUILD)/libgpufilter-%.so:
	@$(LINK) -shared -Wl,-soname,$(@F),--no-as-needed -L$(KIT_LIBRARIES)/lib -l$* -x c /dev/null -o $@
$(BUILD)/$(SONAME): private LIBS += $(if $(BUNDLED),$(BESIDE))
BESIDE := -Wl,--disable-new-dtags,-rpath,'$$ORIGIN'

$(BUILD)/bindings/java/%.o: PREPROCESS += $(JNI_CFLAGS)

wheel: $(KIT)/made
	@$(MAKE) $(IN_PORTABLE) $(PORTABLE)/gpufilter-shared $(STAND_INS:%=$(PORTABLE)/libgpufilter-%.so)
	@packaging/portable/make-wheel $(KIT) $(PORTABLE) $(WHEEL)
	@$(if $(NOTE_cuda),$(call say_note,cuda))
	@echo "made $(WHEEL)"

check-jdk:
	@javac --release 17 --version >/dev/null 2>&1 || { echo "The jar needs a JDK, 17 or later." >&2; exit 1; }

jar: check-jdk wheel
	@$(MAKE) $(IN_PORTABLE) $(PORTABLE)/bindings/java/gpufilter_jni.o
	@packaging/portable/make-jar $(KIT) $(PORTABLE) $(WHEEL) $(BUILD)/gpufilter-$(VERSION) $(VERSION) $(LINK) $(SYSROOT_LDFLAGS)
	@echo "made $(BUILD)/gpufilter-$(VERSION).jar"
