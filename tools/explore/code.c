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
	const struct runtime *runtime;	/* if it is of the program itself */
};

struct code {
	struct table index;	/* of @blocks, from 1 */
	struct {
		struct block *at;
		size_t count;
	} blocks;
	struct table origins;	/* of each shared file: where its start was first seen */

	/* Of the thread that was entered last. */
	pid_t tid;
	uint32_t space;
	int memory;
	struct maps maps;
	bool reread;		/* for an address that they lacked, since it was entered */
	const struct runtime *runtime;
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
	table_free(&code->origins);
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
	code->reread = false;
	if (code->memory >= 0 && code->space == thread->space)
		return;
	leave(code);
	code->space = thread->space;
	snprintf(path, sizeof(path), "/proc/%d/mem", code->tid);
	code->memory = open(path, O_RDONLY | O_CLOEXEC);
	maps_read(&code->maps, code->tid);
	code->runtime = runtime_of(&code->maps, code->tid);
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
		block->runtime = code->runtime;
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
		list_add(&code->blocks, { 0 });
		*number = code->blocks.count;
		read_block(code, pc - pc % BLOCK_SIZE, list_last(&code->blocks));
	}
	block = &code->blocks.at[*number - 1];
	*operand = decode_once(&block->bytes[pc % BLOCK_SIZE], pc);
	return block->runtime ? runtime_owner_at(block->runtime, pc) : block->owner;
}

bool code_is_shared(struct code *code, uint64_t *address)
{
	const struct mapping *mapping = maps_find_any(&code->maps, *address);
	uint64_t *origin;

	if (!mapping && !code->reread) {
		code->reread = true;
		maps_read(&code->maps, code->tid);
		mapping = maps_find_any(&code->maps, *address);
	}
	if (!mapping || !mapping->shared)
		return false;
	origin = table_at(&code->origins, mix((uintptr_t)mapping->file, mapping->inode));
	if (!*origin)
		*origin = mapping->start - mapping->offset;
	*address += *origin - (mapping->start - mapping->offset);
	return true;
}
