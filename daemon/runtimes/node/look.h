/* One look at a process through the agent that samples it already, so that nothing enters it anew.
 */
#pragma once

#include "link.h"

/* An array of the agent's messages of samples from a moment. It blocks for up to some seconds. */
json_t *node_look(node_link *link, GError **error);
