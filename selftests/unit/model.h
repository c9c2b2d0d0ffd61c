/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stand-in for the scheduler and the program, on which explore's own policy and search run
 * natively. A model's threads are coroutines, which announce each instruction that matters.
 */
#ifndef MODEL_H
#define MODEL_H

#include "subject.h"

#define MODEL_THREADS	16

/* What subject_run() runs. It has to reset its own data. */
extern void (*model_main)(void);

/* The caller then makes the access. @pc is any even number that names the instruction. */
void model_touch(uint64_t pc, enum touch touch, const volatile void *address, size_t size);
void model_work(uint64_t ticks);

#define MODEL_PC	(4 * (uint64_t)__LINE__)
#define LOAD(variable) \
	({ model_touch(MODEL_PC, TOUCH_READ, &(variable), sizeof(variable)); (variable); })
#define STORE(variable, value) ({						\
	typeof(variable) value_ = (value);					\
										\
	model_touch(MODEL_PC + 2, TOUCH_WRITE, &(variable), sizeof(variable));	\
	(variable) = value_;							\
})

/* As in the C library. A timeout of zero is none, and a wait returns whether its time ran out. */
uint32_t model_start(void *(*function)(void *argument), void *argument);
void model_join(uint32_t thread);
void model_lock(uint64_t pc, int *lock);
void model_unlock(uint64_t pc, int *lock);
bool model_wait(uint64_t pc, int *condition, int *lock, uint64_t timeout_ns);
void model_signal(uint64_t pc, int *condition, int waiters);
void model_yield(void);
void model_assert(bool holds);

#endif /* MODEL_H */
