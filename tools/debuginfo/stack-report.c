// SPDX-License-Identifier: GPL-2.0
/* Stacks in a report, as text and as JSON. */
#include <inttypes.h>

#include "debuginfo.h"
#include "output.h"

void frame_text(const struct frame *frame)
{
	if (frame->function)
		text_report(frame->function);
	else
		report_hex(frame->address, 1);

	if (frame->source) {
		report_text(" at ");
		text_report(frame->source);
		report_printf(":%u", frame->line);
	} else if (frame->file) {
		report_text(" in ");
		text_report(frame->file);
		report_printf("+0x%" PRIx64, frame->offset);
	}
}

void stack_text(const struct stack *stack, const char *indent)
{
	for (size_t i = 0; i < stack->count; i++) {
		report_printf("%s#%-2zu ", indent, i);
		frame_text(&stack->at[i]);
		report_text(stack->at[i].inlined ? " (inlined)\n" : "\n");
	}
	if (stack->truncated)
		report_printf("%s... and more\n", indent);
}

void stack_json(const char *key, const struct stack *stack)
{
	json_array(key);
	for (size_t i = 0; i < stack->count; i++) {
		const struct frame *frame = &stack->at[i];

		json_object(NULL);
		json_hex("pc", frame->address);
		json_string("file", frame->file);
		json_hex("offset", frame->offset);
		json_string("function", frame->function);
		json_string("source", frame->source);
		json_count("line", frame->source ? frame->line : UINT64_MAX);
		json_bool("inlined", frame->inlined);
		json_object_end();
	}
	json_array_end();
}
