#include "message.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    REPLACEMENT = 0xfffd
};

void say(writer *to, const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (to->size && !strchr("[{:", to->data[to->size - 1]) && !strchr("]}", text[0]))
        put(to, ',', 1);
    put_bytes(to, text, strlen(text));
}

/* A text that was cut short may end inside a character. */
static uint32_t take_unit(const char **text) {
    uint32_t first = (uint8_t) * (*text)++, more = first >= 0xe0 ? 2 : first >= 0xc0;
    uint32_t unit = more ? first & (0x3f >> more) : first;
    for (; more > 0 && **text; more--)
        unit = unit << 6 | (*(*text)++ & 0x3f);
    return unit;
}

static void put_unit(writer *to, uint32_t unit) {
    char escape[8];
    if (unit >= ' ' && unit < 0x7f && unit != '"' && unit != '\\')
        put(to, unit, 1);
    else
        put_bytes(to, escape, snprintf(escape, sizeof escape, "\\u%04x", unit));
}

void say_text(writer *to, const char *key, const char *text) {
    say(to, "\"%s\":\"", key);
    while (*text) {
        uint32_t unit = take_unit(&text);
        const char *after = text;
        uint32_t low = unit >> 10 == 0xd800 >> 10 && *after ? take_unit(&after) : 0;
        bool is_pair = low >> 10 == 0xdc00 >> 10;
        put_unit(to, unit && (is_pair || unit >> 11 != 0xd800 >> 11) ? unit : REPLACEMENT);
        if (is_pair) {
            put_unit(to, low);
            text = after;
        }
    }
    put(to, '"', 1);
}

void message_send(writer *message) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    jvm_shared_debug *debug = &shared->debug;
    say(message, "}");
    pthread_mutex_lock(&lock);
    uint32_t size = 0;
    while ((size = JVM_LOAD(debug->message_size)) && agent_is_wanted(JVM_SERVICE_DEBUG) &&
           JVM_LOAD(debug->asked) == JVM_LOAD(debug->answered))
        syscall(SYS_futex, &debug->message_size, FUTEX_WAIT, size,
                &(struct timespec){.tv_nsec = 50000000});
    if (!size && !message->failed && message->size <= JVM_MESSAGE_BYTES) {
        memcpy(debug->message, message->data, message->size);
        JVM_STORE(debug->message_size, message->size);
        syscall(SYS_futex, &debug->message_size, FUTEX_WAKE, INT32_MAX);
    }
    pthread_mutex_unlock(&lock);
    free(message->data);
}

void message_reply(const task *self, int64_t id, writer *members) {
    writer reply = {0};
    say(&reply, "{\"id\":%lld", (long long)id);
    if (self->error) {
        say_text(&reply, "error", self->error);
    } else if (members->failed || members->size > JVM_MESSAGE_BYTES - 64) {
        say_text(&reply, "error", "the answer is too large");
    } else if (members->size) {
        put(&reply, ',', 1);
        put_bytes(&reply, members->data, members->size);
    }
    free(members->data);
    message_send(&reply);
}
