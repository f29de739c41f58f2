/* Text that travels with a recording. Whoever writes a file decides which sources go into it. */
#pragma once

#include "wick/profile.h"

/* A row of this kind is named by the `file` of its frames. */
#define WK_ATTACHMENT_SOURCE "source"

/* Code views, which hold their functions' source; see code_store.h. */
#define WK_ATTACHMENT_CODE "code"
#define WK_ATTACHMENT_CODE_PART "code-part"

enum {
    WK_MAX_ATTACHMENT_BYTES = 1 << 20
};

bool wk_profile_has_sources(const wk_profile *profile);

/* The same profile with other sources: a GArray of wk_attachment_row, whose strings must outlive
 * the result, or NULL for none. Attachments of other kinds stay. If the profile has sources or is
 * given some, no other thread may be adding to its table. */
wk_profile *wk_profile_with_sources(const wk_profile *profile, const GArray *sources);

bool wk_attachment_is_code(const wk_attachment_row *row);
bool wk_profile_has_code(const wk_profile *profile);

/* As compiler output is, once it has been read. */
bool wk_profile_is_only_code(const wk_profile *profile);

/* The same profile with neither sources nor code views. */
wk_profile *wk_profile_without_text(const wk_profile *profile);

/* A batch of only these sources, to end a stream that has had all the rest of the profile. */
wk_batch *wk_batch_of_sources(const wk_profile *profile, const GArray *sources);
