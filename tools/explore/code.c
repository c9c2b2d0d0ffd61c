// SPDX-License-Identifier: GPL-2.0
#include <sys/uio.h>

#include "../maps.h"
#include "code.h"
#include "list.h"
#include "runtime.h"
#include "table.h"

#define BLOCK_SIZE	4096

struct block {
	uint8_t bytes[BLOCK_SIZE + CODE_BYTES];
	enum owner owner;
	uint64_t runtime_from;	/* in a static program, where the C library begins */
};

struct code {
	struct table index;	/* of @blocks, from 1 */
	struct {
		struct block *at;
		size_t count;
	} blocks;
	uint32_t space;		/* that @maps is of */
	struct maps maps;
};

struct code *code_open(void)
{
	return allocated(calloc(1, sizeof(struct code)));
}

void code_close(struct code *code)
{
	table_free(&code->index);
	list_free(&code->blocks);
	maps_free(&code->maps);
	free(code);
}

size_t code_read(const struct detpmu_thread_info *thread, uint64_t address, void *buffer,
		 size_t length)
{
	struct iovec theirs = { (void *)(uintptr_t)address, length }, ours = { buffer, length };
	ssize_t got = process_vm_readv(detpmu_thread_state(thread->handle)->tid, &ours, 1, &theirs,
				       1, 0);

	return got < 0 ? 0 : got;
}

static void read_block(struct code *code, const struct detpmu_thread_info *thread,
		       uint64_t address, struct block *block)
{
	pid_t tid = detpmu_thread_state(thread->handle)->tid;
	const struct mapping *mapping;

	code_read(thread, address, block->bytes, sizeof(block->bytes));
	if (code->space != thread->space || !maps_find(&code->maps, address)) {
		maps_free(&code->maps);
		maps_read(&code->maps, tid);
		code->space = thread->space;
	}
	mapping = maps_find(&code->maps, address);
	if (!mapping)
		return;
	block->owner = runtime_owner(mapping->file);
	if (mapping->file == code->maps.program)
		block->runtime_from = runtime_start(mapping, tid);
}

/* Decoding is dear, so its results are kept from run to run. */
static struct operand decode_once(const uint8_t bytes[CODE_BYTES], uint64_t pc)
{
	static struct {
		struct operand *at;
		size_t count;
	} operands;
	static struct table index;
	uint64_t halves[2], *number;

	memcpy(halves, bytes, sizeof(halves));
	number = table_at(&index, mix(mix(pc, halves[0]), halves[1]));
	if (!*number) {
		list_add(&operands, decode(bytes, pc));
		*number = operands.count;
	}
	return operands.at[*number - 1];
}

enum owner code_at(struct code *code, const struct detpmu_thread_info *thread, uint64_t pc,
		   struct operand *operand)
{
	uint64_t *number = table_at(&code->index, mix(thread->space, pc / BLOCK_SIZE));
	const struct block *block;

	if (!*number) {
		list_add(&code->blocks, { .runtime_from = UINT64_MAX });
		*number = code->blocks.count;
		if (thread->standing != DETPMU_GONE)
			read_block(code, thread, pc - pc % BLOCK_SIZE, list_last(&code->blocks));
	}
	block = &code->blocks.at[*number - 1];
	*operand = decode_once(&block->bytes[pc % BLOCK_SIZE], pc);
	return pc >= block->runtime_from ? OWNER_RUNTIME : block->owner;
}
