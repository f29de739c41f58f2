/* Finds a JVM's source files. A class knows only its package and its file's name. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct jvm_sources jvm_sources;

/* It looks at the process when it is first used, or at this, and then outlasts it. */
jvm_sources *jvm_sources_new(pid_t pid);
void jvm_sources_prepare(jvm_sources *self);
void jvm_sources_free(jvm_sources *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(jvm_sources, jvm_sources_free)

/* For a path such as shop/Cart.java: an absolute one in the JVM's root, or else the same. The
 * result lasts as long as both arguments. */
const char *jvm_sources_find(jvm_sources *sources, const char *path);
