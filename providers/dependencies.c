/* The CUDA provider's library crashes whoever opens it but ONNX Runtime, which then hides what was
 * missing. So its list of needs is read from the file. */
#include "providers/dependencies.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

static bool read_at(int fd, uint64_t offset, void *out, size_t size) {
    return pread(fd, out, size, (off_t)offset) == (ssize_t)size;
}

static bool read_section(int fd, const Elf64_Ehdr *file, size_t index, Elf64_Shdr *out) {
    return index < file->e_shnum &&
           read_at(fd, file->e_shoff + index * sizeof *out, out, sizeof *out);
}

static bool find_sections(int fd, Elf64_Shdr *dynamic, Elf64_Shdr *strings) {
    Elf64_Ehdr file;
    if (!read_at(fd, 0, &file, sizeof file) || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 ||
        file.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    for (size_t i = 0; read_section(fd, &file, i, dynamic); i++)
        if (dynamic->sh_type == SHT_DYNAMIC)
            return read_section(fd, &file, dynamic->sh_link, strings);
    return false;
}

static void add_folders(buffer *out, const char *folders, const char *origin) {
    static const char word[] = "$ORIGIN";
    for (const char *at; (at = strstr(folders, word)); folders = at + strlen(word))
        buffer_printf(out, "%.*s%s", (int)(at - folders), folders, origin);
    buffer_printf(out, "%s:", folders);
}

static bool read_entries(int fd, const char *origin, dependencies *out) {
    Elf64_Shdr dynamic, strings;
    Elf64_Dyn entry;
    if (!find_sections(fd, &dynamic, &strings)) return false;
    for (uint64_t at = 0; at < dynamic.sh_size; at += sizeof entry) {
        if (!read_at(fd, dynamic.sh_offset + at, &entry, sizeof entry)) return false;
        if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_RPATH && entry.d_tag != DT_RUNPATH)
            continue;
        char text[4 * KIB] = {0};
        if (pread(fd, text, sizeof text - 1, (off_t)(strings.sh_offset + entry.d_un.d_val)) <= 0)
            return false;

        /* LD_LIBRARY_PATH comes after an RPATH, but before a RUNPATH. */
        const char *variable = getenv("LD_LIBRARY_PATH");
        if (entry.d_tag == DT_RUNPATH && variable) add_folders(&out->folders, variable, origin);
        if (entry.d_tag == DT_NEEDED)
            buffer_append(&out->names, text, strlen(text) + 1);
        else
            add_folders(&out->folders, text, origin);
    }
    return true;
}

bool dependencies_read(const char *path, dependencies *out, error *err) {
    *out = (dependencies){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return error_set(err, ERR_INTERNAL, "cannot read %s: %m", path);
    char *origin = path_folder(path);
    bool ok = read_entries(fd, origin, out);
    free(origin);
    close(fd);
    return ok || error_set(err, ERR_INTERNAL, "%s is damaged, or is not a shared library", path);
}

void dependencies_free(dependencies *d) {
    buffer_free(&d->names);
    buffer_free(&d->folders);
}
