# The public libraries, the manual and completions; installing them; and the Debian package.

.PHONY: libraries install uninstall deb
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
VERSION := $(shell sed -n 's/.*GPUFILTER_VERSION "\(.*\)"/\1/p' include/gpufilter.h)
SONAME := libgpufilter.so.1
GENERATED := $(addprefix $(BUILD)/,gpufilter.1 gpufilter.bash gpufilter.zsh)

libraries: $(BUILD)/libgpufilter.a $(BUILD)/$(SONAME)

$(BUILD)/$(SONAME): $(LIBRARY_OBJECTS) $(LINK_SETTINGS) packaging/exports.map
	@echo "link $@"
	@$(LINK) -shared -Wl,-soname,$(SONAME),--version-script=packaging/exports.map,--no-undefined $(LIBRARY_OBJECTS) $(LIBS) -o $@
	@ln -sf $(SONAME) $(BUILD)/libgpufilter.so

# One object, in which only the public names are global.
$(BUILD)/libgpufilter.a: $(LIBRARY_OBJECTS) $(LINK_SETTINGS)
	@echo "archive $@"
	@$(LD) -r --force-group-allocation $(LIBRARY_OBJECTS) -o $(BUILD)/gpufilter.o
	@objcopy --wildcard --keep-global-symbol='gpufilter_*' $(BUILD)/gpufilter.o
	@rm -f $@
	@$(AR) rcs $@ $(BUILD)/gpufilter.o

$(BUILD)/describe: $(addprefix $(BUILD)/,packaging/describe.o app/options.o app/names.o app/paths.o app/common.o) $(LIBRARY)
	@$(LINK) $^ $(LIBS) -o $@

$(GENERATED): $(BUILD)/gpufilter.%: packaging/gpufilter.%.in $(BUILD)/describe
	$(BUILD)/describe $* <$< >$@

# Each is a source, a mode and a destination.
SHARE = $(PREFIX)/share
INSTALLED = $(PROGRAM):755:$(PREFIX)/bin/gpufilter include/gpufilter.h:644:$(PREFIX)/include/gpufilter.h \
    $(BUILD)/$(SONAME):644:$(LIBDIR)/$(SONAME) $(BUILD)/libgpufilter.a:644:$(LIBDIR)/libgpufilter.a \
    $(BUILD)/gpufilter.pc:644:$(LIBDIR)/pkgconfig/gpufilter.pc $(BUILD)/gpufilter.1:644:$(SHARE)/man/man1/gpufilter.1 \
    $(BUILD)/gpufilter.bash:644:$(SHARE)/bash-completion/completions/gpufilter \
    $(BUILD)/gpufilter.zsh:644:$(ZSH_FUNCTIONS)/_gpufilter \
    LICENSE:644:$(SHARE)/doc/gpufilter/LICENSE NOTICES.md:644:$(SHARE)/doc/gpufilter/NOTICES.md
ZSH_FUNCTIONS ?= $(SHARE)/zsh/site-functions
field = $(word $1,$(subst :, ,$2))
# Only a real installation by root updates the loader's cache.
LDCONFIG = $(if $(DESTDIR),,[ "$$(id -u)" != 0 ] || ldconfig)

install: all libraries $(GENERATED)
	@sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|; s|@LIBS@|$(strip $(LIBS))|' \
	    packaging/gpufilter.pc.in >$(BUILD)/gpufilter.pc.new && mv -f $(BUILD)/gpufilter.pc.new $(BUILD)/gpufilter.pc
	@$(foreach entry,$(INSTALLED),install -Dv -m $(call field,2,$(entry)) $(call field,1,$(entry)) '$(DESTDIR)$(call field,3,$(entry))' &&) \
	    ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libgpufilter.so'
	@$(LDCONFIG)

uninstall:
	rm -f $(foreach entry,$(INSTALLED),'$(DESTDIR)$(call field,3,$(entry))') '$(DESTDIR)$(LIBDIR)/libgpufilter.so'
	@rmdir '$(DESTDIR)$(SHARE)/doc/gpufilter' 2>/dev/null || true
	@$(LDCONFIG)

deb: all libraries $(GENERATED)
	+packaging/make-deb $(VERSION) $(BUILD)
