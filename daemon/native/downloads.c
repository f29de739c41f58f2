/* libdebuginfod blocks, and nothing interrupts it while it connects. So each download has a thread
 * that nobody joins, and shares with the rest of Wick only what it holds references to. */
#include "downloads.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include "debug_files.h"
#include "wick/cleanup.h"

#define PATIENCE_US (3 * G_TIME_SPAN_SECOND)
#define LONGEST_DOWNLOAD_US (120 * G_TIME_SPAN_SECOND)

enum {
    MOST_AT_ONCE = 16
};

/* It is loaded only when needed: with curl and TLS it would add thirty libraries to every start. */
typedef struct {
    typeof(debuginfod_begin) *begin;
    typeof(debuginfod_end) *end;
    typeof(debuginfod_find_debuginfo) *find;
    typeof(debuginfod_set_progressfn) *set_progress;
} library;

struct nt_downloads {
    GMutex lock;
    GCond changed;
    int64_t deadline_us;
    bool cancelled;
    unsigned running;
};

typedef struct {
    nt_downloads *all;
    nt_build_id id;
    int64_t started_us;
    bool done; /* guarded by the lock, with `file` */
    int file;
} download;

static _Thread_local const download *current;

nt_downloads *nt_downloads_new(void) {
    const char *servers = g_getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!servers || !servers[strspn(servers, " ")])
        return NULL;
    nt_downloads *downloads = g_atomic_rc_box_new0(nt_downloads);
    g_mutex_init(&downloads->lock);
    g_cond_init(&downloads->changed);
    downloads->deadline_us = INT64_MAX;
    return downloads;
}

static void clear_downloads(void *data) {
    nt_downloads *downloads = data;
    g_cond_clear(&downloads->changed);
    g_mutex_clear(&downloads->lock);
}

void nt_downloads_free(nt_downloads *downloads) {
    g_mutex_lock(&downloads->lock);
    downloads->cancelled = true;
    g_mutex_unlock(&downloads->lock);
    g_atomic_rc_box_release_full(downloads, clear_downloads);
}

void nt_downloads_set_deadline(nt_downloads *downloads, int64_t deadline_us) {
    g_mutex_lock(&downloads->lock);
    downloads->deadline_us = deadline_us;
    g_cond_broadcast(&downloads->changed);
    g_mutex_unlock(&downloads->lock);
}

static void clear_download(void *data) {
    download *one = data;
    wk_close(&one->file);
    g_atomic_rc_box_release_full(one->all, clear_downloads);
}

static int should_stop(debuginfod_client *client G_GNUC_UNUSED, long done G_GNUC_UNUSED,
                       long total G_GNUC_UNUSED) {
    g_mutex_lock(&current->all->lock);
    bool cancelled = current->all->cancelled;
    g_mutex_unlock(&current->all->lock);
    return cancelled || g_get_monotonic_time() - current->started_us > LONGEST_DOWNLOAD_US;
}

static int fetch(const nt_build_id *id) {
    void *handle = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
    if (!handle)
        return -1;
    library calls = {dlsym(handle, "debuginfod_begin"), dlsym(handle, "debuginfod_end"),
                     dlsym(handle, "debuginfod_find_debuginfo"),
                     dlsym(handle, "debuginfod_set_progressfn")};
    debuginfod_client *client = calls.begin();
    if (!client)
        return -1;
    calls.set_progress(client, should_stop);
    int file = calls.find(client, id->bytes, (int)id->size, NULL);
    calls.end(client);
    return MAX(file, -1);
}

static void *run_download(void *data) {
    download *one = data;
    current = one;
    int file = fetch(&one->id);
    g_mutex_lock(&one->all->lock);
    one->file = file;
    one->done = true;
    one->all->running--;
    g_cond_broadcast(&one->all->changed);
    g_mutex_unlock(&one->all->lock);
    g_atomic_rc_box_release_full(one, clear_download);
    return NULL;
}

static bool wait_for_change(const download *one) {
    int64_t until_us = MIN(one->started_us + PATIENCE_US, one->all->deadline_us);
    return g_cond_wait_until(&one->all->changed, &one->all->lock, until_us);
}

static bool start(download *one) {
    if (one->all->running >= MOST_AT_ONCE || one->all->deadline_us <= g_get_monotonic_time())
        return false;
    GThread *thread =
        g_thread_try_new("wick-download", run_download, g_atomic_rc_box_acquire(one), NULL);
    if (!thread) {
        g_atomic_rc_box_release(one);
        return false;
    }
    one->all->running++;
    g_thread_unref(thread);
    return true;
}

int nt_download(nt_downloads *downloads, const nt_build_id *id) {
    download *one = g_atomic_rc_box_new(download);
    *one = (download){g_atomic_rc_box_acquire(downloads), *id, g_get_monotonic_time(), .file = -1};
    g_mutex_lock(&downloads->lock);
    while (downloads->running >= MOST_AT_ONCE && wait_for_change(one)) {
    }
    if (start(one))
        while (!one->done && wait_for_change(one)) {
        }
    int file = g_steal_fd(&one->file);
    g_mutex_unlock(&downloads->lock);
    g_atomic_rc_box_release_full(one, clear_download);
    if (file >= 0 && !nt_has_build_id(file, id))
        wk_close(&file);
    return file;
}
