#include <jansson.h>

#include "check.h"
#include "wick/code_store.h"

static const wk_frame FRAME = {"work", "/job.c", "c", .line = 2};

/* Through a recording, as every saved view goes. It frees the view. */
static json_t *round_trip(wk_code *code) {
    g_autoptr(wk_recording) recording = wk_recording_new(0, WK_WINDOW_ALL);
    CU_ASSERT_TRUE(wk_code_store(code, recording, NULL));
    wk_code_free(code);
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
    g_autoptr(GArray) stored = wk_list_stored_code(profile);
    CHECK_INT(stored->len, 1);
    g_autofree char *text = wk_load_stored_code(profile, (wk_stored_code *)stored->data, NULL);
    return json_loads(text, 0, NULL);
}

/* `path` is keys and indexes between slashes. The result is JSON with apostrophes for quotes. */
static char *member(json_t *json, const char *path) {
    g_auto(GStrv) steps = g_strsplit(path, "/", 0);
    for (char **step = steps; *step; step++)
        json = json_is_array(json) ? json_array_get(json, g_ascii_strtoull(*step, NULL, 10))
                                   : json_object_get(json, *step);
    char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);
    return text ? g_strdelimit(text, "\"", '\'') : NULL;
}

#define CHECK_MEMBER(json, path, expected)                                                         \
    do {                                                                                           \
        g_autofree char *found = member(json, path);                                               \
        CHECK_STRING(found, expected);                                                             \
    } while (0)

static char *read_text(const char *file, void *text, GError **error) {
    if (!text)
        wk_fail(error, WK_ERROR_NOT_FOUND, "cannot open %s", file);
    return g_strdup(text);
}

/* An entry, a loop of two instructions, and a return, each on a line of its own. */
static wk_code *new_loop(void) {
    wk_code *code = wk_code_new(&FRAME, "toy", WK_ADDRESSES_DECIMAL);
    static const char *const texts[] = {"clear", "add", "again 2", "return"};
    for (uint32_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        uint32_t place = wk_code_add_place(code, &(wk_code_place){WK_OWN_SOURCE, .line = 2 + i});
        wk_code_add_instruction(code, &(wk_code_instruction){2 * (uint64_t)i, 2, texts[i],
                                                             .place = place, .stops = i == 3});
        if (i == 2)
            wk_code_add_jump(code, 2);
    }
    return code;
}

static void blocks_start_at_targets_and_after_jumps(void) {
    wk_code *code = new_loop();
    wk_code_add_jump(code, 99);
    wk_code_add_control_flow(code);
    json_auto_t *view = round_trip(code);
    CHECK_MEMBER(view, "phases/0/nodes", "3");
    CHECK_MEMBER(view, "phases/0/graph/nodes/1/instructions", "[1,3]");
    CHECK_MEMBER(view, "phases/0/graph/edges",
                 "[{'from':0,'to':1,'kind':'next'},{'from':1,'to':2,'kind':'next'},"
                 "{'from':1,'to':1,'kind':'jump'}]");
    CHECK_MEMBER(view, "instructions/2/targets", "[1]");
}

static void heat_reaches_instruction_block_and_line(void) {
    wk_code *code = new_loop();
    wk_code_add_control_flow(code);
    wk_code_heat_address(code, 3, &(wk_code_heat){.self = {1, 10, 100}});
    wk_code_heat_address(code, 4, &(wk_code_heat){{2, 20, 200}, {4, 40, 400}});
    wk_code_heat_address(code, 50, &(wk_code_heat){.self = {8, 80, 800}});
    json_auto_t *view = round_trip(code);
    CHECK_MEMBER(view, "instructions/1/heat", "{'samples':1,'cpuNs':10,'wallNs':100}");
    CHECK_MEMBER(view, "instructions/3/heat", NULL);
    CHECK_MEMBER(view, "phases/0/graph/nodes/1/heat/samples", "3");
    CHECK_MEMBER(view, "lines/1/line", "4");
    CHECK_MEMBER(view, "lines/1/calleeHeat/samples", "4");
    CHECK_MEMBER(view, "heat/samples", "11");
}

static void a_source_has_only_the_functions_lines(void) {
    wk_code *code = new_loop();
    wk_code_read_sources(code, read_text, "before\na\nb\nc\nd\nafter\n");
    json_auto_t *view = round_trip(code);
    CHECK_MEMBER(view, "sources/0/text", "'a\\nb\\nc\\nd'");
    CHECK_MEMBER(view, "sources/0/firstLine", "2");
}

static void a_missing_or_short_file_is_a_notice(void) {
    wk_code *missing = new_loop(), *changed = new_loop();
    wk_code_read_sources(missing, read_text, NULL);
    wk_code_read_sources(changed, read_text, "one line");
    json_auto_t *first = round_trip(missing), *second = round_trip(changed);
    CHECK_MEMBER(first, "notices", "['cannot open /job.c']");
    CHECK_MEMBER(second, "sources/0/text", NULL);
    CHECK_MEMBER(second, "notices",
                 "['/job.c has no line 5, so it is not the text that was compiled']");
}

static void places_in_an_excerpt_count_utf16_units(void) {
    wk_code *code = wk_code_new(&FRAME, "toy", WK_ADDRESSES_HEX);
    wk_code_add_excerpt(code, WK_OWN_SOURCE, "work", "/job.c", "(\U0001F600, name)", 7);
    wk_code_add_place(code, &(wk_code_place){WK_OWN_SOURCE, 1, .column = 8});
    wk_code_read_sources(code, read_text, "\U0001F600\nwork(\U0001F600, name)");
    json_auto_t *view = round_trip(code);
    CHECK_MEMBER(view, "places/0", "{'source':0,'line':2,'start':9,'end':13}");
}

static void origins_make_no_cycle(void) {
    wk_code *code = wk_code_new(&FRAME, "toy", WK_ADDRESSES_HEX);
    uint32_t first = wk_code_add_key(code), second = wk_code_add_key(code);
    wk_code_set_origin(code, second, first);
    wk_code_set_origin(code, first, second);
    wk_code_set_origin(code, first, first);
    json_auto_t *view = round_trip(code);
    CHECK_MEMBER(view, "origins", "[-1,0]");
}

static void a_view_larger_than_an_attachment_stays_whole(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) text = g_string_new(NULL);
    while (text->len < 2 * (size_t)WK_MAX_ATTACHMENT_BYTES)
        g_string_append_printf(text, "%08x", g_rand_int(random));
    wk_code *code = wk_code_new(&FRAME, "toy", WK_ADDRESSES_HEX);
    wk_code_add_phase(code, "noise", WK_PHASE_TEXT, text->str);
    json_auto_t *view = round_trip(code);
    json_t *phase = json_array_get(json_object_get(view, "phases"), 0);
    CU_ASSERT_EQUAL(g_strcmp0(json_string_value(json_object_get(phase, "text")), text->str), 0);
}

static void a_view_that_lacks_its_parts_is_refused(void) {
    g_autoptr(wk_recording) recording = wk_recording_new(0, WK_WINDOW_ALL);
    wk_recording_add_attachment(
        recording,
        &(wk_attachment_row){WK_ATTACHMENT_CODE, "id",
                             "{\"function\":\"f\",\"file\":\"\",\"line\":1,\"parts\":1}"});
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
    g_autoptr(GArray) stored = wk_list_stored_code(profile);
    g_autoptr(GError) error = NULL;
    g_autofree char *text = wk_load_stored_code(profile, (wk_stored_code *)stored->data, &error);
    CU_ASSERT_TRUE(!text && strstr(error->message, "damaged"));
}

static void patterns_take_a_name_or_its_last_part(void) {
    static const struct {
        const char *pattern, *name;
        bool matches;
    } cases[] = {{"add", "Cart.add", true},
                 {"add", "shop::add(int)", true},
                 {"Cart.*", "shop.Cart.add", true},
                 {"operator[]", "Cart::operator[](int) const", true},
                 {"(anonymous)", "(anonymous)", true},
                 {"add", "main.(*Cart).add", true},
                 {"add", "padd", false},
                 {"add", "add.helper", false},
                 {"Cart", "shop::add(shop::Cart)", false}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        CHECK_INT(wk_code_name_matches(cases[i].pattern, cases[i].name), cases[i].matches);
}

CHECK_MAIN(TEST(blocks_start_at_targets_and_after_jumps),
           TEST(heat_reaches_instruction_block_and_line),
           TEST(a_source_has_only_the_functions_lines), TEST(a_missing_or_short_file_is_a_notice),
           TEST(places_in_an_excerpt_count_utf16_units), TEST(origins_make_no_cycle),
           TEST(a_view_larger_than_an_attachment_stays_whole),
           TEST(a_view_that_lacks_its_parts_is_refused),
           TEST(patterns_take_a_name_or_its_last_part))
