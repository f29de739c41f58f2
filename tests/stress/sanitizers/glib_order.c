/* GLib is built without ThreadSanitizer and locks with bare futexes, so the order that it gives
 * threads would go unseen. The linker sends Wick's calls through these, which tell of it. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

/* What GLib allocates for itself under locks that it takes internally: the links of a queue, and
 * the inside of a lock. */
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void) {
    return "race:^g_queue_pop_tail$\nrace:^g_rw_lock_reader_lock$\n";
}

/* rules.mk finds the names by this word. */
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

WRAP(void, g_mutex_lock, GMutex *mutex) {
    __real_g_mutex_lock(mutex);
    __tsan_acquire(mutex);
}

WRAP(void, g_mutex_unlock, GMutex *mutex) {
    __tsan_release(mutex);
    __real_g_mutex_unlock(mutex);
}

WRAP(void, g_cond_wait, GCond *condition, GMutex *mutex) {
    __tsan_release(mutex);
    __real_g_cond_wait(condition, mutex);
    __tsan_acquire(mutex);
}

WRAP(gboolean, g_cond_wait_until, GCond *condition, GMutex *mutex, gint64 end) {
    __tsan_release(mutex);
    gboolean is_signalled = __real_g_cond_wait_until(condition, mutex, end);
    __tsan_acquire(mutex);
    return is_signalled;
}

WRAP(gboolean, g_once_init_enter, void *place) {
    gboolean is_first = __real_g_once_init_enter(place);
    __tsan_acquire(place);
    return is_first;
}

WRAP(void, g_once_init_leave, void *place, gsize value) {
    __tsan_release(place);
    __real_g_once_init_leave(place, value);
}

static void *taken(void *item) {
    if (item)
        __tsan_acquire(item);
    return item;
}

WRAP(void, g_async_queue_push, GAsyncQueue *queue, void *item) {
    __tsan_release(item);
    __real_g_async_queue_push(queue, item);
}

WRAP(void, g_async_queue_push_front, GAsyncQueue *queue, void *item) {
    __tsan_release(item);
    __real_g_async_queue_push_front(queue, item);
}

WRAP(void *, g_async_queue_pop, GAsyncQueue *queue) {
    return taken(__real_g_async_queue_pop(queue));
}

WRAP(void *, g_async_queue_try_pop, GAsyncQueue *queue) {
    return taken(__real_g_async_queue_try_pop(queue));
}

WRAP(void *, g_async_queue_timeout_pop, GAsyncQueue *queue, guint64 timeout) {
    return taken(__real_g_async_queue_timeout_pop(queue, timeout));
}

/* Wick has one pool, so one function is enough to remember. */
static GFunc work_of_pool;

static void work_on(void *item, void *data) {
    work_of_pool(taken(item), data);
}

WRAP(GThreadPool *, g_thread_pool_new, GFunc work, void *data, int most, gboolean is_exclusive,
     GError **error) {
    g_assert(!work_of_pool || work_of_pool == work);
    if (!work_of_pool)
        work_of_pool = work;
    return __real_g_thread_pool_new(work_on, data, most, is_exclusive, error);
}

WRAP(gboolean, g_thread_pool_push, GThreadPool *pool, void *item, GError **error) {
    __tsan_release(item);
    return __real_g_thread_pool_push(pool, item, error);
}

/* Whoever drops the last reference comes after all who dropped one before. */
static _Thread_local GDestroyNotify clear_of_box;

static void clear_box(void *box) {
    __tsan_acquire(box);
    if (clear_of_box)
        clear_of_box(box);
}

WRAP(void, g_atomic_rc_box_release_full, void *box, GDestroyNotify clear) {
    __tsan_release(box);
    clear_of_box = clear;
    __real_g_atomic_rc_box_release_full(box, clear_box);
}

WRAP(void, g_atomic_rc_box_release, void *box) {
    __wrap_g_atomic_rc_box_release_full(box, NULL);
}

WRAP(gboolean, g_atomic_ref_count_dec, gatomicrefcount *count) {
    __tsan_release(count);
    return __real_g_atomic_ref_count_dec(count) && taken(count);
}

WRAP(void, g_bytes_unref, GBytes *bytes) {
    if (bytes)
        __tsan_release(taken(bytes));
    __real_g_bytes_unref(bytes);
}

WRAP(void, g_array_unref, GArray *array) {
    __tsan_release(taken(array));
    __real_g_array_unref(array);
}
