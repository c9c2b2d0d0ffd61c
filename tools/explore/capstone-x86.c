// SPDX-License-Identifier: GPL-2.0
/*
 * Operands by way of Capstone's Intel syntax. The text is the same in each of its
 * versions, as the detailed structures are not, and needs no header to build.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "../message.h"
#include "../optional.h"
#include "decode-x86.h"

#define CS_ARCH_X86	3
#define CS_MODE_64	(1 << 3)
#define MNEMONIC_SIZE	32
#define REGISTERS	"rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15"

/* The start of cs_insn. The instruction's bytes follow, then its mnemonic and its operands. */
struct cs_insn {
	unsigned int id;
	uint64_t address;
	uint16_t size;
	char rest[];
};

static struct {
	int (*open)(int architecture, int mode, size_t *handle);
	struct cs_insn *(*malloc)(size_t handle);
	bool (*disasm_iter)(size_t handle, const uint8_t **code, size_t *size, uint64_t *address,
			    struct cs_insn *instruction);
	size_t handle;
	struct cs_insn *instruction;
	const char *mnemonic;
} cs;

static bool load(void)
{
	static const struct optional_function functions[] = {
		{ "cs_open", &cs.open },
		{ "cs_malloc", &cs.malloc },
		{ "cs_disasm_iter", &cs.disasm_iter },
		{ NULL, NULL },
	};
	static bool tried;
	size_t bytes;

	if (tried)
		return cs.instruction;
	tried = true;
	if (optional_load("libcapstone.so.5", functions))
		bytes = 24;
	else if (optional_load("libcapstone.so.4", functions))
		bytes = 16;
	else
		return false;
	if (cs.open(CS_ARCH_X86, CS_MODE_64, &cs.handle))
		return false;
	cs.instruction = allocated(cs.malloc(cs.handle));
	cs.mnemonic = cs.instruction->rest + bytes;
	return true;
}

/* The number, from 1, of the first of the space-separated @words that @text starts with. */
static unsigned int starts_with(const char *text, const char *words)
{
	for (unsigned int number = 1; *words; number++) {
		size_t length = strcspn(words, " ");

		if (!strncmp(text, words, length))
			return number;
		words += length + !!words[length];
	}
	return 0;
}

/* @text is as in "rax + rcx*4 - 0x10]". Fails for a vector of indexes or a short address. */
static bool parse_address(const char *text, uint64_t next_pc, struct operand *operand)
{
	for (int sign = 1;; text += sizeof(" + ") - 1) {
		unsigned int reg = starts_with(text, REGISTERS);
		size_t length = strcspn(text, " ]");
		bool scaled = length > 2 && text[length - 2] == '*';

		if (reg && (scaled || operand->base != NO_REGISTER)) {
			operand->index = reg - 1;
			operand->scale = scaled ? text[length - 1] - '0' : 1;
		} else if (reg) {
			operand->base = reg - 1;
		} else if (starts_with(text, "rip")) {
			operand->offset += next_pc;
		} else if (*text >= '0' && *text <= '9') {
			operand->offset += sign * strtoull(text, NULL, 0);
		} else if (!starts_with(text, "riz")) {
			return false;
		}
		text += length;
		if (*text != ' ')
			return true;
		sign = text[1] == '-' ? -1 : 1;
	}
}

/* For an instruction whose first operand is in memory. */
static enum touch touch_of_first(const char *mnemonic)
{
	if (starts_with(mnemonic, "cmpxchg btc btr bts"))
		return TOUCH_UPDATE;
	if (starts_with(mnemonic, "mov vmov kmov stos set pextr vpextr extract vextract") ||
	    starts_with(mnemonic, "fst fist fnst fxsave xsave stm vstm"))
		return TOUCH_WRITE;
	if (starts_with(mnemonic, "cmp test bt push jmp mul imul div idiv f ldm vldm xrstor"))
		return TOUCH_READ;
	return TOUCH_UPDATE;
}

static void parse(const char *mnemonic, const char *operands, uint64_t next_pc,
		  struct operand *operand)
{
	const char *bracket = strchr(operands, '['), *comma = strchr(operands, ',');
	const char *name = strrchr(mnemonic, ' '), *start = bracket;
	unsigned int width;

	name = name ? name + 1 : mnemonic;
	if (starts_with(name, "syscall call"))
		operand->touch = *name == 's' ? TOUCH_SYSCALL : TOUCH_CALL;
	if (operand->touch || !bracket || starts_with(name, "lea nop prefetch") ||
	    !parse_address(bracket + 1, next_pc, operand))
		return;

	while (start > operands && start[-1] != ',')
		start--;
	width = starts_with(start + (*start == ' '), "byte word dword qword xmm ymm zmm");
	operand->size = width ? 1U << (width - 1) : sizeof(long);
	if (starts_with(mnemonic, "rep"))
		operand->size = STRING_SIZE;
	if (bracket - start > 3 && starts_with(bracket - 3, "fs: gs:"))
		operand->segment = bracket[-3] == 'f' ? DETPMU_X86_FS_BASE : DETPMU_X86_GS_BASE;

	if (strstr(mnemonic, "lock ") || starts_with(name, "xchg"))
		operand->touch = TOUCH_ATOMIC;
	else
		operand->touch = comma && comma < bracket ? TOUCH_READ : touch_of_first(name);
}

bool decode_by_capstone(const uint8_t code[CODE_BYTES], uint64_t pc, struct operand *operand)
{
	size_t size = CODE_BYTES;

	if (!load() || !cs.disasm_iter(cs.handle, &code, &size, &pc, cs.instruction))
		return false;
	*operand = NO_OPERAND;
	parse(cs.mnemonic, cs.mnemonic + MNEMONIC_SIZE, pc, operand);
	return true;
}
