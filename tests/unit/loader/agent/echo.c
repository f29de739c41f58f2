/* An agent for tests. It sends a report and its configuration, and then echoes each byte. */
#include <errno.h>

#include "../report.h"
#include "wick/agent.h"

extern int host_number WK_AGENT_WEAK;
int host_double(int number) WK_AGENT_WEAK;
int Py_IsInitialized(void) WK_AGENT_WEAK;
int PyGILState_Ensure(void) WK_AGENT_WEAK;
void PyGILState_Release(int state) WK_AGENT_WEAK;
int PyRun_SimpleStringFlags(const char *code, void *flags) WK_AGENT_WEAK;

static echo_report report;

void wk_agent_forked(void) {
    report.runs = 0;
}

void wk_agent_main(const void *configuration, size_t size) {
    report.runs++;
    errno = EDOM; /* a thread that shared the borrowed one's variables would show */
    report.doubled = host_double && &host_number ? host_double(host_number) : -1;
    report.python_status = -2;
    if (Py_IsInitialized && Py_IsInitialized()) {
        int state = PyGILState_Ensure();
        report.python_status = PyRun_SimpleStringFlags(configuration, NULL);
        PyGILState_Release(state);
    }
    if (!wk_agent_send(&report, sizeof report) || !wk_agent_send(configuration, size))
        return;
    char byte;
    while (wk_agent_wait(-1) == WK_AGENT_READABLE && wk_agent_receive(&byte, 1))
        wk_agent_send(&byte, 1);
}
