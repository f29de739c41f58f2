/* Decides, on the job's own threads, which of the JVM's events are a reason to stop. */
#pragma once

#include "task.h"

bool events_prepare(void);

/* JVM_CAUGHT, JVM_UNCAUGHT, both or neither. */
void events_choose_exceptions(uint32_t choice);
