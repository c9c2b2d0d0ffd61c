// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "debug.h"
#include "debuginfo.h"
#include "output.h"

static struct stack stack;
static uint32_t suspect;

void divergence_forget(void)
{
	if (suspect)
		stack_free(&stack);
	suspect = 0;
}

void divergence_note(void *data, struct detpmu_sched *sched, uint32_t thread)
{
	const struct detpmu_thread_info *info = detpmu_sched_thread(sched, thread);
	const struct detpmu_state *state;
	struct image *image;

	(void)data;
	if (suspect || !info || info->standing == DETPMU_GONE)
		return;
	state = detpmu_thread_state(info->handle);
	image = image_open(state->tid);
	stack_unwind(&stack, image, &state->regs);
	image_close(image);
	suspect = thread;
}

void divergence_text(void)
{
	if (!suspect)
		return;
	report_printf("thread %" PRIu32 " was then at:\n", suspect);
	stack_text(&stack, "    ");
	report_flush();
}

void divergence_json(void)
{
	if (!suspect)
		return;
	json_unsigned("thread", suspect);
	stack_json("stack", &stack);
}
