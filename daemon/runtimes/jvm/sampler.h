/* The stacks of one JVM, tick by tick. */
#pragma once

#include "triggers.h"
#include "walk.h"

typedef struct {
    jvm_vm vm;
    wk_terms terms;
    jvm_walker walker;
    jvm_threads threads;
    jvm_triggers triggers;
    GByteArray *stack;

    /* The connector has `link` and `failure` until it sets `is_settled`. */
    GThread *connector;
    int is_cancelled, is_settled;
    jvm_link link;
    GError *failure;
    bool has_begun, is_connected;
} jvm_session;

bool jvm_sampler_begin(void *session, const wk_terms *terms, GError **error);
void jvm_sampler_end(jvm_session *session);

extern const wk_sampler_operations jvm_sampler;
