/* The release that this source builds. */
#pragma once

#define WK_VERSION "0.2.0"
