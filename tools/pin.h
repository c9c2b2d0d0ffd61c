/* SPDX-License-Identifier: GPL-2.0 */
/* Take chance out of how a program starts. What cannot be pinned gets a warning. */
#ifndef PIN_H
#define PIN_H

#include <detpmu.h>

/* In the child, before its exec: the address layout and the ids. It may fork. */
void pin_process(void);

/* At an EXEC stop: the bytes behind AT_RANDOM. */
void pin_exec(struct detpmu_thread *thread);

#endif /* PIN_H */
