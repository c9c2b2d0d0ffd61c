/* SPDX-License-Identifier: GPL-2.0 */
/* Ending a search early: by a signal such as Ctrl-C's, or when its time is up. */
#ifndef EXPLORE_QUIT_H
#define EXPLORE_QUIT_H

#include <detpmu-sched.h>
#include <stdbool.h>

void quit_catch_signals(void);

/* Quit after @ns of real time. Zero takes that back. */
void quit_after(uint64_t ns);

/* The run that is to be halted on quitting, or NULL. */
void quit_set_run(struct detpmu_sched *sched);

bool quit_wanted(void);

/* Allow runs again, to keep what was found. */
void quit_put_off(void);

/* The signal that there has been, whether or not it was put off; or zero. */
int quit_signal(void);

#endif /* EXPLORE_QUIT_H */
