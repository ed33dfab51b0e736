/*
 * The workspaces' lines share the worker by device time: the next turn goes to the one that has had
 * the least. The queue's lock guards it all.
 */
#pragma once

#include "server/workspace/line.h"

struct lines {
    TAILQ_HEAD(, line) occupied;
    int64_t clock_ns; /* what the line that had the last turn had been served before it */
};

void lines_add(struct lines *lines, struct job *job);
void lines_remove(struct lines *lines, struct job *job);

/* The job at the head of this one's line. NULL if that is itself, or it is in no line. */
const struct job *lines_holding_up(const struct job *job);

/*
 * For the worker: the first job of the line whose turn it is, or one that may start early. NULL if
 * there is none.
 */
struct job *lines_take_turn(struct lines *lines);
