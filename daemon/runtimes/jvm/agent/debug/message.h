/* Writes JSON for Wick. */
#pragma once

#include "task.h"

/* A short piece of JSON. A comma goes before it where one is needed. */
__attribute__((format(printf, 2, 3))) void say(writer *to, const char *format, ...);

/* A member whose value is a string, from modified UTF-8. */
void say_text(writer *to, const char *key, const char *text);

/* Closes the outer object, waits for room unless Wick has gone, and frees the writer. */
void message_send(writer *message);

/* A reply of `members`, which it frees, or of the task's error. */
void message_reply(const task *self, int64_t id, writer *members);
