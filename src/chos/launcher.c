// SPDX-License-Identifier: GPL-2.0-or-later
// Interprets the scripts that stand for the host's programs inside an environment. The second line
// of one names the program. Unlike a shell, this leaves the variables as they are, and being static
// it needs nothing from the image.
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "chos/paths.h"

enum { cannot_run = 126 };

static _Noreturn void fail(const char* path) {
    perror(path);
    exit(cannot_run);
}

static void read_two_lines(const char* path, char* lines[2]) {
    FILE* const file = fopen(path, "re");
    if (file == NULL) {
        fail(path);
    }
    for (int at = 0; at < 2; ++at) {
        size_t size = 0;
        if (getline(&lines[at], &size, file) < 2) {
            fprintf(stderr, "chos-launcher: %s is not a file for this program\n", path);
            exit(cannot_run);
        }
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): they last until the exec.
        lines[at][strcspn(lines[at], "\n")] = '\0';
    }
    fclose(file);
}

/// False for a script, a static program and anything else that needs no loader.
static bool is_dynamic_program(const char* path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
        return false;
    }
    for (size_t at = 0; at < header.e_phnum; ++at) {
        const off_t offset = (off_t)(header.e_phoff + at * sizeof segment);
        if (pread(file, &segment, sizeof segment, offset) == sizeof segment &&
            segment.p_type == PT_INTERP) {
            return true;
        }
    }
    return false;
}

int main(int argc, char** argv) {
    if (argc < 2) {
        fputs("chos-launcher: this program serves the scripts in " CHOS_OWN_FOLDER "/bin\n",
              stderr);
        return 2;
    }
    char* script[2] = {NULL, NULL};
    read_two_lines(argv[1], script);
    char* const own_name = argv[1];
    argv[1] = script[1];
    char** words = argv + 1;
    if (is_dynamic_program(script[1])) {
        char* loader[2] = {NULL, NULL};
        read_two_lines(CHOS_LOADER_FILE, loader);
        // An option carries the library path, as a variable would pass on to the image's programs.
        // salloc looks for srun in the folder of its own name.
        char* const before[] = {loader[0], "--inhibit-cache", "--library-path",
                                loader[1], "--argv0",         own_name};
        const size_t rest = (size_t)argc * sizeof *words;
        words = malloc(sizeof before + rest);
        if (words == NULL) {
            fail(script[1]);
        }
        memcpy(mempcpy(words, before, sizeof before), argv + 1, rest);
    }
    execv(words[0], words);
    fail(words[0]);
}
