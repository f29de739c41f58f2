/* Turns surveys into views, on the work queue. For the loop's thread. */
#pragma once

#include "code_survey.h"
#include "wick/engine.h"

typedef struct wk_code_viewer wk_code_viewer;

/* `feed` leads from the sampler's recording to `recording`. */
wk_code_viewer *wk_code_viewer_new(uv_loop_t *loop, wk_recording *recording, const wk_feed *feed);

/* Answers what has been asked, frees the viewer, and calls `done` from the loop. */
void wk_code_viewer_close(wk_code_viewer *viewer, void (*done)(void *data), void *data);

/* Both take the survey. The first is for the result of wk_code_survey_news. */
void wk_code_viewer_keep(wk_code_viewer *viewer, wk_code_survey *news);
void wk_code_viewer_answer(wk_code_viewer *viewer, wk_code_survey *survey,
                           wk_engine_code_callback *done, void *data);
