# Finds the libraries. The optional ones are left out when missing, or when named in WITHOUT.

PKG_CONFIG ?= pkg-config
has = $(if $(filter $1,$(WITHOUT)),,$(shell $(PKG_CONFIG) --exists $2 2>/dev/null && echo yes))
PACKAGES := libjpeg libpng zlib libdeflate expat
FEATURES :=

# Its name, its packages, its macro, and the sources that need it.
define optional
ifneq ($(call has,$1,$2),)
PACKAGES += $2
FEATURES += -D$3
else
OMITTED_SOURCES += $(wildcard $4)
NOTES += $1
endif
endef
$(eval $(call optional,webp,libwebp libwebpmux libwebpdemux,GF_HAVE_WEBP,io/webp/*.c))
$(eval $(call optional,tiff,libtiff-4,GF_HAVE_TIFF,io/tiff/*.c))
$(eval $(call optional,lcms2,lcms2,GF_HAVE_LCMS2,io/metadata/shaper.c))
$(eval $(call optional,isal,libisal,GF_HAVE_ISAL,io/png/fast.c))

# These are loaded on first use, by the name that linking would have recorded, or through a stand-in.
define module
ifneq ($(call has,$1,$2),)
MODULES += $2
FEATURES += -DGF_HAVE_$3 -DGF_$3_FILE='"$(if $(filter $1,$(BUNDLED)),libgpufilter-$1.so,$(call soname,$(firstword $2)))"'
else
OMITTED_SOURCES += $(wildcard $4)
NOTES += $1
endif
endef
soname = $(shell LC_ALL=C readelf -d "$$($(PKG_CONFIG) --variable=libdir $1)/$1.so" | sed -n 's/.*soname: \[\(.*\)\]/\1/p')
$(eval $(call module,gif,libgif,GIF,io/gif/*.c))
$(eval $(call module,heic,libheif '>=' 1.13,HEIC,io/heif/read_heic.c io/heif/tone_maps.c))
$(eval $(call module,avif,libavif '>=' 0.11,AVIF,io/avif/*.c))
$(eval $(call module,jxl,libjxl '>=' 0.7,JXL,io/jxl/*.c))
$(eval $(call module,tar,libarchive,TAR,io/tar/*.c engine/shard/*.c))

NOTE_tar := Built without libarchive: no tar shards.
NOTE_gif := Built without giflib: no GIF files.
NOTE_heic := Built without libheif 1.13 or later: no HEIC files.
NOTE_avif := Built without libavif 0.11 or later: no AVIF files.
NOTE_jxl := Built without libjxl 0.7 or later: no JPEG XL files.
NOTE_webp := Built without libwebp: no WebP files.
NOTE_tiff := Built without libtiff: no TIFF files.
NOTE_lcms2 := Built without Little CMS 2: no conversion of colour profiles.
NOTE_isal := Built without ISA-L: PNG files are read at under half the speed.

LIBRARY_CFLAGS := $(FEATURES) $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) $(MODULES) 2>/dev/null))
LIBRARY_LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null)

.PHONY: check-libraries
check-libraries:
	@$(if $(LIBRARY_LIBS),,echo "libjpeg-turbo, libpng, libdeflate, Expat or pkg-config is missing: run 'make deps'." >&2; exit 1)
