/* An agent's image in a target. It is one anonymous region, which the dynamic linker never sees:
 *
 *     | label, stub | code and constants || data | control | stack for entering |
 *       read and execute                    read and write
 */
#pragma once

#include "host.h"
#include "wick/agent_loader.h"

/* One build of Wick reads this in another's image, so fields are only ever added. */
typedef struct {
    char magic[16];
    uint64_t start; /* its own address, which tells it from a stray copy */
    uint64_t control;
    uint8_t digest[32];
    uint64_t entry, stack_top;
} wk_agent_label;

/* An image being linked, in Wick's memory. */
typedef struct {
    uint8_t *bytes; /* the region up to the end of the data */
    size_t data_offset, filled_size, control_offset, size;
    GArray *slots; /* offsets of the words that hold an address within the region */
    wk_agent_label label;
} wk_agent_image;

void wk_agent_image_clear(wk_agent_image *image);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(wk_agent_image, wk_agent_image_clear)

/* Lays the image out and finds its imports. */
bool wk_agent_image_link(wk_agent_image *image, const wk_host *host,
                         const wk_agent_request *request, GError **error);

/* Fills a region that is mapped at `start`. The label goes last, so a labelled image is whole. */
bool wk_agent_image_write(const wk_agent_image *image, const wk_host *host, uint64_t start,
                          wk_agent_label *label, GError **error);

/* A GArray of the wk_agent_label of each image in the process, from whatever build. */
GArray *wk_agent_labels(const wk_host *host, GError **error);

bool wk_agent_label_matches(const wk_agent_label *label, const wk_agent_request *request);
