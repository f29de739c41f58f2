/* Two frames are one function if they have the same name in corresponding files. Lines do not
 * count.
 *
 * Files correspond by the longest tail of path components that both profiles have. When that leaves
 * a choice, the candidates become one file: a function that is summed with its namesake is a
 * smaller error than one that looks new. The empty tail thus pools the files that found no partner,
 * and a renamed file keeps its functions.
 */
#include <string.h>

#include "diff_steps.h"
#include "internal.h"

enum {
    LONGEST_TAIL = 64 /* components */
};

typedef struct {
    const char *path;
    int side;
    uint32_t group; /* shared by corresponding files, from 1; 0 until it has one */
} source_file;

typedef struct {
    bool has_side[WK_SIDES];
    uint32_t group;
} candidates;

typedef struct {
    const char *name;
    uint32_t group;
} function_key;

/* NULL if the path has fewer components. A depth above LONGEST_TAIL stands for the whole path. */
static char *tail_of(const char *path, int depth) {
    if (depth > LONGEST_TAIL)
        return g_strdup(path);
    const char *start = path + strlen(path);
    for (int found = 0; found < depth; found++) {
        if (start == path)
            return NULL;
        for (start--; start > path && start[-1] != '/' && start[-1] != '\\';)
            start--;
    }
    return g_strdelimit(g_strdup(start), "\\", '/');
}

/* Takes the files that get a group out of `unmatched`. */
static void group_by_tail(GPtrArray *unmatched, int depth, uint32_t *group_count) {
    g_autoptr(GHashTable) by_tail = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree candidates **of_file = g_new0(candidates *, unmatched->len);
    for (guint i = 0; i < unmatched->len; i++) {
        const source_file *file = unmatched->pdata[i];
        g_autofree char *tail = tail_of(file->path, depth);
        if (!tail)
            continue;
        of_file[i] = g_hash_table_lookup(by_tail, tail);
        if (!of_file[i]) {
            of_file[i] = g_new0(candidates, 1);
            g_hash_table_insert(by_tail, g_steal_pointer(&tail), of_file[i]);
        }
        of_file[i]->has_side[file->side] = true;
    }
    for (guint i = unmatched->len; i-- > 0;) {
        if (!of_file[i] || !of_file[i]->has_side[WK_OLD] || !of_file[i]->has_side[WK_NEW])
            continue;
        if (!of_file[i]->group)
            of_file[i]->group = ++*group_count;
        ((source_file *)g_ptr_array_steal_index_fast(unmatched, i))->group = of_file[i]->group;
    }
}

/* `files` goes by file id, and has room for one for each frame. */
static void group_files(const wk_profile *const profiles[WK_SIDES], source_file *files[WK_SIDES]) {
    g_autoptr(GPtrArray) unmatched = g_ptr_array_new();
    for (int side = 0; side < WK_SIDES; side++) {
        for (uint32_t id = 0; id < profiles[side]->frame_count; id++) {
            const wk_frame *frame = wk_frame_at(profiles[side]->table, id);
            source_file *file = &files[side][frame->file_id];
            if (!frame->file_id || file->path)
                continue;
            *file = (source_file){frame->file, side, 0};
            g_ptr_array_add(unmatched, file);
        }
    }
    uint32_t group_count = 0;
    for (int depth = LONGEST_TAIL + 1; depth >= 0; depth--)
        group_by_tail(unmatched, depth, &group_count);
    for (guint i = 0; i < unmatched->len; i++)
        ((source_file *)unmatched->pdata[i])->group = ++group_count;
}

static guint hash_function(const void *data) {
    const function_key *key = data;
    return wk_hash_words(g_str_hash(key->name), key->group, 0);
}

static gboolean functions_match(const void *left_key, const void *right_key) {
    const function_key *left = left_key, *right = right_key;
    return left->group == right->group && g_str_equal(left->name, right->name);
}

uint32_t wk_match_functions(const wk_profile *const profiles[WK_SIDES],
                            uint32_t *function_of_frame[WK_SIDES]) {
    g_autofree source_file *old_files = g_new0(source_file, profiles[WK_OLD]->frame_count + 1);
    g_autofree source_file *new_files = g_new0(source_file, profiles[WK_NEW]->frame_count + 1);
    source_file *files[WK_SIDES] = {old_files, new_files};
    group_files(profiles, files);

    g_autoptr(GHashTable) known =
        g_hash_table_new_full(hash_function, functions_match, g_free, NULL);
    for (int side = 0; side < WK_SIDES; side++) {
        function_of_frame[side] = g_new0(uint32_t, profiles[side]->frame_count);
        for (uint32_t id = 1; id < profiles[side]->frame_count; id++) {
            const wk_frame *frame = wk_frame_at(profiles[side]->table, id);
            function_key key = {frame->name, files[side][frame->file_id].group};
            guint function = GPOINTER_TO_UINT(g_hash_table_lookup(known, &key));
            if (!function) {
                function = g_hash_table_size(known) + 1;
                g_hash_table_insert(known, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(function));
            }
            function_of_frame[side][id] = function;
        }
    }
    return g_hash_table_size(known) + 1;
}
