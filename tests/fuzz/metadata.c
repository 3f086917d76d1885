// The same bytes as EXIF, as XMP and as a TIFF file's tags.
#include "io/exif.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    gf_metadata metadata = {0};
    gf_error error;
    expect(gf_metadata_set_exif(&metadata, data, size, &error) &&
           gf_bytes_append(&metadata.xmp, data, size, &error));
    gf_metadata_complete(&metadata);
    expect(metadata.orientation >= 1 && metadata.orientation <= 8);
    gf_picture_index_has_frames(metadata.exif);
    const char *model = gf_exif_text(metadata.exif, 0x110);
    expect(!model || strlen(model) < size);
    expect(
        gf_metadata_update(&metadata, (gf_shape){70000, 30, 3, 8}, true, metadata.orientation >= 5, &error));
    gf_metadata_free(&metadata);

    FILE *file = file_of(data, size);
    gf_bytes gathered = {0};
    expect(gf_exif_from_tiff(&gathered, file, &error));
    expect(!gathered.size || gf_exif_is_valid(gathered.data, gathered.size));
    gf_bytes_free(&gathered);
    fclose(file);
    return 0;
}
