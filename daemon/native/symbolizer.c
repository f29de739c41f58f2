/* A module with addresses to name has one worker, until it has named them all. A few work at once,
 * so that one huge file holds up no other; one that waits for a server is not counted. */
#include <signal.h>

#include "debug_files.h"
#include "downloads.h"
#include "names.h"
#include "wick/clock.h"

#define LAST_CHANCE_US (500 * G_TIME_SPAN_MILLISECOND)

/* New addresses come in a trickle, and a thread for each would cost more than its name. */
#define LINGER_US (5 * G_TIME_SPAN_SECOND)

enum {
    WORKERS = 3,
    MOST_WAITING_WORKERS = 256,
};

struct wk_symbolizer {
    unsigned references; /* guarded by `shared_lock` */
    nt_downloads *downloads;
    wk_symbol *generated_code;
    gint closing;

    GMutex lock; /* guards the rest */
    GCond idle, has_work;
    GQueue queue; /* wk_module, referenced */
    unsigned threads, waiting_threads, lingering_threads;
    unsigned finishing;
};

static GMutex shared_lock;
static wk_symbolizer *shared;

static void *run_worker(void *data);

/* Workers take no signals, which are for the threads that expect them. */
static void add_worker_if_needed(wk_symbolizer *symbolizer) {
    if (symbolizer->lingering_threads && symbolizer->queue.length)
        g_cond_signal(&symbolizer->has_work);
    if (symbolizer->queue.length <= symbolizer->lingering_threads ||
        symbolizer->threads - symbolizer->waiting_threads >= WORKERS ||
        symbolizer->threads >= MOST_WAITING_WORKERS)
        return;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    GThread *thread = g_thread_try_new("wick-symbols", run_worker, symbolizer, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (thread) {
        symbolizer->threads++;
        g_thread_unref(thread);
    }
}

static int download(wk_symbolizer *symbolizer, const nt_build_id *id) {
    if (!symbolizer->downloads || !id->size)
        return -1;
    g_mutex_lock(&symbolizer->lock);
    symbolizer->waiting_threads++;
    add_worker_if_needed(symbolizer);
    g_mutex_unlock(&symbolizer->lock);
    int file = nt_download(symbolizer->downloads, id);
    g_mutex_lock(&symbolizer->lock);
    symbolizer->waiting_threads--;
    g_mutex_unlock(&symbolizer->lock);
    return file;
}

/* Once for each module: a file that came later would give one function two kinds of frame. */
static void load_debug_files(wk_symbolizer *symbolizer, wk_module *module) {
    module->names->looked_for_debug_files = true;
    nt_debug_file debug = nt_find_debug_file(module);
    if (debug.file < 0 && !module->go)
        debug.file = download(symbolizer, &module->build_id);
    nt_build_id shared_id;
    int shared_file = nt_find_shared_debug_file(module, &debug, &shared_id);
    if (shared_file < 0)
        shared_file = download(symbolizer, &shared_id);
    g_mutex_lock(&module->names->reading);
    nt_use_debug_files(module, debug.file, shared_file);
    g_mutex_unlock(&module->names->reading);
    g_free(debug.path);
}

/* Go's own table has all but the signatures, and the C code in a Go program. */
static bool needs_debug_files(wk_module *module, uint64_t address, wk_symbol_detail detail) {
    return !module->names->looked_for_debug_files &&
           (detail == WK_SYMBOL_SIGNATURES || !nt_is_go_code(module, address));
}

static bool take_wanted(nt_names *names, void **address, wk_symbol_detail *detail) {
    g_mutex_lock(&names->lock);
    *detail =
        g_queue_is_empty(&names->wanted[WK_SYMBOL_NAMES]) ? WK_SYMBOL_SIGNATURES : WK_SYMBOL_NAMES;
    bool found = names->has_worker = !g_queue_is_empty(&names->wanted[*detail]);
    *address = g_queue_pop_head(&names->wanted[*detail]);
    g_mutex_unlock(&names->lock);
    return found;
}

static void name_wanted(wk_symbolizer *symbolizer, wk_module *module) {
    nt_names *names = module->names;
    void *key;
    wk_symbol_detail detail;
    while (take_wanted(names, &key, &detail)) {
        const wk_symbol *symbol = NULL;
        if (!g_atomic_int_get(&symbolizer->closing)) {
            if (needs_debug_files(module, GPOINTER_TO_SIZE(key), detail))
                load_debug_files(symbolizer, module);
            g_mutex_lock(&names->reading);
            symbol = nt_make_symbol(module, GPOINTER_TO_SIZE(key), detail);
            g_mutex_unlock(&names->reading);
        }
        g_mutex_lock(&names->lock);
        if (symbol)
            g_hash_table_insert(names->symbols[detail], key, (void *)symbol);
        else /* the module may outlive this symbolizer */
            g_hash_table_remove(names->symbols[detail], key);
        g_mutex_unlock(&names->lock);
    }
}

static void work_through_queue(wk_symbolizer *symbolizer) {
    for (wk_module *module; (module = g_queue_pop_head(&symbolizer->queue));) {
        g_mutex_unlock(&symbolizer->lock);
        name_wanted(symbolizer, module);
        wk_module_unref(module);
        g_mutex_lock(&symbolizer->lock);
    }
}

/* Returns true if more work has come. */
static bool linger(wk_symbolizer *symbolizer) {
    int64_t until_us = g_get_monotonic_time() + LINGER_US;
    symbolizer->lingering_threads++;
    g_cond_broadcast(&symbolizer->idle);
    while (g_queue_is_empty(&symbolizer->queue) && !g_atomic_int_get(&symbolizer->closing) &&
           g_cond_wait_until(&symbolizer->has_work, &symbolizer->lock, until_us)) {
    }
    symbolizer->lingering_threads--;
    return !g_queue_is_empty(&symbolizer->queue);
}

static bool is_idle(const wk_symbolizer *symbolizer) {
    return symbolizer->threads == symbolizer->lingering_threads && !symbolizer->queue.length;
}

static void *run_worker(void *data) {
    wk_symbolizer *symbolizer = data;
    g_mutex_lock(&symbolizer->lock);
    do
        work_through_queue(symbolizer);
    while (linger(symbolizer));
    symbolizer->threads--;
    g_cond_broadcast(&symbolizer->idle);
    g_mutex_unlock(&symbolizer->lock);
    return NULL;
}

static wk_symbolizer *new_symbolizer(void) {
    wk_symbolizer *symbolizer = g_new0(wk_symbolizer, 1);
    g_mutex_init(&symbolizer->lock);
    g_cond_init(&symbolizer->idle);
    g_cond_init(&symbolizer->has_work);
    symbolizer->downloads = nt_downloads_new();
    symbolizer->generated_code = g_malloc0(sizeof(wk_symbol) + sizeof(wk_symbol_frame));
    symbolizer->generated_code->count = 1;
    symbolizer->generated_code->frames[0].function = (wk_frame){
        .name = "(generated code)", .file = "", .language = "", .category = WK_CATEGORY_NATIVE};
    return symbolizer;
}

wk_symbolizer *wk_symbolizer_shared(void) {
    g_mutex_lock(&shared_lock);
    if (!shared)
        shared = new_symbolizer();
    wk_symbolizer *symbolizer = shared;
    symbolizer->references++;
    g_mutex_unlock(&shared_lock);
    return symbolizer;
}

static void free_symbolizer(wk_symbolizer *symbolizer) {
    g_atomic_int_set(&symbolizer->closing, true);
    if (symbolizer->downloads)
        nt_downloads_set_deadline(symbolizer->downloads, 0);
    g_mutex_lock(&symbolizer->lock);
    g_cond_broadcast(&symbolizer->has_work);
    work_through_queue(symbolizer);
    while (symbolizer->threads)
        g_cond_wait(&symbolizer->idle, &symbolizer->lock);
    g_mutex_unlock(&symbolizer->lock);
    g_clear_pointer(&symbolizer->downloads, nt_downloads_free);
    g_cond_clear(&symbolizer->idle);
    g_cond_clear(&symbolizer->has_work);
    g_mutex_clear(&symbolizer->lock);
    g_free(symbolizer->generated_code);
    g_free(symbolizer);
}

void wk_symbolizer_unref(wk_symbolizer *symbolizer) {
    /* Held throughout, so that no module is ever in the hands of two symbolizers. */
    g_mutex_lock(&shared_lock);
    if (--symbolizer->references == 0)
        g_clear_pointer(&shared, free_symbolizer);
    g_mutex_unlock(&shared_lock);
}

const wk_symbol *wk_symbolizer_find(wk_symbolizer *symbolizer, wk_code_address code,
                                    wk_symbol_detail detail) {
    if (!code.module)
        return symbolizer->generated_code;
    nt_names *names = code.module->names;
    void *key = GSIZE_TO_POINTER(code.address), *symbol = NULL;
    g_mutex_lock(&names->lock);
    if (!g_hash_table_lookup_extended(names->symbols[detail], key, NULL, &symbol)) {
        g_hash_table_insert(names->symbols[detail], key, NULL);
        g_queue_push_tail(&names->wanted[detail], key);
        if (!names->has_worker) {
            names->has_worker = true;
            g_mutex_lock(&symbolizer->lock);
            g_queue_push_tail(&symbolizer->queue, wk_module_ref(code.module));
            add_worker_if_needed(symbolizer);
            g_mutex_unlock(&symbolizer->lock);
        }
    }
    g_mutex_unlock(&names->lock);
    return symbol;
}

const wk_symbol *wk_symbolizer_find_now(wk_symbolizer *symbolizer, wk_code_address code,
                                        wk_symbol_detail detail) {
    const wk_symbol *symbol = wk_symbolizer_find(symbolizer, code, detail);
    if (symbol)
        return symbol;
    nt_names *names = code.module->names;
    void *key = GSIZE_TO_POINTER(code.address);
    g_mutex_lock(&names->lock);
    symbol = g_hash_table_lookup(names->hasty_symbols, key);
    g_mutex_unlock(&names->lock);
    if (symbol)
        return symbol;
    symbol = nt_make_hasty_symbol(code.module, code.address);
    g_mutex_lock(&names->lock);
    g_hash_table_insert(names->hasty_symbols, key, (void *)symbol);
    g_mutex_unlock(&names->lock);
    return symbol;
}

bool wk_symbolizer_finish(wk_symbolizer *symbolizer, int64_t timeout_ns) {
    int64_t now_us = g_get_monotonic_time(), timeout_us = timeout_ns / WK_MICROSECOND;
    g_mutex_lock(&symbolizer->lock);
    if (symbolizer->finishing++ == 0 && symbolizer->downloads)
        nt_downloads_set_deadline(symbolizer->downloads,
                                  now_us + MIN(LAST_CHANCE_US, timeout_us / 2));
    add_worker_if_needed(symbolizer);
    while (symbolizer->threads && !is_idle(symbolizer) &&
           g_cond_wait_until(&symbolizer->idle, &symbolizer->lock, now_us + timeout_us)) {
    }
    bool finished = is_idle(symbolizer);
    if (--symbolizer->finishing == 0 && symbolizer->downloads)
        nt_downloads_set_deadline(symbolizer->downloads, INT64_MAX);
    g_mutex_unlock(&symbolizer->lock);
    return finished;
}
