// One pass of corrections over an XMP packet.
#pragma once
#include "core/change.h"
#include "io/metadata/metadata.h"
#include "io/metadata/xml.h"

typedef struct {
    const gf_change *change;
    bool turned, has_profile;
    gf_losses *losses;
    size_t gain_map_bytes;            // 0 unless one is carried
    const gpufilter_options *options; // for a selection, in place of a change
    bool edited, has_properties;
    gf_error failure;
} gf_xmp_edit;

// Runs a pass over the packet and its extension. Unless `may_extend`, the extension joins the main packet.
bool gf_xmp_apply(gf_metadata *metadata, gf_xmp_edit *edit, void (*pass)(gf_xmp_edit *edit, gf_xml *packet),
                  bool may_extend, gf_error *error);

// These three accept NULL for a property that is absent.
void gf_xmp_remove(gf_xmp_edit *edit, gf_xml *property);
void gf_xmp_set(gf_xmp_edit *edit, gf_xml *property, const char *text);
const char *gf_xmp_text(gf_xml *property);

// io/metadata/xmp_positions.c. The first takes any node, and acts on those that give a region.
void gf_xmp_move_region(gf_xmp_edit *edit, gf_xml *node);
// False if the output is no longer a piece of the sphere.
bool gf_xmp_move_panorama(gf_xmp_edit *edit, gf_xml *packet);
