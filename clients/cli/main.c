#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "command.h"
#include "job.h"
#include "terminal.h"
#include "wick/launch.h"
#include "wick/runtime.h"
#include "wick/version.h"

static void print_help(FILE *out) {
    fputs("Wick shows where each thread of a running program spends its time.\n\n"
          "Usage: wick COMMAND [OPTIONS]\n\nCommands:\n",
          out);
    for (size_t i = 0; cli_commands[i]; i++)
        fprintf(out, "  %-9s %s\n", cli_commands[i]->name, cli_commands[i]->summary);
    fputs("\nExamples:\n"
          "  wick dump 1234                   why is it stuck?\n"
          "  wick record -p 1234 -d 10        why is it slow? writes wick.html\n"
          "  wick record -- python train.py   profile a job from its start\n"
          "  wick attach 1234                 watch it live in a browser\n\n"
          "`wick COMMAND --help` lists a command's options; `wick --version` names the release.\n",
          out);
}

static void print_command_help(const cli_command *command) {
    printf("Usage: wick %s %s\n\n%s\n\n", command->name, command->usage, command->details);
    cli_print_option_help(&command->syntax, stdout);
}

/* Whether the words match once at most one letter is taken from each, as after one slip. */
static bool is_one_slip_apart(const char *typed, const char *name) {
    size_t typed_length = strlen(typed), name_length = strlen(name);
    for (size_t i = 0; i <= typed_length && typed_length <= name_length + 1; i++) {
        for (size_t j = 0; j <= name_length; j++) {
            g_autoptr(GString) left = g_string_erase(g_string_new(typed), i, i < typed_length);
            g_autoptr(GString) right = g_string_erase(g_string_new(name), j, j < name_length);
            if (g_ascii_strcasecmp(left->str, right->str) == 0)
                return true;
        }
    }
    return false;
}

static const cli_command *find_command(const char *word, GError **error) {
    const char *guess = g_ascii_isdigit(*word) ? cli_attach_command.name : NULL;
    for (size_t i = 0; cli_commands[i]; i++) {
        const char *name = cli_commands[i]->name;
        if (g_str_equal(word, name))
            return cli_commands[i];
        if (!guess && *word && (g_str_has_prefix(name, word) || is_one_slip_apart(word, name)))
            guess = name;
    }
    if (guess)
        wk_fail(error, WK_ERROR_INVALID, "'%s' is not a command; did you mean `wick %s`?", word,
                guess);
    else
        wk_fail(error, WK_ERROR_INVALID, "'%s' is not a command; `wick --help` lists them", word);
    return NULL;
}

static int run_command(const cli_command *command, int count, char **words, GError **error) {
    g_auto(cli_options) options = {0};
    int status = 0;
    if (cli_parse_options(&command->syntax, count, words, &options, error)) {
        if (options.given & CLI_HELP)
            print_command_help(command);
        else
            status = command->run(&options, error);
    }
    if (!*error || (status && status != CLI_EXIT_ERROR))
        return status;
    return command->error_status_with_job && options.operand_count ? command->error_status_with_job
                                                                   : CLI_EXIT_ERROR;
}

static int dispatch(int count, char **words, GError **error) {
    if (count == 0) {
        print_help(stderr);
        return CLI_EXIT_ERROR;
    }
    if (g_str_equal(words[0], "--version") || g_str_equal(words[0], "-V")) {
        puts("wick " WK_VERSION);
        return 0;
    }
    bool wants_help = g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, words[0]);
    if (wants_help && count == 1) {
        print_help(stdout);
        return 0;
    }
    const cli_command *command = find_command(words[wants_help], error);
    if (!command)
        return CLI_EXIT_ERROR;
    if (!wants_help)
        return run_command(command, count, words, error);
    print_command_help(command);
    return 0;
}

/* Otherwise an output file could become descriptor 2, and take in Wick's messages. The stand-ins
 * refuse writes, and a job finds them closed again. */
static void fill_closed_standard_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            (void)open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static int end_by_signal(int number) {
    /* A core dump of Wick would only replace the job's. */
    prctl(PR_SET_DUMPABLE, 0);
    (void)signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    (void)raise(number);
    return 128 + number; /* the first process of a container survives its own signals */
}

int main(int count, char **words) {
    if (wk_act_as_helper(words[0]))
        return 0;
    wk_note_given_state();
    fill_closed_standard_descriptors();
    cli_raise_open_file_limit();
    (void)signal(SIGXFSZ, SIG_IGN); /* a write past `ulimit -f` then fails like any other */

    g_autoptr(GError) error = NULL;
    int status = dispatch(count - 1, words + 1, &error);
    if (!error && (fflush(stdout) != 0 || ferror(stdout))) {
        wk_fail_errno(&error, errno, "cannot write to standard output");
        status = CLI_EXIT_ERROR;
    }
    if (error)
        cli_say("%s", error->message);
    return status > CLI_EXIT_BY_SIGNAL ? end_by_signal(status - CLI_EXIT_BY_SIGNAL) : status;
}
