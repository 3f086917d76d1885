// A line is a literal name whenever such a file exists. Only otherwise is it tidied or split.
#include "app/file_list.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

// Drops the spaces and quotes that spreadsheets and file managers add.
static char *tidied(const char *text, size_t length) {
    static const char *const padding[] = {" ", "\t", ",", ";", "\xC2\xA0", "\x1A"};
    for (size_t i = 0; i < COUNT(padding);) {
        size_t size = strlen(padding[i]), before = length;
        if (length >= size && !strncmp(text, padding[i], size)) {
            text += size;
            length -= size;
        }
        if (length >= size && !strncmp(text + length - size, padding[i], size))
            length -= size;
        i = length < before ? 0 : i + 1;
    }
    int quoted = length >= 2 && (*text == '"' || *text == '\'') && text[length - 1] == *text;
    return formatted("%.*s", (int)length - 2 * quoted, text + quoted);
}

// With no visitor, only checks that every part exists.
static bool visit_parts(const char *line, const char *separator, name_visitor *visit, void *user) {
    bool all_exist = true;
    for (size_t length; all_exist && *line; line += length + (line[length] != 0)) {
        length = strcspn(line, separator);
        char *part = tidied(line, length);
        all_exist = !*part || exists(part);
        if (*part && visit)
            visit(user, part);
        free(part);
    }
    return all_exist;
}

static void read_line(const char *line, name_visitor *visit, void *user) {
    static const char *const separators[] = {"", "\t", ";", ",", "|", " "};
    if (exists(line)) {
        visit(user, line);
        return;
    }
    for (size_t i = 0; i < COUNT(separators); i++)
        if (visit_parts(line, separators[i], NULL, NULL)) {
            visit_parts(line, separators[i], visit, user);
            return;
        }
    // A missing file, which will be reported as one; or a comment, or Excel's note of its separator.
    if (*line != '#' && strncmp(line, "sep=", 4) != 0)
        visit(user, line);
}

// PowerShell's redirection and Excel's "Unicode text" are UTF-16.
static bool from_utf16(char **bytes, size_t *size) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return false;
    size_t room = 2 * *size;
    char *in = *bytes, *text = resize(NULL, room + 1, 1), *out = text;
    bool ok = iconv(converter, &in, size, &out, &room) != (size_t)-1;
    iconv_close(converter);
    free(*bytes);
    *bytes = text;
    *size = (size_t)(out - text);
    return ok;
}

bool split_file_list(char *bytes, size_t size, bool null_separated, name_visitor *visit, void *user) {
    bool utf16 =
        !null_separated && size >= 2 && (!memcmp(bytes, "\xFF\xFE", 2) || !memcmp(bytes, "\xFE\xFF", 2));
    bool ok = !utf16 || from_utf16(&bytes, &size);
    bytes[size] = 0;
    // No name can hold a NUL, so one in the list says how names end.
    null_separated |= strlen(bytes) < size;
    char *line = bytes + (!null_separated && !strncmp(bytes, "\xEF\xBB\xBF", 3) ? 3 : 0);
    for (size_t length; ok && line < bytes + size; line += length + 1) {
        length = strcspn(line, null_separated ? "" : "\r\n");
        line[length] = 0;
        if (length && null_separated)
            visit(user, line);
        else if (length)
            read_line(line, visit, user);
    }
    free(bytes);
    return ok;
}

bool read_file_list(const char *path, bool null_separated, name_visitor *visit, void *user) {
    FILE *file = strcmp(path, "-") ? fopen(path, "rbe") : stdin;
    if (!file)
        return complain("%s: cannot open the list: %s", path, system_message(errno));
    char *bytes = NULL;
    size_t size = 0;
    for (size_t room = 1 << 16; !bytes || (!feof(file) && !ferror(file)); room *= 2) {
        bytes = resize(bytes, room + 1, 1);
        size += fread(bytes + size, 1, room - size, file);
    }
    bool ok = !ferror(file) || complain("%s: cannot read the list: %s", path, system_message(errno));
    if (file != stdin)
        fclose(file);
    return split_file_list(bytes, ok ? size : 0, null_separated, visit, user)
               ? ok
               : complain("%s: the list is not valid UTF-16", path);
}
