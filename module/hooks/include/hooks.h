/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's hooks, which are set while any session holds them. All three may sleep. */
#ifndef DETPMU_HOOKS_H
#define DETPMU_HOOKS_H

int detpmu_hooks_get(void);
void detpmu_hooks_put(void);
/* No session is left, and none can be opened. */
void detpmu_hooks_exit(void);

#endif /* DETPMU_HOOKS_H */
