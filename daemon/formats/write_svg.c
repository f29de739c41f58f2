/* .svg: a still flame graph, root at the top. It has no script, so it looks the same in an <img>;
 * each box's figures are in its <title>, which a browser shows on hover. */
#include <inttypes.h>
#include <string.h>

#include "formats.h"
#include "tracks.h"

enum {
    PAGE_WIDTH = 1200,
    MARGIN = 10,
    GRAPH_WIDTH = PAGE_WIDTH - 2 * MARGIN,
    GRAPH_TOP = 54,
    ROW_HEIGHT = 17,
    BASELINE = 12,
    PADDING = 3,
    FEWEST_COLUMNS = 3,
};

static const double COLUMN_WIDTH = 7.3; /* of a 12-pixel monospace font */
static const double THINNEST_BOX = 0.1;

enum {
    KIND_WAITING = WK_CATEGORY_COUNT,
    KIND_THREAD,
    KIND_COUNT
};

/* The canvas client's light palette. */
static const struct {
    const char *legend, *fill;
} KINDS[KIND_COUNT] = {
    [WK_CATEGORY_UNKNOWN] = {"unknown", "#bab6b1"},
    [WK_CATEGORY_OWN] = {"own code", "#fab15e"},
    [WK_CATEGORY_LIBRARY] = {"library", "#84adf7"},
    [WK_CATEGORY_STDLIB] = {"standard library", "#99dcdc"},
    [WK_CATEGORY_NATIVE] = {"native", "#ce8dbc"},
    [WK_CATEGORY_ACCELERATOR] = {"accelerator", "#f7ec98"},
    [KIND_WAITING] = {"waiting", "#f0f2f6"},
    [KIND_THREAD] = {"thread", "#d5d9e2"},
};

/* Box 0 is the root, and a parent comes before its children. */
typedef struct {
    uint32_t parent, depth;
    int kind;
    const char *name;
    const wk_frame *frame; /* WK_ROOT_FRAME's unless it is a function */
    int64_t start_ns, self_ns, total_ns;
} box;

static void add_track(GArray *boxes, const wk_profile *profile, const wk_track *track,
                      wk_clock clock) {
    g_autoptr(wk_flame_builder) builder = wk_flame_builder_new(profile, clock);
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(wk_span));
    wk_add_total_spans(profile, track, clock, builder, spans);
    wk_add_sample_spans(profile, track, clock, builder, spans);
    const GArray *tree = wk_flame_builder_nodes(builder);
    uint32_t first = boxes->len;
    for (guint i = 0; i < tree->len; i++) {
        const wk_flame_node *node = &g_array_index(tree, wk_flame_node, i);
        box added = {.kind = KIND_THREAD,
                     .name = track->label,
                     .frame = wk_frame_at(profile->table, node->frame),
                     .self_ns = node->self_ns};
        if (i) {
            added.parent = first + node->parent;
            added.kind =
                node->state == WK_STATE_RUNNING ? (int)added.frame->category : KIND_WAITING;
            added.name = wk_flame_node_name(profile, node);
        }
        g_array_append_val(boxes, added);
    }
}

static int compare_boxes(const void *left_pointer, const void *right_pointer) {
    const box *left = *(box *const *)left_pointer, *right = *(box *const *)right_pointer;
    if (left->parent != right->parent)
        return left->parent < right->parent ? -1 : 1;
    return strcmp(left->name, right->name);
}

/* Siblings go by name, so that two graphs of one program look alike. */
static void lay_out(GArray *boxes) {
    box *all = &g_array_index(boxes, box, 0);
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    for (guint i = boxes->len; i-- > 1;) {
        all[i].total_ns += all[i].self_ns;
        all[all[i].parent].total_ns += all[i].total_ns;
        g_ptr_array_add(order, &all[i]);
    }
    g_ptr_array_sort(order, compare_boxes);
    const box *previous = NULL;
    for (guint i = 0; i < order->len; i++) {
        box *placed = order->pdata[i];
        placed->depth = all[placed->parent].depth + 1;
        placed->start_ns = previous && previous->parent == placed->parent
                               ? previous->start_ns + previous->total_ns
                               : all[placed->parent].start_ns;
        previous = placed;
    }
}

/* Cuts the text to a number of columns. XML has no way to write U+FFFE and U+FFFF. */
static void write_text(const char *text, size_t columns, FILE *out) {
    g_autofree char *line = wk_on_one_line(text);
    g_autoptr(GString) shown = g_string_new("");
    size_t used = 0, before_ellipsis = 0;
    for (const char *next = line; *next && used <= columns; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        g_string_append_unichar(shown, (character | 1) == 0xffff ? 0xfffd : character);
        used += g_unichar_iswide(character) ? 2 : 1;
        if (used < columns)
            before_ellipsis = shown->len;
    }
    if (used > columns)
        g_string_append(g_string_truncate(shown, before_ellipsis), "…");
    g_autofree char *escaped = g_markup_escape_text(shown->str, -1);
    fputs(escaped, out);
}

static void write_weight(const wk_profile *profile, int64_t weight_ns, FILE *out) {
    if (profile->untimed)
        fprintf(out, "%" PRId64 " samples", wk_round_us(weight_ns));
    else
        fprintf(out, "%.3f ms", (double)weight_ns / WK_MILLISECOND);
}

static double pixels(int64_t weight_ns, const box *root) {
    return root->total_ns ? GRAPH_WIDTH * (double)weight_ns / (double)root->total_ns : 0;
}

static bool is_drawn(const box *candidate, const box *root) {
    return pixels(candidate->total_ns, root) >= THINNEST_BOX;
}

static void write_box(const wk_profile *profile, const box *drawn, const box *root, FILE *out) {
    const char *name = *drawn->name ? drawn->name : "(anonymous)";
    double x = MARGIN + pixels(drawn->start_ns, root), width = pixels(drawn->total_ns, root);
    uint32_t y = GRAPH_TOP + drawn->depth * ROW_HEIGHT;
    fputs("<g><title>", out);
    write_text(name, SIZE_MAX, out);
    if (*drawn->frame->file) {
        fputs(" (", out);
        write_text(drawn->frame->file, SIZE_MAX, out);
        fprintf(out, ":%" PRIu32 ")", drawn->frame->line);
    }
    fputs("&#10;", out);
    write_weight(profile, drawn->total_ns, out);
    fprintf(out, ", %.2f%%; self ", 100 * width / GRAPH_WIDTH);
    write_weight(profile, drawn->self_ns, out);
    /* The gap between boxes is left out of those that it would hide. */
    fprintf(out,
            "</title><rect x=\"%.2f\" y=\"%" PRIu32 "\" width=\"%.2f\" height=\"%d\" fill=\"%s\"/>",
            x, y, width > 2 ? width - 0.5 : width, ROW_HEIGHT - 1, KINDS[drawn->kind].fill);
    double columns = (width - 2 * PADDING) / COLUMN_WIDTH;
    if (columns >= FEWEST_COLUMNS) {
        fprintf(out, "<text x=\"%.2f\" y=\"%" PRIu32 "\">", x + PADDING, y + BASELINE);
        write_text(name, (size_t)columns, out);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

static void write_heading(const wk_profile *profile, wk_clock clock, const box *root, FILE *out) {
    fprintf(out, "<text x=\"%d\" y=\"20\" font-weight=\"bold\">", MARGIN);
    const char *program = wk_program_name(profile);
    write_text(*program ? program : "Profile", 80, out);
    if (profile->processes->len > 1)
        fprintf(out, " and %u more", profile->processes->len - 1);
    fputs(": ", out);
    write_weight(profile, root->total_ns, out);
    if (!profile->untimed)
        fputs(clock == WK_CLOCK_CPU ? " of CPU time" : " of wall-clock time", out);
    fputs(profile->cut_off ? ", cut off</text>\n" : "</text>\n", out);
}

static void write_legend(const bool *is_shown, FILE *out) {
    double x = MARGIN;
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        if (!is_shown[kind])
            continue;
        fprintf(out,
                "<rect x=\"%.0f\" y=\"32\" width=\"12\" height=\"12\" fill=\"%s\"/>"
                "<text x=\"%.0f\" y=\"42\">%s</text>\n",
                x, KINDS[kind].fill, x + 16, KINDS[kind].legend);
        x += 32 + COLUMN_WIDTH * (double)strlen(KINDS[kind].legend);
    }
}

static void write_svg(const wk_profile *profile, const wk_write_options *options, FILE *out) {
    g_autoptr(GPtrArray) tracks = wk_tracks(profile, false);
    g_autoptr(GArray) boxes = g_array_new(false, false, sizeof(box));
    box all = {
        .kind = KIND_THREAD, .name = "all", .frame = wk_frame_at(profile->table, WK_ROOT_FRAME)};
    g_array_append_val(boxes, all);
    for (guint i = 0; i < tracks->len; i++)
        add_track(boxes, profile, tracks->pdata[i], options->clock);
    lay_out(boxes);

    const box *root = &g_array_index(boxes, box, 0), *end = root + boxes->len;
    uint32_t rows = 0;
    bool is_shown[KIND_COUNT] = {0};
    for (const box *each = root; each < end; each++) {
        if (!is_drawn(each, root))
            continue;
        rows = MAX(rows, each->depth + 1);
        is_shown[each->kind] = true;
    }
    uint32_t height = GRAPH_TOP + rows * ROW_HEIGHT + MARGIN;
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%" PRIu32
            "\" viewBox=\"0 0 %d %" PRIu32 "\" font-family=\"monospace\" font-size=\"12\" "
            "fill=\"#181b21\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            PAGE_WIDTH, height, PAGE_WIDTH, height);
    write_heading(profile, options->clock, root, out);
    write_legend(is_shown, out);
    for (const box *each = root; each < end; each++)
        if (is_drawn(each, root))
            write_box(profile, each, root, out);
    fputs("</svg>\n", out);
}

const wk_format wk_svg_format = {
    .name = "svg",
    .extension = ".svg",
    .description = "a flame graph as a picture, with no script",
    .write = write_svg,
};
