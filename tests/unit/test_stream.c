#include "scene.h"
#include "wick/stream.h"

static const char HEADER[] = "{\"format\":\"wick\",\"version\":1,\"originUnixUs\":0}";

static void keep(const char *json, size_t length, void *lines) {
    g_ptr_array_add(lines, g_strndup(json, length));
}

static GPtrArray *encode(const wk_profile *profile) {
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(wk_stream_encoder) encoder = wk_stream_file_encoder_new();
    keep(HEADER, strlen(HEADER), lines);
    wk_stream_encode(encoder, profile, keep, lines);
    wk_stream_encode_end(encoder, keep, lines);
    return lines;
}

static wk_decode_result take(wk_stream_decoder *decoder, const char *line, GError **error) {
    return wk_stream_decode(decoder, line, strlen(line), error);
}

static void check_round_trip(const wk_profile *profile, const GPtrArray *lines) {
    g_autoptr(wk_stream_decoder) decoder = wk_stream_decoder_new();
    for (guint i = 0; i < lines->len; i++)
        CHECK_INT(take(decoder, lines->pdata[i], NULL), WK_DECODED);
    g_autoptr(wk_profile) decoded = wk_stream_decoder_profile(decoder);
    CHECK_SAME_PROFILE(decoded, profile);
}

static void joins_small_chunks_and_keeps_every_field(void) {
    g_autoptr(wk_profile) profile = full_scene(0);
    g_autoptr(GPtrArray) lines = encode(profile);
    CHECK_INT(lines->len, 3);
    CHECK_CONTAINS(lines->pdata[1], "\"unitNs\":1000,\"thread\":[0,1,0,2],"
                                    "\"skip\":[1000,2000,1000,5000],");
    check_round_trip(profile, lines);
}

static void splits_a_big_profile_into_bounded_batches(void) {
    g_autoptr(wk_recording) recording = new_recording(0, WK_WINDOW_ALL);
    for (uint32_t i = 0; i < 40000; i++) {
        g_autofree char *name = g_strdup_printf("\x01\x02\x03\x04\x05\x06%u", i);
        uint32_t thread = i % 4 ? 0 : add_thread(recording, name, WK_THREAD_OS);
        uint32_t stack = call(recording, i / 2, name, i);
        add_span(recording, thread, stack, i % WK_STATE_COUNT, i * WK_SECOND + 1, 999999999);
        wk_recording_add_total(recording, &(wk_total){.stack = stack, .wall_ns = i});
    }
    g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
    g_autoptr(GPtrArray) lines = encode(profile);
    CU_ASSERT(lines->len > 6);
    for (guint i = 0; i < lines->len; i++)
        CU_ASSERT(strlen(lines->pdata[i]) <= 1 << 20);
    check_round_trip(profile, lines);
}

static void sends_frames_once_and_tells_a_live_reader_of_a_cut(void) {
    g_autoptr(wk_recording) recording = new_recording(0, WK_WINDOW_ALL);
    g_autoptr(wk_stream_encoder) encoder = wk_stream_encoder_new();
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < 2; i++) {
        call(recording, WK_ROOT_STACK, i ? "second" : "first", 1);
        wk_recording_mark_cut_off(recording);
        g_autoptr(wk_profile) profile = wk_recording_snapshot(recording);
        wk_stream_encode(encoder, profile, keep, lines);
    }
    CHECK_CONTAINS(lines->pdata[0], "\"notices\":[\"This recording was cut off");
    CHECK_CONTAINS(lines->pdata[1], "\"name\":[\"second\"]");
    CU_ASSERT_PTR_NULL(strstr(lines->pdata[1], "cut off"));
}

#define SAMPLE(unit, thread, skip, wall, stack, state)                                             \
    "{'samples':{'unitNs':" #unit ",'thread':[" #thread "],'skip':[" #skip "],'wall':[" #wall      \
    "],'cpu':[0],'count':[1],'stack':[" #stack "],'state':[" #state "]}}"

#define FUNCTION(names, kinds)                                                                     \
    "'functions':[{'frame':1,'module':'','kind':0,'lastLine':0,"                                   \
    "'parameters':{'name':" names ",'kind':" kinds "}}]"
#define TYPE(function, slot, type, count)                                                          \
    "{" FUNCTION("['a']", "[1]") ",'types':{'function':[" #function "],'slot':[" #slot             \
                                 "],'type':['" type "'],'count':[" #count "],'sampled':[0]}}"

static const struct {
    const char *batch, *cause;
} BAD_BATCHES[] = {
    {SAMPLE(1000, 3, 99999, 1, 1, 0), "samples.thread[0] is 3, which is not defined"},
    {SAMPLE(1000, 0, 99999, 1, 4, 0), "samples.stack[0] is 4, which is not defined"},
    {SAMPLE(1000, 0, 99999, 1, 1, 8), "samples.state[0] is 8, which is not defined"},
    {SAMPLE(1000, 0, -1, 1, 1, 0), "samples.skip[0] is -1, below 0"},
    {SAMPLE(1000, 0, 8999, 1, 1, 0), "before its thread's previous one ends"},
    {SAMPLE(1000, 0, 99999, 1.5, 1, 0), "samples.wall[0] is not an integer"},
    {SAMPLE(1000, 0, 99999, 9000000000000000000, 1, 0), "above 4000000000000000"},
    {SAMPLE(1, 0, 0, 4000000000000000000, 1, 0), "samples.wall[0] takes its sum above"},
    {SAMPLE(1, 0, 4000000000000000000, 1, 1, 0), "samples.wall[0] ends a sample after"},
    {SAMPLE(0, 0, 99999, 1, 1, 0), "samples.unitNs is 0, below 1"},
    {"{'stacks':{'parent':[4],'frame':[1],'line':[0]}}", "stacks.parent[0] is 4, which is not"},
    {"{'stacks':{'parent':[0],'frame':[3],'line':[0]}}", "stacks.frame[0] is 3, which is not"},
    {"{'stacks':{'parent':[0],'frame':[],'line':[0]}}", "stacks.frame has 0 rows, but"},
    {"{'stacks':{'parent':[0],'frame':[1]}}", "stacks has no column line"},
    {"{'stacks':[]}", "stacks is not an object"},
    {"{'frames':{'name':[''],'file':[''],'line':[0],'language':[''],'category':[6]}}",
     "frames.category[0] is 6"},
    {"{'gaps':{'thread':[0],'timeNs':[0],'cause':[2],'count':[1]}}", "gaps.cause[0] is 2"},
    {"{'processes':[{'id':2}]}", "processes[0].id is 2, above 1"},
    {"{'processes':[7]}", "processes[0].id is missing"},
    {"{'threads':[{'id':0,'process':1}]}", "threads[0].process is 1, which is not defined"},
    {"{'threads':[{'id':0,'process':0,'tid':1,'name':'','startNs':0,'kind':'x'}]}", "kind is nei"},
    {"{'functions':[{'frame':3}]}", "functions[0].frame is 3, which is not defined"},
    {"{'functions':[{'frame':1,'module':'','kind':99}]}", "functions[0].kind is 99"},
    {"{'functions':[{'frame':1,'module':'','kind':0,'lastLine':0}]}", "parameters is missing"},
    {"{" FUNCTION("['a','b']", "[2,2]") "}", "functions[0].parameters.kind[1] is out of order"},
    {"{" FUNCTION("['a']", "[]") "}", "functions[0].parameters.kind has 0 rows, but"},
    {TYPE(1, 0, "int", 1), "types.function[0] is 1, which is not defined"},
    {TYPE(0, 1, "int", 1), "types.slot[0] is 1, above 0"},
    {TYPE(0, -5, "", 1), "types.slot[0] is -5, below -4"},
    {TYPE(0, 0, "", 1), "types.type[0] is empty"},
    {TYPE(0, -4, "int", 1), "types.type[0] is given for a call"},
    {TYPE(0, 0, "int", -1), "types.count[0] is -1, below 0"},
    {"{'stats':{'ticks':-1}}", "stats.ticks is -1, below 0"},
    {"{'notices':[1]}", "notices[0] is not a string"},
    {"{'format':'wick'}", "a second recording starts here"},
    {"{'a':1]", "its JSON is invalid at byte 7"},
    {"garbage", "its JSON is invalid"},
    {"[]", "not a JSON object"},
};

static void refuses_bad_batches_with_the_place_and_cause(void) {
    g_autoptr(wk_profile) profile = full_scene(0);
    g_autoptr(GPtrArray) lines = encode(profile);
    for (size_t i = 0; i < G_N_ELEMENTS(BAD_BATCHES); i++) {
        g_autoptr(wk_stream_decoder) decoder = wk_stream_decoder_new();
        g_autoptr(GError) error = NULL;
        g_autofree char *batch = g_strdelimit(g_strdup(BAD_BATCHES[i].batch), "'", '"');
        take(decoder, lines->pdata[0], NULL);
        take(decoder, lines->pdata[1], NULL);
        CHECK_INT(take(decoder, batch, &error), WK_DECODE_FAILED);
        CHECK_CONTAINS(error ? error->message : batch, BAD_BATCHES[i].cause);
    }
}

static void every_prefix_of_a_batch_is_unfinished(void) {
    g_autoptr(wk_profile) profile = full_scene(0);
    g_autoptr(GPtrArray) lines = encode(profile);
    g_autoptr(wk_stream_decoder) decoder = wk_stream_decoder_new();
    for (guint i = 0; i < lines->len; i++) {
        for (size_t length = 1; length < strlen(lines->pdata[i]); length++)
            CHECK_INT(wk_stream_decode(decoder, lines->pdata[i], length, NULL),
                      WK_DECODE_UNFINISHED);
        CHECK_INT(take(decoder, lines->pdata[i], NULL), WK_DECODED);
    }
    CHECK_INT(take(decoder, "{}", NULL), WK_DECODE_FAILED);
}

static void ignores_unknown_members_but_refuses_a_newer_version(void) {
    g_autoptr(wk_stream_decoder) decoder = wk_stream_decoder_new();
    CHECK_INT(take(decoder, HEADER, NULL), WK_DECODED);
    CHECK_INT(take(decoder, "{\"later\":{\"x\":[1]}}", NULL), WK_DECODED);
    g_autoptr(wk_stream_decoder) newer = wk_stream_decoder_new();
    g_autoptr(GError) error = NULL;
    CHECK_INT(take(newer, "{\"format\":\"wick\",\"version\":2}", &error), WK_DECODE_FAILED);
    CU_ASSERT(g_error_matches(error, WK_ERROR, WK_ERROR_UNSUPPORTED));
}

CHECK_MAIN(TEST(joins_small_chunks_and_keeps_every_field),
           TEST(splits_a_big_profile_into_bounded_batches),
           TEST(sends_frames_once_and_tells_a_live_reader_of_a_cut),
           TEST(refuses_bad_batches_with_the_place_and_cause),
           TEST(every_prefix_of_a_batch_is_unfinished),
           TEST(ignores_unknown_members_but_refuses_a_newer_version))
