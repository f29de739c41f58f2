#include <sys/mman.h>

#include "scene.h"
#include "wick/cleanup.h"
#include "wick/format.h"
#include "wick/trace_events.h"

static const char TEMPLATE[] = "<!doctype html><script>find('<script id=\"wick-recording\">')"
                               "</script>" WK_HTML_PLACEHOLDER "<p>end";

static void keep(const char *bytes, size_t length, void *text) {
    g_string_append_len(text, bytes, (gssize)length);
}

static GString *write_as(const char *format, const wk_profile *profile, wk_clock clock) {
    g_autoptr(wk_json_buffer) buffer = wk_json_buffer_new();
    GString *text = g_string_new("");
    wk_format_named(format, NULL)
        ->write(profile, &(wk_write_options){clock, TEMPLATE}, buffer->json.out);
    wk_json_buffer_hand_over(buffer, keep, text);
    return text;
}

/* The path is good while `file` stays open. */
static char *file_with(const char *bytes, size_t length, int *file) {
    *file = memfd_create("profile", 0);
    CHECK_INT(write(*file, bytes, length), length);
    return g_strdup_printf("/proc/self/fd/%d", *file);
}

static wk_profile *read_bytes(const char *bytes, size_t length, GError **error) {
    wk_autoclose int file = -1;
    g_autofree char *path = file_with(bytes, length, &file);
    return wk_profile_read(path, error);
}

static void wick_and_html_read_back_whole_and_keep_a_cut(void) {
    for (int i = 0; i < 4; i++) {
        g_autoptr(wk_profile) profile = full_scene(SCENE_ORIGIN_US);
        profile->cut_off = i >= 2;
        g_autoptr(GString) file = write_as(i % 2 ? "html" : "wick", profile, WK_CLOCK_WALL);
        g_autoptr(wk_profile) back = read_bytes(file->str, file->len, NULL);
        g_assert(back);
        CHECK_SAME_PROFILE(back, profile);
    }
}

static void a_growing_file_holds_every_batch_so_far(void) {
    g_autoptr(wk_profile) profile = full_scene(SCENE_ORIGIN_US);
    wk_autoclose int file = -1;
    g_autofree char *path = file_with("", 0, &file);
    g_autoptr(FILE) out = fopen(path, "w");
    wk_wick_writer *writer = wk_wick_writer_new(SCENE_ORIGIN_US, out);
    g_autoptr(wk_profile) empty = wk_profile_read(path, NULL);
    CU_ASSERT(empty && empty->cut_off && !empty->threads->len);
    wk_wick_writer_append(writer, profile);
    g_autoptr(wk_profile) growing = wk_profile_read(path, NULL);
    wk_wick_writer_finish(writer);
    profile->cut_off = true;
    CHECK_SAME_PROFILE(growing, profile);
}

static void a_file_cut_anywhere_gives_what_it_holds(void) {
    g_autoptr(wk_profile) profile = full_scene(SCENE_ORIGIN_US);
    g_autoptr(GString) file = write_as("wick", profile, WK_CLOCK_CPU);
    bool opened = false;
    for (size_t length = 0; length < file->len; length++) {
        g_autoptr(wk_profile) back = read_bytes(file->str, length, NULL);
        CU_ASSERT(back || (!opened && length < 100));
        opened = back != NULL;
        CU_ASSERT(!back || back->cut_off || sample_count(back) == sample_count(profile));
    }
}

static void a_damaged_byte_never_gives_another_profile(void) {
    g_autoptr(wk_profile) profile = full_scene(SCENE_ORIGIN_US);
    g_autoptr(GString) file = write_as("wick", profile, WK_CLOCK_CPU);
    for (size_t i = 0; i < file->len; i++) {
        file->str[i] ^= 0x10;
        g_autoptr(wk_profile) back = read_bytes(file->str, file->len, NULL);
        file->str[i] ^= 0x10;
        if (back)
            CHECK_SAME_PROFILE(back, profile);
    }
}

static void a_file_that_wick_wrote_is_never_too_compressed_to_read(void) {
    g_autoptr(wk_recording) recording = new_recording(0, WK_WINDOW_ALL);
    g_autofree char *text = g_strnfill(500000, 'x');
    for (int i = 0; i < 140; i++)
        wk_recording_add_notice(recording, text);
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
    g_autoptr(GString) file = write_as("wick", profile, WK_CLOCK_CPU);
    g_autoptr(wk_profile) back = read_bytes(file->str, file->len, NULL);
    CU_ASSERT(back && back->notices->len == 140);
    CU_ASSERT(file->len < 1 << 20);
}

static void merged_files_keep_their_processes_and_line_up(void) {
    g_autoptr(wk_profile) late = full_scene(SCENE_ORIGIN_US + 5000);
    g_autoptr(wk_profile) early = full_scene(SCENE_ORIGIN_US);
    g_autoptr(GString) first = write_as("wick", late, WK_CLOCK_CPU);
    g_autoptr(GString) second = write_as("html", early, WK_CLOCK_CPU);
    wk_autoclose int first_file = -1;
    wk_autoclose int second_file = -1;
    g_autofree char *first_path = file_with(first->str, first->len, &first_file);
    g_autofree char *second_path = file_with(second->str, second->len, &second_file);
    const char *paths[] = {first_path, second_path};
    g_autoptr(wk_profile) merged = wk_profile_read_all(paths, 2, NULL);
    g_assert(merged);
    CHECK_INT(merged->origin_unix_us, SCENE_ORIGIN_US);
    CHECK_INT(((const wk_chunk *)merged->chunks->pdata[0])->samples[0].start_ns, 6 * MS);
    g_autoptr(GString) folded = write_as("folded", merged, WK_CLOCK_CPU);
    CHECK_STRING(folded->str, "main (pid 100 #2);run (/app/job.py:1) 1000\n"
                              "main (pid 100 #2);run (/app/job.py:1);work (/app/job.py:1) 7000\n"
                              "main (pid 100);run (/app/job.py:1) 1000\n"
                              "main (pid 100);run (/app/job.py:1);work (/app/job.py:1) 7000\n");
}

static void folded_merges_equal_lines_and_no_name_breaks_it(void) {
    g_autoptr(wk_recording) recording = new_recording(0, WK_WINDOW_ALL);
    uint32_t twin = add_thread(recording, "main", WK_THREAD_OS);
    uint32_t odd = add_thread(recording, "a;b\r\nc\x1b\u2028d", WK_THREAD_OS);
    add_span(recording, 0, call(recording, 0, "x;y", 1), WK_STATE_RUNNING, 0, MS);
    add_span(recording, twin, call(recording, 0, "x,y", 2), WK_STATE_RUNNING, 0, 2 * MS);
    add_span(recording, odd, call(recording, 0, "two\nlines", 1), WK_STATE_GIL, 0, 5 * MS);
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
    g_autoptr(GString) folded = write_as("folded", profile, WK_CLOCK_WALL);
    CHECK_STRING(folded->str, "a,b  c  d;two lines (/app/job.py:1);(waiting: gil) 5000\n"
                              "main;x,y (/app/job.py:1) 3000\n");
}

static void check_array(const char *json, size_t length, void *count) {
    CU_ASSERT(length <= 1 << 20 && json[0] == '[' && json[1] == '{' && json[length - 1] == ']');
    ++*(int *)count;
}

static void trace_events_come_in_bounded_arrays(void) {
    g_autoptr(wk_recording) recording = new_recording(0, WK_WINDOW_ALL);
    for (uint32_t i = 0; i < 100000; i++)
        add_span(recording, 0, call(recording, i % 30000, "f", 1), WK_STATE_IO, i * MS, MS / 2);
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
    int count = 0;
    wk_trace_events(profile, check_array, &count);
    CU_ASSERT(count > 5);
}

static void formats_go_by_name_and_extension(void) {
    CHECK_STRING(wk_format_for_path("a.b/Job.TRACE.json", NULL)->name, "trace");
    CHECK_STRING(wk_format_named("trace.json", NULL)->name, "trace");
    g_autoptr(GError) error = NULL;
    CU_ASSERT_PTR_NULL(wk_format_for_path("job\n.json", &error));
    CHECK_STRING(
        error->message,
        "cannot tell which format to write to job .json; end its name in .html, .wick, "
        ".cpuprofile, .trace.json, .speedscope.json, .pb.gz, .folded or .svg, or give --format");
}

static void only_absolute_paths_become_urls(void) {
    g_autofree char *url = wk_script_url("/my app/é#.py");
    g_autofree char *frozen = wk_script_url("<frozen os>");
    CHECK_STRING(url, "file:///my%20app/%C3%A9%23.py");
    CHECK_STRING(frozen, "<frozen os>");
}

CHECK_MAIN(TEST(wick_and_html_read_back_whole_and_keep_a_cut),
           TEST(a_growing_file_holds_every_batch_so_far),
           TEST(a_file_cut_anywhere_gives_what_it_holds),
           TEST(a_damaged_byte_never_gives_another_profile),
           TEST(a_file_that_wick_wrote_is_never_too_compressed_to_read),
           TEST(merged_files_keep_their_processes_and_line_up),
           TEST(folded_merges_equal_lines_and_no_name_breaks_it),
           TEST(trace_events_come_in_bounded_arrays), TEST(formats_go_by_name_and_extension),
           TEST(only_absolute_paths_become_urls))
