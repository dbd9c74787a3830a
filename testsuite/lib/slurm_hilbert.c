// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for slurmctld around Slurm's own Hilbert ranking.
// Reads lines of "NID X Y Z", and prints "RANK NID".
#include "plugins/slurm/config.h"
// The above comes first.
#include <src/common/node_conf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { most_nodes = 32768 };

void nodes_to_hilbert_curve(void);

static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
static node_record_t nodes[most_nodes];
static char names[most_nodes][4];
int node_record_count;

node_record_t* next_node(int* index) {
    return *index < node_record_count ? &nodes[*index] : NULL;
}

int select_char2coord(char digit) {
    return (int)(strchr(digits, digit) - digits);
}

void* slurm_xcalloc(size_t count, size_t size, bool clear, bool try, const char* file, int line,
                    const char* function) {
    (void)clear, (void)try, (void)file, (void)line, (void)function;
    return calloc(count, size);
}

void fatal(const char* format, ...) {
    fprintf(stderr, "%s\n", format);
    exit(1);
}

int main(void) {
    unsigned nid = 0;
    unsigned at[3];
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the test writes these.
    while (node_record_count < most_nodes && scanf("%u %u %u %u", &nid, at, at + 1, at + 2) == 4) {
        char* const name = names[node_record_count];
        for (int axis = 0; axis < 3; ++axis) {
            name[axis] = digits[at[axis] % 36];
        }
        nodes[node_record_count++] = (node_record_t){.name = name, .index = nid};
    }
    nodes_to_hilbert_curve();
    for (int index = 0; index < node_record_count; ++index) {
        printf("%u %u\n", nodes[index].node_rank, nodes[index].index);
    }
    return 0;
}
