#include "../../daemon/runtimes/python/paths.h"
#include "check.h"

static void check_category(const char *file, const char *expected) {
    CHECK_STRING(wk_category_name(py_category_of(file, 12)), expected);
}

static void categories_go_by_whole_components(void) {
    check_category("/usr/lib/python3.12/json/decoder.py", "stdlib");
    check_category("/usr/lib64/python312.zip/os.py", "stdlib");
    check_category("/usr/lib/python3.12t/json/decoder.py", "stdlib");
    check_category("/usr/lib/python312t.zip/os.py", "stdlib");
    check_category("/srv/lib/python3.12tools/app.py", "own");
    check_category("<frozen importlib._bootstrap>", "stdlib");
    check_category("/srv/venv/lib/python3.12/site-packages/numpy/core.py", "library");
    check_category("/usr/lib/python3/dist-packages/yaml.py", "library");
    check_category("/srv/my-site-packages/tool.py", "own");
    check_category("/srv/python3.12/lib/app.py", "own");
    check_category("app.py", "own");
    check_category("<string>", "unknown");
}

static void check_script(const char *command, const char *expected) {
    g_auto(GStrv) arguments = g_strsplit(command, " ", -1);
    g_autofree char *script = py_script_name(arguments);
    CHECK_STRING(script, expected);
}

static void a_name_holds_the_script_and_none_of_its_arguments(void) {
    check_script("/usr/bin/python3.11 /srv/job.py --password hunter2", "job.py");
    check_script("python -u -W ignore -Xdev job.py secret", "job.py");
    check_script("python --check-hash-based-pycs never -- -job.py secret", "-job.py");
    check_script("python -Im pydoc secret", "-m pydoc");
    check_script("python -mhttp.server secret", "-m http.server");
    check_script("python -c secret", "-c");
    check_script("python - secret", NULL);
    check_script("python -m", NULL);
    check_script("uwsgi secret", NULL);
    check_script("", NULL);
}

CHECK_MAIN(TEST(categories_go_by_whole_components),
           TEST(a_name_holds_the_script_and_none_of_its_arguments))
