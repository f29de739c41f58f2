#include <fcntl.h>
#include <grp.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "check.h"
#include "wick/cleanup.h"
#include "wick/file_access.h"

enum {
    STRANGER = 54321,
    TEAM = 54323
};

/* A directory with "outside" and "root", which holds "inside", links, a pipe and a folder. */
typedef struct {
    char *top, *root, *outside;
} tree;

static void put(const char *directory, const char *name, const char *text, mode_t mode) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    CU_ASSERT(g_file_set_contents(path, text, -1, NULL) && chmod(path, mode) == 0);
}

static tree make_tree(void) {
    tree files = {.top = g_dir_make_tmp("wick-test-XXXXXX", NULL)};
    files.root = g_build_filename(files.top, "root", NULL);
    files.outside = g_build_filename(files.top, "outside", NULL);
    CU_ASSERT(chmod(files.top, 0755) == 0 && mkdir(files.root, 0) == 0);
    CU_ASSERT(chmod(files.root, 0755) == 0);
    put(files.top, "outside", "outside", 0644);
    put(files.root, "inside", "inside", 0644);
    wk_autoclose int root = open(files.root, O_PATH);
    CU_ASSERT(symlinkat("inside", root, "near") == 0 && symlinkat("../outside", root, "up") == 0);
    CU_ASSERT(symlinkat(files.outside, root, "far") == 0 && symlinkat("/inside", root, "top") == 0);
    CU_ASSERT(mkfifoat(root, "pipe", 0644) == 0 && mkdirat(root, "folder", 0755) == 0);
    return files;
}

static void remove_tree(tree *files) {
    char *command[] = {"rm", "-r", files->top, NULL};
    g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL);
    g_free(files->top);
    g_free(files->root);
    g_free(files->outside);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tree, remove_tree)

/* `expected` is the content, or the end of the error. */
static void check_read(wk_file_access *access, const char *path, const char *expected) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) content = wk_file_access_read(access, path, 7, &error);
    g_autofree char *text =
        content ? g_strndup(g_bytes_get_data(content, NULL), g_bytes_get_size(content))
                : g_strdup(strrchr(error->message, ':') + 2);
    CHECK_STRING(text, expected);
}

/* The access of a child that has ended by the time this returns. */
static wk_file_access *access_of_child(const char *directory, bool (*prepare)(void)) {
    int ready[2];
    CU_ASSERT_FATAL(pipe(ready) == 0);
    pid_t child = fork();
    if (child == 0) {
        if (chdir(directory) == 0 && prepare() && write(ready[1], "", 1) == 1)
            pause();
        _exit(1);
    }
    close(ready[1]);
    char byte;
    CHECK_INT(read(ready[0], &byte, 1), 1);
    close(ready[0]);
    wk_file_access *access = wk_file_access_for_process(child, NULL);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    CU_ASSERT_PTR_NOT_NULL_FATAL(access);
    return access;
}

static bool stay(void) {
    return true;
}

static bool enter_jail(void) {
    return chroot(".") == 0 && chdir("/folder") == 0;
}

static bool become_stranger(void) {
    return setgroups(1, &(gid_t){TEAM}) == 0 && setgid(STRANGER) == 0 && setuid(STRANGER) == 0;
}

/* Otherwise it counts the running test as skipped. */
static bool is_root(void) {
    if (geteuid() == 0)
        return true;
    SKIP("only root can change a child's user or root");
    return false;
}

static void a_directory_confines_paths_and_links(void) {
    g_auto(tree) files = make_tree();
    g_autoptr(wk_file_access) access = wk_file_access_for_directory(files.root, NULL);
    g_autofree char *absolute = g_build_filename(files.root, "inside", NULL);
    check_read(access, absolute, "inside");
    check_read(access, "/inside", "inside");
    check_read(access, "folder/../near", "inside");
    check_read(access, files.outside, "No such file or directory");
    check_read(access, "../outside", "it leads out of the source root");
    check_read(access, "up", "it leads out of the source root");
    check_read(access, "far", "it leads out of the source root");
}

static void only_regular_files_within_the_limit_are_read(void) {
    g_auto(tree) files = make_tree();
    g_autoptr(wk_file_access) access = access_of_child(files.root, stay);
    put(files.root, "large", "12345678", 0644);
    check_read(access, "inside", "inside");
    check_read(access, "far", "outside");
    check_read(access, "large", "it is larger than 7 bytes");
    check_read(access, "pipe", "it is not a regular file");
    check_read(access, "folder", "it is not a regular file");
    check_read(access, "/dev/null", "it is not a regular file");
    check_read(access, "/proc/self/comm", "it is not a regular file");
}

static void paths_stay_inside_the_root_of_a_process(void) {
    if (!is_root())
        return;
    g_auto(tree) files = make_tree();
    g_autoptr(wk_file_access) access = access_of_child(files.root, enter_jail);
    check_read(access, "../inside", "inside");
    check_read(access, "/top", "inside");
    check_read(access, "/far", "No such file or directory");
    check_read(access, "/up", "No such file or directory");
    check_read(access, "../../outside", "No such file or directory");
}

static void a_process_lends_its_rights_for_the_one_call(void) {
    if (!is_root())
        return;
    g_auto(tree) files = make_tree();
    g_autoptr(wk_file_access) access = access_of_child(files.root, become_stranger);
    g_autofree char *team = g_build_filename(files.root, "team", NULL);
    put(files.root, "private", "private", 0640);
    put(files.root, "team", "team", 0040);
    CU_ASSERT(chown(team, TEAM, TEAM) == 0);
    int group_count = getgroups(0, NULL);
    check_read(access, "private", "Permission denied");
    check_read(access, "team", "team");

    CHECK_INT(setfsuid((uid_t)-1), 0);
    CHECK_INT(setfsgid((gid_t)-1), getegid());
    CHECK_INT(getgroups(0, NULL), group_count);
    wk_autoclose int by_capability = open(team, O_RDONLY);
    CU_ASSERT(by_capability >= 0);
}

CHECK_MAIN(TEST(a_directory_confines_paths_and_links),
           TEST(only_regular_files_within_the_limit_are_read),
           TEST(paths_stay_inside_the_root_of_a_process),
           TEST(a_process_lends_its_rights_for_the_one_call))
