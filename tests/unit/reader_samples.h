/* A small file in each format that Wick reads, for the tests and the fuzzer to start from. Each has
 * 3 of weight in main, and 5 in work, which main calls. */
#pragma once

#include <glib.h>
#include <sqlite3.h>
#include <string.h>

static const char CPUPROFILE_SAMPLE[] =
    "{'nodes':[{'id':1,'callFrame':{'functionName':'(root)'},'children':[2]},\n"
    "{'id':2,'callFrame':{'functionName':'main','url':'','lineNumber':-1},'hitCount':1},\n"
    "{'id':3,'parent':2,'callFrame':{'functionName':'work'},'hitCount':2}],\n"
    "'startTime':100,'endTime':110,'samples':[2,3,3,3],'timeDeltas':[1,3,5,-1]}\n";

static const char OLD_CPUPROFILE_SAMPLE[] =
    "{'head':{'functionName':'(root)','children':[{'hitCount':3,'children':[\n"
    "{'functionName':'work','hitCount':5,'children':[]}],'functionName':'main'}]},\n"
    "'startTime':1,'endTime':1.000008}\n";

static const char PROFILED_TRACE_SAMPLE[] =
    "[{'ph':'P','name':'ProfileChunk','id':'0x1','pid':1,'tid':9,'ts':7,'args':{'data':{\n"
    "'timeDeltas':[3,5],'lines':[4,4],'cpuProfile':{'samples':[3,3]}}}},\n"
    "{'ph':'P','name':'Profile','id':'0x1','pid':1,'tid':2,'ts':1,'args':{'data':{'startTime':1}}},"
    "\n"
    "{'ph':'P','name':'ProfileChunk','id':'0x1','pid':1,'tid':9,'ts':2,'args':{'data':{\n"
    "'cpuProfile':{'nodes':[{'id':1,'callFrame':{'functionName':'(root)'}},\n"
    "{'id':2,'parent':1,'callFrame':{'functionName':'main'}},\n"
    "{'id':3,'parent':2,'callFrame':{'functionName':'work'}}],'samples':[2]},'timeDeltas':[1]}}}]"
    "\n";

static const char TRACE_SAMPLE[] =
    "{'distributedInfo':{'rank':3},'baseTimeNanoseconds':1700000000000000000,'traceEvents':[\n"
    "{'ph':'M','name':'thread_name','pid':1,'tid':'a','args':{'name':'worker'}},\n"
    "{'ph':'E','pid':1,'tid':'a','ts':'8.5'},\n"
    "{'ph':'X','cat':'kernel','name':'work','pid':1,'tid':'a','ts':2,'dur':5e0,'args':{'a':[null]}}"
    ",\n"
    "{'ph':'B','name':'main','pid':1,'tid':'a','ts':0.5}]}\n";

static const char EVENTED_SAMPLE[] =
    "{'profiles':[{'events':[{'type':'O','frame':0,'at':0},{'type':'O','frame':1,'at':1},\n"
    "{'type':'C','frame':1,'at':6},{'type':'C','frame':0,'at':8}],'unit':'microseconds'}],\n"
    "'shared':{'frames':[{'name':'main'},{'name':'work'}]}}\n";

static const char SAMPLED_SAMPLE[] =
    "{'shared':{'frames':[{'name':'main'},{'name':'work','line':2}]},'profiles':[\n"
    "{'name':'one','unit':'milliseconds','samples':[[0],[0,1]],'weights':[0.003,0.005]}]}\n";

static const char FOLDED_SAMPLE[] = "# interval: 100\nmain;work 2\nmain 3\nmain;work 3.0\n";

static const char PERF_SAMPLE[] = "# hostname : box\n"
                                  "my job 2 12/13 [001] 5.000003: 3000 cpu-clock:u: \n"
                                  "\t 6f3 main+0x1c ([unknown])\n\n"
                                  "my job 2 12/13 [001] 5.000008: 5000 cpu-clock:u: \n"
                                  "\t 63c work (inlined)\n"
                                  "\t 6f3 main+0x2c ([unknown])\n\n";

static const char PPROF_SAMPLE[] =
    "\x0a\x04\x08\x01\x10\x02" /* the sample type */
    "\x12\x04\x08\x01\x10\x03" /* samples */
    "\x12\x06\x0a\x02\x02\x01\x10\x05"
    "\x22\x06\x08\x01\x22\x02\x08\x01" /* locations */
    "\x22\x06\x08\x02\x22\x02\x08\x02"
    "\x2a\x04\x08\x01\x10\x03\x2a\x04\x08\x02\x10\x04" /* functions */
    "\x32\x00\x32\003cpu\x32\014microseconds\x32\004main\x32\004work";

/* JSON is easier to read here with single quotes. */
static inline GBytes *text_sample(const char *text) {
    return g_bytes_new_take(g_strdelimit(g_strdup(text), "'", '"'), strlen(text));
}

static inline GBytes *database_sample(const char *statements) {
    sqlite3 *database = NULL;
    sqlite3_open(":memory:", &database);
    sqlite3_exec(database, "PRAGMA page_size = 512", NULL, NULL, NULL);
    if (sqlite3_exec(database, statements, NULL, NULL, NULL))
        g_error("%s", sqlite3_errmsg(database));
    sqlite3_int64 size = 0;
    unsigned char *bytes = sqlite3_serialize(database, "main", &size, 0);
    sqlite3_close(database);
    return g_bytes_new_with_free_func(bytes, (size_t)size, sqlite3_free, bytes);
}

/* A GPtrArray of GBytes. */
static inline GPtrArray *reader_samples(void) {
    static const char *const texts[] = {
        CPUPROFILE_SAMPLE, OLD_CPUPROFILE_SAMPLE, PROFILED_TRACE_SAMPLE, TRACE_SAMPLE,
        EVENTED_SAMPLE,    SAMPLED_SAMPLE,        FOLDED_SAMPLE,         PERF_SAMPLE};
    GPtrArray *samples = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_ptr_array_add(samples, text_sample(texts[i]));
    g_ptr_array_add(samples, g_bytes_new_static(PPROF_SAMPLE, sizeof PPROF_SAMPLE - 1));
    g_ptr_array_add(samples,
                    database_sample("CREATE TABLE STRING_IDS (id INTEGER PRIMARY KEY, value TEXT);"
                                    "INSERT INTO STRING_IDS VALUES (1, 'main'), (2, 'work');"
                                    "CREATE TABLE PYTORCH_API (startNs, endNs, globalTid, name);"
                                    "INSERT INTO PYTORCH_API VALUES ('2000', '7000', 1, 2),"
                                    "('1000', '9000', 1, 1)"));
    return samples;
}
