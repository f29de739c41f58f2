#include "interpreter.h"

#include <unistd.h>

#include "bare_runtime.h"
#include "wick/memory.h"
#include "wick/procfs.h"
#include "wick/symbols.h"

enum {
    MOST_INTERPRETERS = 1024,
    LARGEST_BSS = 16 << 20
};

/* The fourth nibble of PY_VERSION_HEX. Structures are frozen from the first release candidate. */
enum {
    LEVEL_ALPHA = 0xa,
    LEVEL_BETA = 0xb,
    LEVEL_CANDIDATE = 0xc,
    LEVEL_FINAL = 0xf
};

typedef struct {
    unsigned major, minor, micro, level, serial;
} version;

enum {
    GET_VERSION,
    VERSION,
    RUNTIME,
    CODE_TYPE,
    FUNCTION_TYPE,
    CELL_TYPE,
    SYMBOL_COUNT
};
static const char *const SYMBOLS[SYMBOL_COUNT] = {
    "Py_GetVersion", "Py_Version", "_PyRuntime", "PyCode_Type", "PyFunction_Type", "PyCell_Type"};

uint64_t py_read_word(const py_interpreter *python, uint64_t address) {
    uint64_t word = 0;
    return wk_memory_read(python->pid, address, &word, sizeof word) ? word : 0;
}

/* Before 3.11 the version exists only as the text that start-up leaves in a static buffer. */
static bool find_version_text(const wk_image *image, version *found) {
    size_t size = MIN(image->zeroed_end - image->zeroed_start, LARGEST_BSS);
    g_autofree char *data = g_malloc(size + 1);
    if (!wk_memory_read(image->pid, image->zeroed_start, data, size))
        return false;
    g_autoptr(GRegex) pattern =
        g_regex_new("\\b([23])\\.(\\d\\d?)\\.(\\d\\d?)(?:(a|b|rc)(\\d))?\\+? [(|][^\\0]*\\[",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match_full(pattern, data, (gssize)size, 0, 0, &match, NULL))
        return false;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    bool final = g_strv_length(parts) < 6;
    *found = (version){
        .major = (unsigned)g_ascii_strtoull(parts[1], NULL, 10),
        .minor = (unsigned)g_ascii_strtoull(parts[2], NULL, 10),
        .micro = (unsigned)g_ascii_strtoull(parts[3], NULL, 10),
        .level =
            final ? LEVEL_FINAL : (unsigned)g_ascii_xdigit_value(parts[4][strlen(parts[4]) - 1]),
        .serial = final ? 0 : (unsigned)g_ascii_digit_value(parts[5][0]),
    };
    return true;
}

static bool find_version(const py_interpreter *python, const wk_image *image, uint64_t symbol,
                         version *found) {
    if (!symbol)
        return find_version_text(image, found);
    unsigned hex = (unsigned)py_read_word(python, symbol);
    *found = (version){hex >> 24, hex >> 16 & 0xff, hex >> 8 & 0xff, hex >> 4 & 0xf, hex & 0xf};
    return hex != 0;
}

static void name_version(py_interpreter *python, version number) {
    const char *level = number.level == LEVEL_ALPHA ? "a" : number.level == LEVEL_BETA ? "b" : "rc";
    g_autofree char *suffix =
        number.level == LEVEL_FINAL ? g_strdup("") : g_strdup_printf("%s%u", level, number.serial);
    g_snprintf(python->version, sizeof python->version, "CPython %u.%u.%u%s", number.major,
               number.minor, number.micro, suffix);
}

static bool refuse(const py_interpreter *python, const char *build, GError **error) {
    return wk_fail(error, WK_ERROR_UNSUPPORTED,
                   "process %d runs %s%s, which this Wick cannot read; use a standard release of "
                   "CPython 3.%d to 3.%d, a newer Wick, or --native for its C frames alone",
                   python->pid, build, python->version, py_layouts[0].minor,
                   py_layouts[PY_LAYOUT_COUNT - 1].minor);
}

static bool not_started(const py_interpreter *python, GError **error) {
    return wk_fail(error, WK_ERROR_NOT_READY,
                   "Python is not running in process %d, which may be starting or ending; try "
                   "again in a moment",
                   python->pid);
}

static bool choose_layout(py_interpreter *python, version number, bool free_threaded) {
    for (size_t i = 0; i < PY_LAYOUT_COUNT; i++) {
        if (number.major == 3 && (int32_t)number.minor == py_layouts[i].minor &&
            number.level >= LEVEL_CANDIDATE && py_layouts[i].free_threaded == free_threaded) {
            python->layout = py_layouts[i];
            return true;
        }
    }
    return false;
}

static bool adopt_published_offsets(py_interpreter *python, version number, GError **error) {
    py_layout *layout = &python->layout;
    if (layout->published_free_threaded == PY_ABSENT)
        return true;
    if (py_read_word(python, python->runtime + layout->published_free_threaded)) {
        if (!choose_layout(python, number, true))
            return refuse(python, "a free-threaded ", error);
        g_strlcat(python->version, " free-threaded", sizeof python->version);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(layout->published); i++) {
        py_published entry = layout->published[i];
        int32_t *member = (int32_t *)((char *)layout + entry.member);
        uint64_t value = py_read_word(python, python->runtime + entry.place);
        if (value != (uint64_t)*member && (!entry.may_differ || value > INT32_MAX))
            return refuse(python, "an unusual build of ", error);
        *member = (int32_t)value;
    }
    return true;
}

static bool find_main_interpreter(py_interpreter *python, GError **error) {
    const py_layout *layout = &python->layout;
    /* The list has the newest first. */
    uint64_t next = py_read_word(python, python->runtime + layout->runtime_interpreters);
    for (int count = 0; next && count < MOST_INTERPRETERS; count++) {
        python->main = next;
        next = py_read_word(python, next + layout->interpreter_next);
    }
    uint64_t thread = py_read_word(python, python->main + layout->interpreter_threads);
    python->gil = layout->runtime_gil != PY_ABSENT
                      ? python->runtime + layout->runtime_gil
                      : py_read_word(python, python->main + layout->interpreter_gil);
    if (!python->main || !python->gil ||
        py_read_word(python, thread + layout->thread_interpreter) != python->main)
        return not_started(python, error);
    return true;
}

static bool check_object_header(py_interpreter *python, GError **error) {
    if (!python->code_type && !py_find_bare_types(python))
        return not_started(python, error);
    /* Builds that trace references have a longer object header, which moves this member. */
    if (py_read_word(python, python->code_type + python->layout.type_instance_size) !=
        (uint64_t)python->layout.code_size)
        return refuse(python, "an unusual build of ", error);
    return true;
}

static bool examine(py_interpreter *python, const wk_image *image, const uint64_t *symbols,
                    GError **error) {
    *python = (py_interpreter){.pid = image->pid,
                               .runtime = symbols[RUNTIME],
                               .code_type = symbols[CODE_TYPE],
                               .function_type = symbols[FUNCTION_TYPE],
                               .cell_type = symbols[CELL_TYPE]};
    version number;
    if (!find_version(python, image, symbols[VERSION], &number))
        return not_started(python, error);
    name_version(python, number);
    if (!choose_layout(python, number, false))
        return refuse(python, "", error);
    if (!python->runtime)
        return refuse(python, "an unusual build of ", error);
    return adopt_published_offsets(python, number, error) &&
           (!python->code_type || check_object_header(python, error)) &&
           find_main_interpreter(python, error) &&
           (python->code_type || check_object_header(python, error));
}

/* The loader lets the program's own copy of a variable stand in for its library's. */
static bool find_symbols(const wk_image *image, const wk_image *program, uint64_t *symbols) {
    symbols[GET_VERSION] = wk_image_export(image, SYMBOLS[GET_VERSION]);
    if (!symbols[GET_VERSION] && image == program) {
        wk_image_find_private(program, ".PyRuntime", SYMBOLS, symbols, SYMBOL_COUNT);
        if (!symbols[RUNTIME])
            symbols[RUNTIME] = py_find_bare_runtime(program);
        return symbols[RUNTIME] != 0;
    }
    for (int i = VERSION; symbols[GET_VERSION] && i < SYMBOL_COUNT; i++) {
        uint64_t copy = wk_image_export(program, SYMBOLS[i]);
        symbols[i] = copy ? copy : wk_image_export(image, SYMBOLS[i]);
    }
    return symbols[GET_VERSION] != 0;
}

/* True for the first page of a file that was loaded to run, rather than mapped as data. */
static bool starts_image(const GArray *mappings, guint index) {
    const wk_mapping *first = &g_array_index(mappings, wk_mapping, index);
    for (guint i = index; first->inode && first->offset == 0 && i < mappings->len; i++) {
        const wk_mapping *each = &g_array_index(mappings, wk_mapping, i);
        if (i > index && each->inode && (each->inode != first->inode || each->offset == 0))
            break;
        if (each->executable)
            return true;
    }
    return false;
}

bool py_locate(pid_t pid, const GArray *mappings, py_interpreter *python, GError **error) {
    g_autoptr(GError) first_failure = NULL;
    wk_image program = {0}, library;
    for (guint i = 0; i < mappings->len; i++) {
        /* The program is mapped below its libraries. */
        wk_image *image = program.pid ? &library : &program;
        uint64_t symbols[SYMBOL_COUNT] = {0};
        if (!starts_image(mappings, i) ||
            !wk_image_open(image, pid, g_array_index(mappings, wk_mapping, i).start) ||
            !find_symbols(image, &program, symbols))
            continue;
        /* A second copy of the interpreter may be the one that runs. */
        if (examine(python, image, symbols, first_failure ? NULL : &first_failure))
            return true;
        /* Reads fail while a process exits or calls exec, which says nothing of its build. */
        if (!wk_image_export(image, SYMBOLS[GET_VERSION]) &&
            !py_read_word(python, g_array_index(mappings, wk_mapping, i).start))
            return not_started(python, error);
    }
    if (first_failure)
        g_propagate_error(error, g_steal_pointer(&first_failure));
    return false;
}
