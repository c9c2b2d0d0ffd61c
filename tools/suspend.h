/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A scheduled program is never told of Ctrl-Z. So between these calls we do for it what an
 * editor does: give the shell the terminal's modes as they were, and take its own back at fg.
 */
#ifndef SUSPEND_H
#define SUSPEND_H

void suspend_keep_modes(void);
void suspend_leave_modes(void);

#endif /* SUSPEND_H */
