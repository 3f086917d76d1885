// Photoshop's image resources, which JPEG and TIFF carry, and the IPTC records among them.
#pragma once
#include "io/metadata/metadata.h"

// Takes a run of resources into `metadata->iptc` and `metadata->photoshop`, less the thumbnails.
bool gf_photoshop_read(gf_metadata *metadata, const uint8_t *data, size_t size, gf_losses *losses,
                       gf_error *error);
void gf_photoshop_update(gf_metadata *metadata, const gf_change *change, gpufilter_format format,
                         gf_losses *losses);
void gf_photoshop_drop_resolution(gf_bytes *all);
void gf_iptc_keep(gf_bytes *iptc, bool (*keeps)(const void *user, int record, int number), const void *user);
// Appends the IPTC records as a resource, and then the others.
bool gf_photoshop_write(const gf_metadata *metadata, gf_bytes *resources, gf_error *error);
