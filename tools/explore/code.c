// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "code.h"
#include "debuginfo.h"
#include "runtime.h"
#include "table.h"
#include "util.h"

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

	/* Of the thread that was entered last. */
	pid_t tid;
	uint32_t space;
	int memory;
	struct maps maps;
	uint64_t runtime_from;
};

struct code *code_open(void)
{
	struct code *code = allocated(calloc(1, sizeof(*code)));

	code->memory = -1;
	return code;
}

static void leave(struct code *code)
{
	if (code->memory >= 0)
		close(code->memory);
	maps_free(&code->maps);
}

void code_close(struct code *code)
{
	table_free(&code->index);
	list_free(&code->blocks);
	leave(code);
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

void code_enter(struct code *code, const struct detpmu_thread_info *thread)
{
	char path[32];

	code->tid = detpmu_thread_state(thread->handle)->tid;
	if (code->memory >= 0 && code->space == thread->space)
		return;
	leave(code);
	code->space = thread->space;
	snprintf(path, sizeof(path), "/proc/%d/mem", code->tid);
	code->memory = open(path, O_RDONLY | O_CLOEXEC);
	maps_read(&code->maps, code->tid);
	code->runtime_from = runtime_start(&code->maps, code->tid);
}

static void read_block(struct code *code, uint64_t address, struct block *block)
{
	const struct mapping *mapping;

	if (pread(code->memory, block->bytes, sizeof(block->bytes), (off_t)address) <= 0)
		return;
	if (!maps_find(&code->maps, address))
		maps_read(&code->maps, code->tid);
	mapping = maps_find(&code->maps, address);
	if (!mapping)
		return;
	block->owner = runtime_owner(mapping->file);
	if (mapping->file == code->maps.program)
		block->runtime_from = code->runtime_from;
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

enum owner code_at(struct code *code, uint64_t pc, struct operand *operand)
{
	uint64_t *number = table_at(&code->index, mix(code->space, pc / BLOCK_SIZE));
	const struct block *block;

	if (!*number) {
		list_add(&code->blocks, { .runtime_from = UINT64_MAX });
		*number = code->blocks.count;
		read_block(code, pc - pc % BLOCK_SIZE, list_last(&code->blocks));
	}
	block = &code->blocks.at[*number - 1];
	*operand = decode_once(&block->bytes[pc % BLOCK_SIZE], pc);
	return pc >= block->runtime_from ? OWNER_RUNTIME : block->owner;
}
