/* The files that V8 writes under --trace-turbo. wk_profile_read takes them too, and gives a profile
 * that has one code view and nothing else. */
#pragma once

#include "wick/code.h"

/* Reads from an open file. Its errors give the position and the cause; the caller adds the file. */
wk_code *wk_turbo_read(int descriptor, GError **error);
