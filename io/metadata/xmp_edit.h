// One pass of corrections over an XMP packet.
#pragma once
#include "core/change.h"
#include "io/metadata/losses.h"
#include "io/metadata/xml.h"

typedef struct {
    const gf_change *change;
    bool turned, has_profile;
    gf_losses *losses;
    size_t gain_map_bytes; // 0 unless one is carried
    bool edited;
    gf_error failure;
} gf_xmp_edit;

// These three accept NULL for a property that is absent.
void gf_xmp_remove(gf_xmp_edit *edit, gf_xml *property);
void gf_xmp_set(gf_xmp_edit *edit, gf_xml *property, const char *text);
const char *gf_xmp_text(gf_xml *property);

// io/metadata/xmp_positions.c. The first takes any node, and acts on those that give a region.
void gf_xmp_move_region(gf_xmp_edit *edit, gf_xml *node);
// False if the output is no longer a piece of the sphere.
bool gf_xmp_move_panorama(gf_xmp_edit *edit, gf_xml *packet);
