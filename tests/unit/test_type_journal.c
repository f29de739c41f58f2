/* The journal of the Python agent, read into a recording and carried on from there. */
#include <string.h>

#include "../../daemon/runtimes/python/types/journal_reader.h"
#include "check.h"

typedef struct {
    py_journal *journal;
    uint32_t last_id;
    py_journal_reader *reader;
    wk_recording *recording;
    uint32_t function, row;
} scene;

static uint32_t add(scene *self, py_record_kind kind, const void *body, size_t size) {
    uint32_t *record = &self->journal->words[self->journal->used_words];
    uint32_t words = (uint32_t)(size + 3) / 4;
    record[0] = PY_RECORD_HEAD(kind, words);
    memcpy(record + 1, body, size);
    self->journal->used_words += 1 + words;
    return ++self->last_id;
}

static uint32_t add_row(scene *self, int32_t slot, uint32_t type, uint64_t count) {
    py_row_record row = {self->function, slot, type};
    uint32_t id = add(self, PY_RECORD_ROW, &row, sizeof row);
    self->journal->counts[id] = count;
    return id;
}

/* def f(a, *rest, key), with five calls that gave `key` a dict. */
static scene open_scene(size_t window) {
    scene self = {.journal = g_new0(py_journal, 1), .recording = wk_recording_new(0, window)};
    self.reader = py_journal_reader_new(self.journal, 42, 13);
    struct {
        py_function_record record;
        char strings[32];
    } function = {{PY_CODE_VARIADIC, 7, 0, 0, 1, 0, 1}, "f\0/srv/app.py\0app\0a\0key\0rest"};
    self.function = add(&self, PY_RECORD_FUNCTION, &function, sizeof function);
    uint32_t str = add(&self, PY_RECORD_CLASS, "str", 4);
    uint32_t none = add(&self, PY_RECORD_CLASS, "None", 5);
    uint32_t dict[] = {PY_GENERIC_DICT, 1, str, str, none};
    self.row = add_row(&self, 1, add(&self, PY_RECORD_GENERIC, dict, sizeof dict), 5);
    return self;
}

static void close_scene(scene *self) {
    py_journal_reader_free(self->reader);
    wk_recording_free(self->recording);
    g_free(self->journal);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scene, close_scene)

static wk_profile *read_all(scene *self) {
    py_journal_read(self->reader, self->recording, false);
    return wk_recording_snapshot(self->recording);
}

static void check_only_row(const wk_profile *profile, int64_t count, bool sampled) {
    CHECK_INT(profile->types->len, 1);
    if (!profile->types->len)
        return;
    const wk_type_row *row = &g_array_index(profile->types, wk_type_row, 0);
    const wk_function *function = wk_function_at(profile->table, row->function);
    CHECK_STRING(wk_frame_at(profile->table, function->frame)->name, "f");
    CHECK_INT(row->slot, 2);
    CHECK_STRING(function->parameters[2].name, "key");
    CHECK_STRING(row->type, "dict[str, None | str]");
    CHECK_INT(row->count, count);
    CHECK_INT(row->sampled, sampled);
}

static void counts_are_summed_whatever_the_window(void) {
    const size_t windows[] = {WK_WINDOW_ALL, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(windows); i++) {
        g_auto(scene) self = open_scene(windows[i]);
        wk_batch_unref(read_all(&self));
        g_autoptr(wk_capture) capture = wk_capture_new(self.recording);
        for (int round = 0; round < 100; round++) {
            self.journal->counts[self.row]++;
            wk_batch_unref(read_all(&self));
        }
        g_autoptr(wk_profile) whole = read_all(&self);
        check_only_row(whole, 105, false);
        g_autoptr(wk_profile) part = wk_capture_snapshot(capture);
        check_only_row(part, 100, false);
    }
}

static void a_feed_translates_and_merges(void) {
    g_auto(scene) self = open_scene(WK_WINDOW_ALL);
    g_autoptr(wk_profile) profile = read_all(&self);
    g_autoptr(wk_recording) merged = wk_recording_new(0, WK_WINDOW_ALL);
    wk_stack_table *table = wk_recording_table(merged);
    wk_intern_function(table,
                       &(wk_function){.frame = wk_intern_frame(table, &(wk_frame){.name = "g"})});
    for (int i = 0; i < 2; i++) {
        g_autoptr(wk_feed) feed = wk_feed_new(merged);
        wk_feed_append(feed, profile);
    }
    g_autoptr(wk_profile) sum = wk_recording_snapshot(merged);
    check_only_row(sum, 10, false);
}

static void missed_calls_make_earlier_counts_sampled(void) {
    g_auto(scene) self = open_scene(WK_WINDOW_ALL);
    wk_batch_unref(read_all(&self));
    self.journal->missed = PY_MISSED_DISPLACED;
    wk_batch_unref(read_all(&self));
    g_autoptr(wk_profile) profile = read_all(&self);
    check_only_row(profile, 5, true);
    CHECK_INT(profile->notices->len, 1);
}

static void spoil(scene *self, int way) {
    const uint32_t own_member[] = {PY_GENERIC_LIST, 0, self->last_id + 1};
    const uint32_t too_many_keys[] = {PY_GENERIC_DICT, 2, 2};
    const py_function_record no_strings = {.positional_count = UINT32_MAX, .keyword_only_count = 1};
    switch (way) {
    case 0:
        add(self, PY_RECORD_GENERIC, own_member, sizeof own_member);
        break;
    case 1:
        add(self, PY_RECORD_GENERIC, too_many_keys, sizeof too_many_keys);
        break;
    case 2:
        add(self, PY_RECORD_FUNCTION, &no_strings, sizeof no_strings);
        break;
    case 3:
        add(self, PY_RECORD_CLASS, "a]\nb", 5);
        break;
    case 4:
        add_row(self, 3, 2, 1);
        break;
    case 5:
        add_row(self, 0, self->function, 1);
        break;
    default:
        self->journal->used_words = UINT32_MAX;
    }
}

static void a_spoilt_journal_is_told_of_and_keeps_what_was_read(void) {
    for (int way = 0; way < 7; way++) {
        g_auto(scene) self = open_scene(WK_WINDOW_ALL);
        wk_batch_unref(read_all(&self));
        spoil(&self, way);
        g_autoptr(wk_profile) profile = read_all(&self);
        check_only_row(profile, 5, true);
        CHECK_INT(profile->notices->len, 1);
    }
}

static void random_damage_gives_only_sound_rows(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 300; round++) {
        g_auto(scene) self = open_scene(WK_WINDOW_ALL);
        uint8_t *bytes = (uint8_t *)self.journal->words;
        bytes[g_rand_int_range(random, 0, 4 * (int)self.journal->used_words)] ^=
            1 << g_rand_int_range(random, 0, 8);
        g_autoptr(wk_profile) profile = read_all(&self);
        for (guint i = 0; i < profile->types->len; i++) {
            const wk_type_row *row = &g_array_index(profile->types, wk_type_row, i);
            CU_ASSERT(row->slot <
                      (int32_t)wk_function_at(profile->table, row->function)->parameter_count);
            CU_ASSERT(row->slot >= WK_SLOT_CALL && g_utf8_validate(row->type, -1, NULL));
        }
    }
}

CHECK_MAIN(TEST(counts_are_summed_whatever_the_window), TEST(a_feed_translates_and_merges),
           TEST(missed_calls_make_earlier_counts_sampled),
           TEST(a_spoilt_journal_is_told_of_and_keeps_what_was_read),
           TEST(random_damage_gives_only_sound_rows))
