/* The CPU quota that Wick itself runs under. */
#include <string.h>

#include "wick/procfs.h"

static char *read_setting(const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* Version 2 has "QUOTA PERIOD" in one file, version 1 a file for each. No limit is "max" or -1. */
static double quota_of(const char *directory, bool version_2) {
    g_autofree char *first = read_setting(directory, version_2 ? "cpu.max" : "cpu.cfs_quota_us");
    g_autofree char *second = version_2 ? NULL : read_setting(directory, "cpu.cfs_period_us");
    char *rest = NULL;
    double quota = g_ascii_strtod(first, &rest);
    double period = g_ascii_strtod(version_2 ? rest : second, NULL);
    return quota > 0 && period > 0 ? quota / period : 0;
}

static double tighter(double left, double right) {
    return left > 0 && (right <= 0 || left < right) ? left : right;
}

/* A limit on any ancestor holds too. In a container only the mount's own root may exist. */
static double quota_along(const char *mount, char *group, bool version_2) {
    double quota = 0;
    for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
        *cut = '\0';
        g_autofree char *directory = g_strconcat(mount, group, NULL);
        quota = tighter(quota, quota_of(directory, version_2));
    }
    return quota;
}

double wk_cgroup_cpu_quota(void) {
    g_autofree char *text = read_setting("/proc/self", "cgroup");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    double quota = 0;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) != 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        if (!*fields[1])
            quota = tighter(quota, quota_along("/sys/fs/cgroup", fields[2], true));
        else if (g_strv_contains((const char *const *)controllers, "cpu"))
            quota = tighter(quota, quota_along("/sys/fs/cgroup/cpu", fields[2], false));
    }
    return quota;
}
