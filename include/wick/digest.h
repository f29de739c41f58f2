/* What a live recording keeps of each source file, so that an editor can tell whether its copy is
 * the text that ran. It is an attachment, named by the `file` of its frames, with one of these
 * texts:
 *
 *     a digest       of the file, which had not changed since its process started or was built
 *     before:TIME    the file could not be read; its process started at TIME, in Unix microseconds
 *     unknown        it had changed, so what ran may be another text
 *
 * A file may have several rows, from different processes.
 */
#pragma once

#define WK_ATTACHMENT_DIGEST "digest"
#define WK_DIGEST_BEFORE "before:"
#define WK_DIGEST_UNKNOWN "unknown"

/* The SHA-256 in hexadecimal of the text's ASCII characters, with a line feed for each line break
 * and none at the end. So neither a checkout's line ends nor its encoding changes it. The caller
 * frees it. */
char *wk_source_digest(const char *text);
