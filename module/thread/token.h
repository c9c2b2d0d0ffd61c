/* SPDX-License-Identifier: GPL-2.0 */
/* Running a function in a thread on its way back to user mode. */
#ifndef DETPMU_TOKEN_H
#define DETPMU_TOKEN_H

#include <linux/list.h>
#include <linux/mutex.h>

struct detpmu_token;

struct detpmu_token_pool {
	struct mutex mutex;	/* guards the rest */
	struct list_head tokens;	/* oldest first */
	unsigned int count;
};

void detpmu_token_pool_init(struct detpmu_token_pool *pool);
void detpmu_token_pool_destroy(struct detpmu_token_pool *pool);

/* Both may sleep. The first returns an ERR_PTR on failure; the second takes NULL. */
struct detpmu_token *detpmu_token_get(struct detpmu_token_pool *pool);
void detpmu_token_return(struct detpmu_token_pool *pool, struct detpmu_token *token);

/*
 * Have the caller run @function, where it may sleep, before it returns to user
 * mode or exits. Does not sleep, but is not for interrupt context. @function
 * runs in a worker instead if the caller is past taking task work.
 */
void detpmu_token_spend(struct detpmu_token *token, void (*function)(void *), void *data);

#endif /* DETPMU_TOKEN_H */
