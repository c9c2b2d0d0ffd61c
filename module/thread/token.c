// SPDX-License-Identifier: GPL-2.0
/*
 * task_work_add() is not exported, but the last fput() of a file queues its
 * ->release as task work. A token is an anonymous file kept for that alone.
 *
 * Where the file cache recycles objects within an RCU grace period, a stale
 * descriptor lookup can hold a young file for a moment, and would then do the
 * last put in the wrong task. There, a token is used only a grace period after
 * it was made, and the pool grows until nobody has to wait for that.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>

#include "token.h"

#define POOL_FIRST	32U
#define POOL_LIMIT	4096U

struct detpmu_token {
	struct list_head node;
	struct file *file;
	unsigned long made;	/* RCU state */
	void (*function)(void *data);
	void *data;
};

static int token_release(struct inode *inode, struct file *file)
{
	struct detpmu_token *token = file->private_data;

	if (token->function)
		token->function(token->data);
	kfree(token);
	return 0;
}

static const struct file_operations token_fops = {
	.owner = THIS_MODULE,
	.release = token_release,
};

static int pool_grow(struct detpmu_token_pool *pool, unsigned int count)
{
	struct detpmu_token *token;
	struct file *file;

	while (count--) {
		token = kzalloc(sizeof(*token), GFP_KERNEL_ACCOUNT);
		if (!token)
			return -ENOMEM;
		file = anon_inode_getfile("[detpmu-token]", &token_fops, token, O_RDONLY);
		if (IS_ERR(file)) {
			kfree(token);
			return PTR_ERR(file);
		}
		token->file = file;
		if (DETPMU_FILES_ARE_RECYCLED)
			token->made = start_poll_synchronize_rcu();
		list_add_tail(&token->node, &pool->tokens);
		pool->count++;
	}
	return 0;
}

/* How many tokens to make before one is taken. */
static unsigned int pool_shortfall(struct detpmu_token_pool *pool)
{
	struct detpmu_token *oldest;

	if (!DETPMU_FILES_ARE_RECYCLED)
		return !pool->count;
	if (!pool->count)
		return POOL_FIRST;
	oldest = list_first_entry(&pool->tokens, struct detpmu_token, node);
	if (!poll_state_synchronize_rcu(oldest->made) && pool->count <= POOL_LIMIT / 2)
		return pool->count;
	return pool->count <= POOL_LIMIT;
}

struct detpmu_token *detpmu_token_get(struct detpmu_token_pool *pool)
{
	struct detpmu_token *token;
	int err;

	mutex_lock(&pool->mutex);
	err = pool_grow(pool, pool_shortfall(pool));
	token = list_first_entry_or_null(&pool->tokens, struct detpmu_token, node);
	if (token) {
		list_del(&token->node);
		pool->count--;
	}
	mutex_unlock(&pool->mutex);

	if (!token)
		return ERR_PTR(err);
	if (DETPMU_FILES_ARE_RECYCLED)
		cond_synchronize_rcu(token->made);
	return token;
}

void detpmu_token_return(struct detpmu_token_pool *pool, struct detpmu_token *token)
{
	if (!token)
		return;
	mutex_lock(&pool->mutex);
	list_add(&token->node, &pool->tokens);
	pool->count++;
	mutex_unlock(&pool->mutex);
}

void detpmu_token_spend(struct detpmu_token *token, void (*function)(void *), void *data)
{
	token->function = function;
	token->data = data;
	fput(token->file);
}

void detpmu_token_pool_init(struct detpmu_token_pool *pool)
{
	mutex_init(&pool->mutex);
	INIT_LIST_HEAD(&pool->tokens);
	pool->count = 0;
}

void detpmu_token_pool_destroy(struct detpmu_token_pool *pool)
{
	struct detpmu_token *token, *next;

	list_for_each_entry_safe(token, next, &pool->tokens, node)
		fput(token->file);
	mutex_destroy(&pool->mutex);
}
