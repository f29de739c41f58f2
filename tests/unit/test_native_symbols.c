#include <netinet/in.h>
#include <poll.h>

#include "native/subject.h"
#include "wick/cleanup.h"

#define NAMED ";main;outer;inner;inlined;rest;read;$"
#define STRIPPED ";(\\w+\\+0x[0-9a-f]+;){4}read;$"

static void build_shapes(void) {
    SHELL("test -e shapes || gcc -O2 -g $SAMPLES/shapes.c -o shapes -pthread -Wl,--build-id");
}

static void check_c_frames(const char *command) {
    g_autoptr(subject) job = start_subject(command);
    CHECK_MATCH(blocked_stack(job), NAMED);
    const wk_symbol_frame *inner = frame_named(job, "inner"),
                          *inlined = frame_named(job, "inlined");
    CHECK_MATCH(inner->function.file, "^/.*/native/shapes.c$");
    CHECK_STRING(inner->function.language, "c");
    CHECK_INT(inner->function.category, WK_CATEGORY_OWN);
    CHECK_INT(inner->function.line, line_with("shapes.c", "long inner("));
    CHECK_INT(inner->line, line_with("shapes.c", "/* in inner */"));
    CHECK_INT(inlined->function.line, line_with("shapes.c", "void inlined("));
    CHECK_INT(inlined->line, line_with("shapes.c", "/* in inlined */"));
    CHECK_MATCH(frame_named(job, "rest")->function.file, "/native/rest.h$");
    CHECK_INT(frame_named(job, "read")->function.category, WK_CATEGORY_STDLIB);
    CHECK_SIGNATURE(inner, "(where: const struct point *, names: char *const *, "
                           "order: int (*)(const void *, size_t), rows: double (*)[3], ...: ) -> "
                           "long int");
    CHECK_SIGNATURE(inlined, "(depth: unsigned int) -> void");
    CHECK_SIGNATURE(frame_named(job, "outer"), "() -> void");
}

static void gives_files_lines_and_signatures(void) {
    build_shapes();
    check_c_frames("./shapes");
    SHELL("gcc -O2 -gdwarf-4 -gz -flto $SAMPLES/shapes.c -o older -pthread");
    check_c_frames("./older");
}

static void reads_what_clang_writes(void) {
    if (!can_run("command -v clang >/dev/null", "there is no clang"))
        return;
    SHELL("cd $SAMPLES; clang -O2 -gdwarf-5 -fno-omit-frame-pointer shapes.c -o $OLDPWD/by_clang");
    g_autoptr(subject) job = start_subject("./by_clang");
    CHECK_MATCH(blocked_stack(job), "^root;.*" NAMED);
    CHECK_MATCH(frame_named(job, "inner")->function.file, "^/.*/native/shapes.c$");
    CHECK_INT(frame_named(job, "inner")->line, line_with("shapes.c", "/* in inner */"));
}

static void declares_nothing_without_types(void) {
    SHELL("gcc -O2 -g1 $SAMPLES/shapes.c -o lines -pthread");
    g_autoptr(subject) job = start_subject("./lines");
    CHECK_MATCH(blocked_stack(job), NAMED);
    CHECK_SIGNATURE(frame_named(job, "inner"), "none");
}

static void follows_a_debug_link(void) {
    build_shapes();
    SHELL("mkdir .debug; objcopy --only-keep-debug --compress-debug-sections shapes .debug/s.debug;"
          "objcopy --strip-all --add-gnu-debuglink=.debug/s.debug shapes linked;"
          "objcopy -R .note.gnu.build-id linked by_checksum");
    check_c_frames("./linked");
    check_c_frames("./by_checksum");

    SHELL("gcc -O1 -g $SAMPLES/shapes.c -o .debug/s.debug -pthread");
    g_autoptr(subject) job = start_subject("./linked"), other = start_subject("./by_checksum");
    CHECK_MATCH(blocked_stack(job), STRIPPED);
    CHECK_MATCH(blocked_stack(other), STRIPPED);
}

static void finds_a_debug_file_by_build_id_in_the_targets_root(void) {
    if (!can_run("unshare -rm true 2>/dev/null", "user namespaces are not allowed"))
        return;
    SHELL("mkdir root; gcc -O2 -g -static $SAMPLES/shapes.c -o whole -Wl,--build-id=0xab12cd34 "
          "2>/dev/null; strip whole -o root/job; mkdir -p root/usr/lib/debug/.build-id/ab;"
          "objcopy --only-keep-debug whole root/usr/lib/debug/.build-id/ab/12cd34.debug");
    g_autoptr(subject) job = start_subject("unshare -rm --root=root /job");
    CHECK_MATCH(blocked_stack(job), "^root;.*;main;outer;inner;inlined;rest;");
}

static void reads_what_dwz_has_moved(void) {
    if (!can_run("command -v dwz >/dev/null", "there is no dwz"))
        return;
    build_shapes();
    SHELL("cp shapes one; cp shapes two; dwz -m common.debug -M common.debug one two");
    check_c_frames("./one");
    SHELL("rm common.debug; mkfifo common.debug");
    g_autoptr(subject) job = start_subject("./two");
    CHECK_MATCH(blocked_stack(job), ";main;outer;inner;rest;read;$");
}

static void reads_mini_debug_info(void) {
    build_shapes();
    SHELL("objcopy --only-keep-debug shapes mini; strip --strip-debug mini; xz mini;"
          "objcopy --strip-all --add-section .gnu_debugdata=mini.xz shapes small");
    g_autoptr(subject) job = start_subject("./small");
    CHECK_MATCH(blocked_stack(job), ";main;outer;inner;rest;read;$");
}

static void names_a_stripped_function_by_its_start(void) {
    build_shapes();
    SHELL("strip shapes -o bare; nm shapes | sed -n 's/^0*\\(.*\\) t inner$/bare+0x\\1/p' > name");
    g_autofree char *path = g_build_filename(scratch, "name", NULL);
    g_autofree char *expected = NULL;
    CU_ASSERT_FATAL(g_file_get_contents(path, &expected, NULL, NULL));
    g_autoptr(subject) job = start_subject("./bare");
    CHECK_MATCH(blocked_stack(job), "^root;.*" STRIPPED);
    const wk_symbol *inner = symbol_of(job, 2);
    CU_ASSERT_FALSE(inner->named);
    CHECK_STRING(inner->frames[0].function.name, g_strchomp(expected));
    CHECK_MATCH(inner->frames[0].function.file, "/bare$");
    CHECK_INT(inner->frames[0].function.category, WK_CATEGORY_NATIVE);
}

static void takes_paths_that_are_not_utf8(void) {
    SHELL("cp $SAMPLES/rest.h .; name=$(printf 'caf\\351.c\\360'); cp $SAMPLES/shapes.c $name;"
          "gcc -O2 -g -x c $name -o latin -pthread");
    g_autoptr(subject) job = start_subject("./latin");
    CHECK_MATCH(blocked_stack(job), NAMED);
    CHECK_INT(frame_named(job, "inner")->function.category, WK_CATEGORY_OWN);
}

static void names_cplusplus(void) {
    SHELL("g++ -O2 -g $SAMPLES/classes.cc -o classes; strip --strip-debug classes -o symbols");
    g_autoptr(subject) job = start_subject("./classes");
    CHECK_MATCH(blocked_stack(job),
                ";main;shop::Cart<long>::describe;std::for_each<[^;]*>;shop::Cart<long[^;]*"
                "lambda[^;]*::operator\\(\\);shop::\\(anonymous namespace\\)::settle;rest;read;$");
    const wk_symbol_frame *settle = frame_named(job, "shop::(anonymous");
    CHECK_STRING(settle->function.language, "c++");
    CHECK_SIGNATURE(settle, "(total: int &) -> void");
    CHECK_INT(frame_named(job, "std::for_each")->function.category, WK_CATEGORY_STDLIB);
    const wk_symbol *describe = symbol_of(job, 3);
    CHECK_SIGNATURE(&describe->frames[0],
                    "(this: const shop::Cart<long int> *const, others: const std::vector<long int, "
                    "std::allocator<long int> > &, brief: bool) -> std::string");
    CHECK_INT(describe->frames[2].line, line_with("classes.cc", "std::for_each"));

    g_autoptr(subject) plain = start_subject("./symbols");
    CHECK_MATCH(blocked_stack(plain), ";main;shop::Cart<long>::describe;"
                                      "shop::\\(anonymous namespace\\)::settle;rest;read;$");
}

static void folds_clones_into_their_function(void) {
    static const char *const cases[][2] = {
        {"work.cold", "work"},
        {"work.constprop.0.isra.0", "work"},
        {"work.part.3.cold", "work"},
        {"_ZN4shop4workEi.llvm.123", "shop::work"},
        {"_ZN4shop4work17h0123456789abcdefE.llvm.9", "shop::work"},
        {"main.colder", "main.colder"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *command =
            g_strdup_printf("objcopy -g --redefine-sym inner=%s shapes renamed%zu", cases[i][0], i);
        g_autofree char *program = g_strdup_printf("./renamed%zu", i);
        SHELL(command);
        g_autoptr(subject) job = start_subject(program);
        blocked_stack(job);
        CHECK_STRING(symbol_of(job, 2)->frames[0].function.name, cases[i][1]);
    }
}

static void names_rust_in_both_manglings(void) {
    if (!can_run("command -v rustc >/dev/null", "there is no Rust compiler"))
        return;
    SHELL("rustc -O -g $SAMPLES/traits.rs -o traits;"
          "rustc -O -g -C symbol-mangling-version=v0 $SAMPLES/traits.rs -o v0");
    static const char *const programs[] = {"./traits", "./v0"};
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autoptr(subject) job = start_subject(programs[i]);
        CHECK_MATCH(blocked_stack(job),
                    "^root;.*;traits::main;<traits::shop::Cart as "
                    "traits::shop::Priced>::price;traits::inlined;traits::rest;");
        const wk_symbol_frame *price = frame_named(job, "<traits::shop::Cart");
        CHECK_STRING(price->function.language, "rust");
        CHECK_INT(price->function.category, WK_CATEGORY_OWN);
        CHECK_INT(price->line, line_with("traits.rs", "Some(super"));
        CHECK_SIGNATURE(price, "(self: &traits::shop::Cart, names: &[&str], count: u32) -> "
                               "core::option::Option<usize>");
        CHECK_INT(frame_named(job, "std::rt::lang_start")->function.category, WK_CATEGORY_STDLIB);
    }
}

/* A debuginfod server that answers only when the test tells it to. */
static int listen_as_debuginfod(void) {
    int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    if (server < 0 || bind(server, (struct sockaddr *)&address, size) || listen(server, 16) ||
        getsockname(server, (struct sockaddr *)&address, &size))
        g_error("cannot listen on loopback");
    g_autofree char *url = g_strdup_printf("http://127.0.0.1:%d", ntohs(address.sin_port));
    g_autofree char *cache = g_build_filename(scratch, "cache", NULL);
    g_setenv("DEBUGINFOD_URLS", url, true);
    g_setenv("DEBUGINFOD_CACHE_PATH", cache, true);
    g_setenv("no_proxy", "*", true);
    return server;
}

static int accept_request(int server) {
    char request[4096] = "";
    if (poll(&(struct pollfd){server, POLLIN, 0}, 1, PATIENCE_NS / WK_MILLISECOND) != 1)
        g_error("no request came");
    int client = accept4(server, NULL, NULL, SOCK_CLOEXEC);
    CU_ASSERT(read(client, request, sizeof request - 1) > 0);
    CHECK_MATCH(request, "^GET /buildid/[0-9a-f]+/debuginfo ");
    return client;
}

static wk_code_address code_at(subject *job, size_t index) {
    wk_registers registers = blocked_registers(job);
    unwind_copy(job, &registers, COPY_SIZE);
    return job->frames[index].code;
}

static const wk_symbol *await_symbol(const subject *job, wk_code_address code) {
    const wk_symbol *symbol;
    while (!(symbol = wk_symbolizer_find(job->symbolizer, code, WK_SYMBOL_NAMES)))
        g_usleep(1000);
    return symbol;
}

static void downloads_a_debug_file(void) {
    build_shapes();
    SHELL("strip shapes -o remote");
    g_autofree char *path = g_build_filename(scratch, "shapes", NULL);
    g_autofree char *content = NULL;
    size_t size = 0;
    CU_ASSERT_FATAL(g_file_get_contents(path, &content, &size, NULL));
    wk_autoclose int server = listen_as_debuginfod();
    g_autoptr(subject) job = start_subject("./remote");
    wk_code_address inner = code_at(job, 2);
    CU_ASSERT_PTR_NULL(wk_symbolizer_find(job->symbolizer, inner, WK_SYMBOL_NAMES));
    wk_autoclose int client = accept_request(server);
    dprintf(client, "HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n", size);
    CHECK_INT(write(client, content, size), size);
    CHECK_STRING(await_symbol(job, inner)->frames[0].function.name, "inner");
}

static void waits_for_no_silent_server(void) {
    SHELL("for i in 1 2 3 4; do gcc -O2 $SAMPLES/shapes.c -o silent$i -Wl,--build-id=0x0$i; done");
    wk_autoclose int server = listen_as_debuginfod();
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)end_subject);
    int clients[4];
    for (int i = 0; i < 4; i++) {
        g_autofree char *program = g_strdup_printf("./silent%d", i + 1);
        subject *job = start_subject(program);
        g_ptr_array_add(jobs, job);
        CU_ASSERT_PTR_NULL(wk_symbolizer_find(job->symbolizer, code_at(job, 2), WK_SYMBOL_NAMES));
        clients[i] = accept_request(server);
    }
    g_autoptr(subject) other = start_subject("./shapes");
    CHECK_INT(await_symbol(other, code_at(other, 2))->count, 2);

    subject *last = jobs->pdata[3];
    const wk_symbol *hasty =
        wk_symbolizer_find_now(last->symbolizer, last->frames[2].code, WK_SYMBOL_NAMES);
    CHECK_STRING(hasty->frames[0].function.name, "inner");
    CU_ASSERT(wk_symbolizer_finish(last->symbolizer, PATIENCE_NS));
    CHECK_STRING(await_symbol(last, last->frames[2].code)->frames[0].function.name, "inner");
    /* The downloads are still open, so it was not their end that ended the wait. */
    CHECK_INT(poll(&(struct pollfd){clients[3], POLLIN, 0}, 1, 0), 0);
    for (int i = 0; i < 4; i++)
        close(clients[i]);
}

static void keeps_a_worker_for_the_next_address(void) {
    build_shapes();
    g_autoptr(subject) job = start_subject("./shapes");
    await_symbol(job, code_at(job, 2));
    CU_ASSERT(wk_symbolizer_finish(job->symbolizer, PATIENCE_NS));
    g_autoptr(GArray) before = wk_procfs_threads(getpid());
    await_symbol(job, code_at(job, 3));
    CU_ASSERT(wk_symbolizer_finish(job->symbolizer, PATIENCE_NS));
    g_autoptr(GArray) after = wk_procfs_threads(getpid());
    CU_ASSERT(before->len > 1);
    CHECK_INT(g_array_index(after, pid_t, after->len - 1),
              g_array_index(before, pid_t, before->len - 1));
}

CHECK_MAIN(TEST(gives_files_lines_and_signatures), TEST(reads_what_clang_writes),
           TEST(declares_nothing_without_types), TEST(follows_a_debug_link),
           TEST(finds_a_debug_file_by_build_id_in_the_targets_root), TEST(reads_what_dwz_has_moved),
           TEST(reads_mini_debug_info), TEST(names_a_stripped_function_by_its_start),
           TEST(takes_paths_that_are_not_utf8), TEST(names_cplusplus),
           TEST(folds_clones_into_their_function), TEST(names_rust_in_both_manglings),
           TEST(downloads_a_debug_file), TEST(waits_for_no_silent_server),
           TEST(keeps_a_worker_for_the_next_address))
