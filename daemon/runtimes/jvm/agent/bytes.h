/* Big-endian reading and writing for class files. A failure sticks, so callers check once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const uint8_t *data;
    uint32_t size, at;
    bool failed;
} reader;

typedef struct {
    uint8_t *data; /* for the owner to free */
    uint32_t size, capacity;
    bool failed;
} writer;

/* The next `size` bytes, as a reader of their own. */
static inline reader take_part(reader *from, uint32_t size) {
    from->failed |= size > from->size - from->at;
    if (from->failed)
        return (reader){from->data, .failed = true};
    from->at += size;
    return (reader){from->data + from->at - size, .size = size};
}

static inline uint32_t take(reader *from, uint32_t size) {
    reader part = take_part(from, size);
    uint32_t value = 0;
    for (uint32_t i = 0; i < part.size; i++)
        value = value << 8 | part.data[i];
    return value;
}

static inline bool equals(reader text, const char *other) {
    return text.size == strlen(other) && memcmp(text.data, other, text.size) == 0;
}

static inline void put_bytes(writer *to, const void *bytes, uint32_t size) {
    if (!to->failed && size > to->capacity - to->size) {
        to->capacity = 2 * (to->size + size) + 1;
        uint8_t *larger = realloc(to->data, to->capacity);
        to->failed = !larger;
        to->data = larger ? larger : to->data;
    }
    if (to->failed || !size)
        return;
    memcpy(to->data + to->size, bytes, size);
    to->size += size;
}

static inline void put(writer *to, uint32_t value, uint32_t size) {
    uint8_t bytes[] = {value >> 24, value >> 16, value >> 8, value};
    put_bytes(to, bytes + 4 - size, size);
}

static inline uint32_t copy(writer *to, reader *from, uint32_t size) {
    uint32_t value = take(from, size);
    put(to, value, size);
    return value;
}

/* Fills in the four bytes before `start` with the size of what has been written since. */
static inline void put_length(writer *to, uint32_t start) {
    uint32_t end = to->size;
    to->size = start - 4;
    put(to, end - start, 4);
    to->size = end;
}
