/* Under sudo the benchmark runs as the caller. So the folder is made and removed with the caller's
 * rights, and nothing that is put into it can lead Wick elsewhere. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include "internal.h"
#include "wick/cleanup.h"
#include "wick/launch.h"

enum {
    MOST_OPEN_FOLDERS = 16
};

static void act_as_caller(bool begins) {
    uid_t user = 0;
    gid_t group = 0;
    if (!wk_sudo_caller(&user, &group))
        return;
    setfsgid(begins ? group : getegid());
    setfsuid(begins ? user : geteuid());
}

/* Being a reader and a writer, Wick never waits for the other end or sees it close. */
static bool open_fifo(const bench_folder *folder, const char *name, int *descriptor) {
    g_autofree char *path = g_build_filename(folder->path, name, NULL);
    *descriptor = mkfifo(path, 0600) == 0 ? open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;
    return *descriptor >= 0;
}

static bool write_file(const char *folder, const bench_file *file, GError **error) {
    g_autofree char *path = g_build_filename(folder, file->name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    g_mkdir_with_parents(parent, 0700);
    return g_file_set_contents_full(path, file->text, -1, G_FILE_SET_CONTENTS_NONE, 0600, error);
}

static bool fill(bench_folder *folder, const bench_file *files, GError **error) {
    g_autofree char *made = g_dir_make_tmp("wick-bench-XXXXXX", error);
    if (!made)
        return false;
    folder->path = g_canonicalize_filename(made, NULL);
    for (const bench_file *file = files; file->name; file++)
        if (file->text && !write_file(folder->path, file, error))
            return false;
    g_autofree char *reports = g_build_filename(folder->path, "reports", NULL);
    folder->reports = fopen(reports, "w+xe");
    return (folder->reports && open_fifo(folder, "bell", &folder->bell) &&
            open_fifo(folder, "answers", &folder->answers)) ||
           wk_fail_errno(error, errno, "cannot write in %s", folder->path);
}

bool bench_folder_create(bench_folder *folder, const bench_file *files, GError **error) {
    *folder = (bench_folder){.bell = -1, .answers = -1};
    act_as_caller(true);
    bool is_filled = fill(folder, files, error);
    act_as_caller(false);
    if (!is_filled)
        g_prefix_error(error, "cannot use the temporary folder that TMPDIR names: ");
    return is_filled;
}

bool bench_folder_add(const char *folder, const bench_file *file, GError **error) {
    act_as_caller(true);
    bool is_written = write_file(folder, file, error);
    act_as_caller(false);
    return is_written;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED) {
    remove(path);
    return 0;
}

void bench_folder_clear(bench_folder *folder) {
    g_clear_pointer(&folder->reports, fclose);
    wk_close(&folder->bell);
    wk_close(&folder->answers);
    act_as_caller(true);
    if (folder->path)
        nftw(folder->path, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    act_as_caller(false);
    g_clear_pointer(&folder->path, g_free);
}
