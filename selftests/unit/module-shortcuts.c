// SPDX-License-Identifier: GPL-2.0
/*
 * The module's x86 shortcuts, against this processor. It steps each instruction with the trap
 * flag, in memory of which the shortcuts have a copy. Every flag must agree, defined or not.
 */
#include "harness.h"

#ifdef __x86_64__

#include <asm/processor-flags.h>
#include <signal.h>
#include <sys/mman.h>

#include "shortcuts.h"

/* From linux/signal.h, which cannot be included beside signal.h. */
#define SS_AUTODISARM	INT32_MIN

#define INSTRUCTIONS	1000000
#define STRETCHES	3000
#define MAX_BUDGET	64

#define ANY_FLAGS	(X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_AF | X86_EFLAGS_ZF | \
			 X86_EFLAGS_SF | X86_EFLAGS_DF | X86_EFLAGS_OF)
#define STEP_FLAGS	(X86_EFLAGS_FIXED | X86_EFLAGS_IF | X86_EFLAGS_TF)

/* The thread's memory. */

/* ALIAS is the code again, as a compiler at run time maps it. */
enum { BELOW, CODE, DATA, READ_ONLY, HOLE, ALIAS, ABOVE, PAGES };

static u8 *memory;
static u8 copy[HOLE * PAGE_SIZE];
static bool faulted_here;	/* an access was refused, and lay in these pages */

static unsigned long page(unsigned int number)
{
	return (unsigned long)memory + number * PAGE_SIZE;
}

static u8 *in_copy(unsigned long address, bool writes)
{
	unsigned long offset = address - page(0), number = offset / PAGE_SIZE;

	if (number == ALIAS)
		return copy + CODE * PAGE_SIZE + offset % PAGE_SIZE;
	if (number == CODE || number == DATA || (number == READ_ONLY && !writes))
		return copy + offset;
	return NULL;
}

static bool faults(unsigned long address, unsigned int size, bool writes)
{
	if (in_copy(address, writes) && in_copy(address + size - 1, writes))
		return false;
	faulted_here = address >= page(0) && address <= page(PAGES) - size;
	return true;
}

int user_read(unsigned long *value, const void *address, unsigned int size)
{
	*value = 0;
	if (faults((unsigned long)address, size, false))
		return -1;
	memcpy(value, in_copy((unsigned long)address, false), size);
	return 0;
}

int user_write(unsigned long value, void *address, unsigned int size)
{
	if (faults((unsigned long)address, size, true))
		return -1;
	memcpy(in_copy((unsigned long)address, true), &value, size);
	return 0;
}

/* For both the processor and the shortcuts, as far as it can be written. */
static void put(unsigned long address, const void *bytes, size_t size)
{
	while (size && !in_copy(address + size - 1, true))
		size--;
	if (!size || !in_copy(address, true))
		return;
	memcpy(in_copy(address, true), bytes, size);
	memcpy(memory + (address - page(0)), bytes, size);
}

static void copy_memory(void)
{
	memcpy(copy + PAGE_SIZE, memory + PAGE_SIZE, sizeof(copy) - PAGE_SIZE);
}

/* The processor. */

unsigned long own_stack, own_ip;

asm(".pushsection .text\n"
	"enter_thread:\n"
	".irp reg, rbx, rbp, r12, r13, r14, r15; push %\\reg; .endr\n"
	"mov %rsp, own_stack(%rip); lea 1f(%rip), %rax; mov %rax, own_ip(%rip)\n"
	"mov %ss, %eax; push %rax; push 32(%rdi); push 136(%rdi)\n"
	"mov %cs, %eax; push %rax; push 128(%rdi)\n"
	".irp n, 8, 9, 10, 11, 12, 13, 14, 15; mov 8 * \\n(%rdi), %r\\n; .endr\n"
	"mov (%rdi), %rax; mov 8(%rdi), %rcx; mov 16(%rdi), %rdx; mov 24(%rdi), %rbx\n"
	"mov 40(%rdi), %rbp; mov 48(%rdi), %rsi; mov 56(%rdi), %rdi\n"
	"iretq\n"
	"1:\n"
	".irp reg, r15, r14, r13, r12, rbp, rbx; pop %\\reg; .endr\n"
	"ret\n"
	".popsection");

static struct pt_regs *volatile stepping;
static volatile int last_signal;

static void on_signal(int number, siginfo_t *info, void *context)
{
	static const int places[] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
				      REG_RSI, REG_RDI, REG_R8, REG_R9, REG_R10, REG_R11,
				      REG_R12, REG_R13, REG_R14, REG_R15 };
	greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
	struct pt_regs *regs = stepping;

	if (!regs)
		abort();
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		regs->gpr[i] = saved[places[i]];
	regs->ip = saved[REG_RIP];
	regs->flags = saved[REG_EFL] & ~X86_EFLAGS_RF;
	last_signal = number;
	saved[REG_RIP] = (greg_t)own_ip;
	saved[REG_RSP] = (greg_t)own_stack;
	saved[REG_EFL] = 0;
}

/* Returns SIGTRAP if the instruction completed. */
static int step(struct pt_regs *regs)
{
	stepping = regs;
	enter_thread(regs);
	stepping = NULL;
	return last_signal;
}

static void set_up(void)
{
	static const int signals[] = { SIGTRAP, SIGSEGV, SIGBUS, SIGILL, SIGFPE };
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK };
	static u8 room[1 << 18];
	/* A random stack pointer may lie in it, which must not be taken for a handler's. */
	stack_t stack = { .ss_sp = room, .ss_size = sizeof(room), .ss_flags = SS_AUTODISARM };

	CHECK(!sigaltstack(&stack, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		CHECK(!sigaction(signals[i], &action, NULL));

	/* Low, so that a displacement alone can reach it, and the same in each run. */
	memory = mmap((void *)0x30000000, PAGES * PAGE_SIZE, PROT_NONE,
		      MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	CHECK(memory != MAP_FAILED);
	CHECK(!mprotect(memory + PAGE_SIZE, (HOLE - CODE) * PAGE_SIZE, PROT_READ | PROT_WRITE));
	CHECK(mremap(memory + CODE * PAGE_SIZE, 0, PAGE_SIZE, MREMAP_MAYMOVE | MREMAP_FIXED,
		     memory + ALIAS * PAGE_SIZE) != MAP_FAILED);
	for (size_t i = PAGE_SIZE; i < sizeof(copy); i++)
		memory[i] = below(256);
	copy_memory();
	CHECK(!mprotect(memory + CODE * PAGE_SIZE, PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC));
	CHECK(!mprotect(memory + READ_ONLY * PAGE_SIZE, PAGE_SIZE, PROT_READ));
}

/* Comparing. */

static struct detpmu_progress take_shortcuts(struct pt_regs *regs, u32 budget, bool accesses)
{
	struct detpmu_arch arch = { .open_page = page(CODE), .ip = regs->ip };
	struct detpmu_progress progress = { 0 };
	bool any;

	faulted_here = false;
	any = detpmu_arch_shortcuts(&arch, regs, budget, accesses, &progress);
	EQUAL(any, progress.completed > 0);
	CHECK(progress.completed <= budget);
	EQUAL(arch.ip, regs->ip);
	return progress;
}

static bool at_conditional(const struct pt_regs *regs)
{
	const u8 *code = memory + (regs->ip - page(0));

	while (*code == 0x64 || (*code & 0xf0) == 0x40)
		code++;
	return (*code & 0xf0) == 0x70 || (*code == 0x0f && (code[1] & 0xf0) == 0x80);
}

static void check_same(const struct pt_regs *soft, const struct pt_regs *real)
{
	for (int i = 0; i < 16; i++) {
		if (soft->gpr[i] != real->gpr[i])
			fail_at(__FILE__, __LINE__, "register %d is %#lx, not %#lx", i,
				soft->gpr[i], real->gpr[i]);
	}
	EQUAL(soft->ip, real->ip);
	EQUAL(soft->flags, real->flags);
	CHECK(!memcmp(copy + PAGE_SIZE, memory + PAGE_SIZE, (READ_ONLY - CODE) * PAGE_SIZE));
}

/* Returns how many instructions were done. A refusal is thus seen to change nothing. */
static u32 compare(const struct pt_regs *start, u32 budget)
{
	struct pt_regs soft = *start, real = *start;
	struct detpmu_progress progress;
	u32 branches = 0, since = 0;
	unsigned long code[2];

	memcpy(code, in_copy(start->ip, false), sizeof(code));
	describe_case("up to %u instructions at %#lx: %016lx%016lx", budget, start->ip,
		      __builtin_bswap64(code[0]), __builtin_bswap64(code[1]));
	progress = take_shortcuts(&soft, budget, true);
	for (u32 i = 0; i < progress.completed; i++) {
		bool conditional;

		EQUAL(ALIGN_DOWN(real.ip, PAGE_SIZE), page(CODE));
		conditional = at_conditional(&real);
		branches += conditional;
		since = conditional ? 0 : since + 1;
		EQUAL(step(&real), SIGTRAP);
	}
	if (faulted_here)
		EQUAL(step(&real), SIGSEGV);
	check_same(&soft, &real);
	EQUAL(progress.branches, branches);
	EQUAL(progress.since, since);
	return progress.completed;
}

/* Inventing instructions. */

#define ESCAPED		0x100	/* follows 0f */
#define NR_OPCODES	0x200
#define ALL		0xff

/* All that the module is to accept. The masks are of a ModRM byte's middle field. */
static const struct family {
	u16 first, last;
	u8 with_register, with_memory;
	bool no_access;
} families[] = {
#define ARITHMETIC(first)	{ first, (first) + 3, ALL, ALL }, { (first) + 4, (first) + 5 }
	ARITHMETIC(0x00), ARITHMETIC(0x08), ARITHMETIC(0x10), ARITHMETIC(0x18),
	ARITHMETIC(0x20), ARITHMETIC(0x28), ARITHMETIC(0x30), ARITHMETIC(0x38),
	{ 0x50, 0x5f }, { 0x63, 0x63, ALL, ALL }, { 0x69, 0x69, ALL, ALL },
	{ 0x6b, 0x6b, ALL, ALL }, { 0x70, 0x7f }, { 0x80, 0x81, ALL, ALL },
	{ 0x83, 0x85, ALL, ALL }, { 0x88, 0x8b, ALL, ALL }, { 0x8d, 0x8d, 0, ALL, true },
	{ 0x90, 0x90 }, { 0x98, 0x98 }, { 0xa8, 0xa9 }, { 0xb8, 0xbf }, { 0xc1, 0xc1, 0xb0 },
	{ 0xc3, 0xc3 }, { 0xc6, 0xc7, 0x01, 0x01 }, { 0xc9, 0xc9 }, { 0xd1, 0xd1, 0xb0 },
	{ 0xd3, 0xd3, 0xb0 }, { 0xe8, 0xe9 }, { 0xeb, 0xeb }, { 0xf6, 0xf7, 0x0d, 0x0d },
	{ 0xff, 0xff, 0x17, 0x17 }, { ESCAPED | 0x1f, ESCAPED | 0x1f, 0x01, 0x01, true },
	{ ESCAPED | 0x40, ESCAPED | 0x4f, ALL, ALL }, { ESCAPED | 0x80, ESCAPED | 0x8f },
	{ ESCAPED | 0x90, ESCAPED | 0x9f, ALL, ALL }, { ESCAPED | 0xaf, ESCAPED | 0xaf, ALL, ALL },
	{ ESCAPED | 0xb6, ESCAPED | 0xb7, ALL, ALL }, { ESCAPED | 0xbe, ESCAPED | 0xbf, ALL, ALL },
};

static const struct family *family_of(unsigned int opcode)
{
	static const struct family *known[NR_OPCODES];

	if (known[families[0].first])
		return known[opcode];
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		for (unsigned int each = families[i].first; each <= families[i].last; each++)
			known[each] = &families[i];
	}
	return known[opcode];
}

static bool takes_halves(unsigned int opcode)
{
	if (opcode < 0x40)
		return opcode % 8 == 1 || opcode % 8 == 3 || opcode % 8 == 5;
	return opcode < ESCAPED && strchr("\x81\x83\x85\x89\x8b\xc7", (int)opcode);
}

enum prefixes { BARE, REX, REX_W, FS, HALVES, ODD, NR_PREFIXES };

struct instruction {
	u8 code[32];
	u8 length;	/* up to the end of any displacement */
	enum prefixes prefixes;
	u8 rex, modrm, sib;
	u16 opcode;
};

/* Often at the edge of a size. */
static unsigned long any_value(void)
{
	static const u8 edges[] = { 0, 4, 5, 6, 7, 8, 15, 16, 31, 32, 47, 63 };
	unsigned long near;

	if (below(2))
		return any_number();
	near = BIT(ONE_OF(edges)) + below(4) - 2;
	return below(4) ? near : -near;
}

static unsigned long any_address(void)
{
	if (!below(8))
		return page(1 + below(PAGES - 1)) - below(10);
	return page(below(8) ? DATA : CODE + below(ABOVE - CODE)) + below(PAGE_SIZE);
}

/* With a value there that is worth reading. */
static unsigned long any_operand(void)
{
	unsigned long address = any_address(), value = any_value();

	put(address, &value, sizeof(value));
	return address;
}

static struct pt_regs any_state(void)
{
	struct pt_regs regs = { .flags = (below(1 << 12) & ANY_FLAGS) | STEP_FLAGS };
	static unsigned long values[64], next;

	regs.ip = page(CODE) + below(PAGE_SIZE - MAX_INSN_SIZE + 1);
	/* Drawing all sixteen anew would take a third of the test's time. */
	for (int i = 0; i < 4; i++)
		values[next++ % ARRAY_SIZE(values)] = any_value();
	memcpy(regs.gpr, &values[below(ARRAY_SIZE(values) - 15)], sizeof(regs.gpr));
	if (below(8)) {
		regs.sp = any_operand();
		regs.bp = any_operand();
	}
	return regs;
}

static void add_prefixes(struct instruction *insn)
{
	static const u8 odd[] = { 0x26, 0x2e, 0x36, 0x3e, 0x41, 0x48, 0x64, 0x64, 0x65, 0x66, 0x66,
				  0x67, 0xf0, 0xf2, 0xf3 };

	insn->prefixes = below(30) ? below(ODD) : ODD;
	for (int left = insn->prefixes == ODD ? 1 + (int)below(3) : 0; left; left--)
		insn->code[insn->length++] = ONE_OF(odd);
	if (insn->prefixes == FS)
		insn->code[insn->length++] = 0x64;
	if (insn->prefixes == HALVES)
		insn->code[insn->length++] = 0x66;
	if (insn->prefixes == REX || insn->prefixes == REX_W)
		insn->rex = (insn->prefixes == REX ? 0x40 : 0x48) + below(8);
	else if (insn->prefixes != BARE && below(2))
		insn->rex = 0x40 + below(insn->prefixes == HALVES ? 8 : 16);
	if (insn->rex)
		insn->code[insn->length++] = insn->rex;
}

static bool is_prefix(unsigned int opcode)
{
	return opcode == 0x0f || opcode == 0x64 || opcode == 0x66 || opcode == 0xf3 ||
	       (opcode & ~0xfU) == 0x40;
}

static void add_opcode(struct instruction *insn)
{
	bool known = below(30) || insn->prefixes == HALVES;

	do
		insn->opcode = below(NR_OPCODES);
	while (is_prefix(insn->opcode) || !family_of(insn->opcode) == known ||
	       (insn->prefixes == HALVES && !takes_halves(insn->opcode)));
	if (insn->opcode & ESCAPED)
		insn->code[insn->length++] = 0x0f;
	insn->code[insn->length++] = (u8)insn->opcode;
}

/* Choose a register, or else the displacement, so that the operand is in or near our pages. */
static void add_address(struct instruction *insn, struct pt_regs *regs)
{
	unsigned int mod = insn->modrm >> 6, base = insn->modrm & 7, index = 4, scale = 0;
	unsigned long wanted = any_operand(), *solved = NULL, rest = 0, factor = 1;
	s32 displacement = mod == 1 ? (s8)any_value() : mod ? (s32)any_value() : 0;

	if (insn->prefixes == FS)
		wanted -= x86_fsbase_read_cpu();
	if (base == 4) {
		insn->sib = insn->code[insn->length++] = below(256);
		base = insn->sib & 7;
		index = (insn->sib >> 3 & 7) | (insn->rex & 2) << 2;
		scale = insn->sib >> 6;
	}
	if (!mod && base == 5) {
		mod = 2;
		if ((insn->modrm & 7) == 5)
			wanted -= regs->ip + insn->length + 4;
		displacement = (s32)(index == 4 ? wanted : any_value());
		solved = index == 4 ? NULL : &regs->gpr[index];
		factor = 1 << scale;
	} else {
		solved = &regs->gpr[base | (insn->rex & 1) << 3];
		if (index != 4 && solved == &regs->gpr[index])
			factor += 1 << scale;
		else if (index != 4)
			rest = regs->gpr[index] << scale;
	}
	if (solved)
		*solved = (long)(wanted - rest - displacement) / (long)factor;
	memcpy(insn->code + insn->length, &displacement, sizeof(displacement));
	insn->length += mod == 2 ? 4 : mod;
}

/* Put one at regs->ip. */
static struct instruction invent(struct pt_regs *regs, bool keep_registers)
{
	unsigned long constant = below(4) ? any_value() : below(66);
	struct instruction insn = { 0 };
	const struct family *family;

	add_prefixes(&insn);
	add_opcode(&insn);
	family = family_of(insn.opcode);
	if (!family || family->with_register || family->with_memory) {
		insn.modrm = below(3) ? below(0xc0) : 0xc0 + below(0x40);
		if (keep_registers && insn.modrm < 0xc0)
			insn.modrm = (insn.modrm & 0x38) | 5;
		insn.code[insn.length++] = insn.modrm;
		if (insn.modrm < 0xc0)
			add_address(&insn, regs);
	}
	memcpy(insn.code + insn.length, &constant, sizeof(constant));
	put(regs->ip, insn.code, insn.length + sizeof(constant));
	return insn;
}

/* What was compared. */
static struct {
	u8 fields[NR_OPCODES][ODD][2];	/* by whether the operand is in memory */
	bool faults[NR_OPCODES];
	bool addresses[3][256 + 8];	/* by mod, and by the SIB byte or else the r/m field */
	bool rexes[16];
	unsigned long total, odd;
} covered;

static void note_coverage(const struct instruction *insn)
{
	unsigned int mod = insn->modrm >> 6, rm = insn->modrm & 7;
	const struct family *family = family_of(insn->opcode);

	covered.total++;
	covered.odd += insn->prefixes == ODD;
	if (insn->prefixes == ODD)
		return;
	CHECK(family);
	covered.fields[insn->opcode][insn->prefixes][mod < 3] |= 1 << (insn->modrm >> 3 & 7);
	if (family->with_memory && !family->no_access && mod < 3)
		covered.addresses[mod][rm == 4 ? insn->sib : 256 + rm] = true;
	covered.rexes[insn->rex & 15] |= insn->rex > 0;
}

static void check_opcode_coverage(const struct family *family, unsigned int opcode)
{
	bool has_modrm = family->with_register || family->with_memory;
	bool on_stack = (opcode & ~0xfU) == 0x50 || opcode == 0xc3 || opcode == 0xc9 ||
			opcode == 0xe8;

	for (enum prefixes prefixes = BARE; prefixes < ODD; prefixes++) {
		const u8 *fields = covered.fields[opcode][prefixes];
		/* With REX it may be an exchange. */
		bool left_out = opcode == 0x90 && (prefixes == REX || prefixes == REX_W);

		if (prefixes == HALVES && !takes_halves(opcode))
			continue;
		describe_case("the coverage of opcode %#x with prefixes %d", opcode, prefixes);
		EQUAL(fields[0], family->with_register);
		EQUAL(fields[1], has_modrm ? family->with_memory : !left_out);
	}
	EQUAL(covered.faults[opcode], on_stack || (family->with_memory && !family->no_access));
}

static void check_coverage(void)
{
	for (unsigned int opcode = 0; opcode < NR_OPCODES; opcode++) {
		if (family_of(opcode))
			check_opcode_coverage(family_of(opcode), opcode);
	}
	describe_case("the coverage of addresses and prefixes");
	for (int mod = 0; mod < 3; mod++) {
		for (int form = 0; form < 256 + 8; form++)
			EQUAL(covered.addresses[mod][form], form != 256 + 4);
	}
	CHECK(!memchr(covered.rexes, false, sizeof(covered.rexes)));
	CHECK(covered.odd > 100);
}

TEST(a_million_instructions)
{
	set_up();
	for (int tries = 0; covered.total < INSTRUCTIONS; tries++) {
		struct pt_regs regs = any_state();
		struct instruction insn = invent(&regs, false);

		CHECK(tries < 2 * INSTRUCTIONS);
		if (compare(&regs, 1))
			note_coverage(&insn);
		else if (faulted_here && insn.prefixes != ODD)
			covered.faults[insn.opcode] = true;
	}
	check_coverage();
}

/* The flags and the copy of the code must carry over from one instruction to the next. */
TEST(stretches)
{
	unsigned long done = 0;

	set_up();
	for (int round = 0; round < STRETCHES; round++) {
		struct pt_regs start = any_state(), regs = start;

		/* Keep those that are accepted, and that go on nearby. */
		for (int i = 0; i < MAX_BUDGET; i++) {
			struct pt_regs after = regs;

			invent(&after, true);
			if (take_shortcuts(&after, 1, true).completed &&
			    after.ip - regs.ip + 128 < 256 && after.ip - page(CODE) < PAGE_SIZE)
				regs = after;
		}
		copy_memory();
		done += compare(&start, 1 + below(MAX_BUDGET));
	}
	CHECK(done > 10UL * STRETCHES);
}

#define CODE_IS(text)	(const u8 *)(text), sizeof(text) - 1

static struct pt_regs place(const u8 *code, size_t length)
{
	struct pt_regs regs = any_state();

	regs.ip = page(CODE) + below(PAGE_SIZE - 2UL * MAX_INSN_SIZE);
	regs.sp = regs.bx = page(DATA) + 64;
	put(regs.ip, code, length);
	return regs;
}

static u32 compare_code(const u8 *code, size_t length)
{
	struct pt_regs regs = place(code, length);

	return compare(&regs, 1);
}

TEST(prefixes_that_only_pad)
{
	set_up();
	EQUAL(compare_code(CODE_IS("\x66\x90")), 1);
	EQUAL(compare_code(CODE_IS("\x66\x0f\x1f\x44\0\0")), 1);
	EQUAL(compare_code(CODE_IS("\x66\x2e\x0f\x1f\x84\0\0\0\0\0")), 1);
	EQUAL(compare_code(CODE_IS("\xf3\x0f\x1e\xfa")), 1);	/* endbr64 */
	EQUAL(compare_code(CODE_IS("\xf3\x0f\x1e\xc8")), 0);	/* rdsspd %eax */
	EQUAL(compare_code(CODE_IS("\xf3\x90")), 0);		/* pause */
	EQUAL(compare_code(CODE_IS("\x66\x41\x90")), 0);	/* xchg %ax, %r8w */
	EQUAL(compare_code(CODE_IS("\xf0\x01\x03")), 0);	/* lock add %eax, (%rbx) */
}

/* Each has an instruction of its own in the module. */
TEST(shifts_by_each_constant)
{
	static const u8 modrms[] = { 0xe2, 0xea, 0xfa };

	set_up();
	for (unsigned int i = 0; i < 256 * 2 * 3 * 20; i++) {
		unsigned int count = i % 256, wide = i / 256 % 2;
		const u8 code[] = { 0x40 | wide << 3, 0xc1, modrms[i / 512 % 3], count };

		EQUAL(compare_code(code, sizeof(code)), count != 1 && count < 32U << wide);
	}
}

TEST(code_that_changes_itself)
{
	set_up();
	for (int round = 0; round < 1000; round++) {
		/* mov %al, (%rbx); mov $0, %ecx */
		struct pt_regs regs = place(CODE_IS("\x88\x03\xb9\0\0\0\0"));

		regs.bx = regs.ip + 3 + (round % 2 ? page(ALIAS) - page(CODE) : 0);
		EQUAL(compare(&regs, 2), 2);
	}
}

/* Another page may not be executable. */
TEST(only_on_the_open_page)
{
	struct pt_regs regs;

	set_up();
	memset(memory + CODE * PAGE_SIZE, 0x90, 2 * PAGE_SIZE);
	copy_memory();
	regs = place(CODE_IS(""));
	regs.ip = page(DATA) - 200;
	EQUAL(compare(&regs, 256), 200 - MAX_INSN_SIZE + 1);
	regs = place(CODE_IS("\xff\xe3"));			/* jmp *%rbx */
	EQUAL(compare(&regs, 256), 1);
}

TEST(no_access_when_forbidden_or_checked_for_alignment)
{
	set_up();
	for (int round = 0; round < 20000; round++) {
		struct pt_regs start = any_state(), regs;
		struct instruction insn = invent(&start, false);
		const struct family *family = family_of(insn.opcode);
		bool by_flag = round % 2;

		start.flags |= by_flag ? X86_EFLAGS_AC : 0;
		regs = start;
		describe_case("opcode %#x, ModRM %#x", insn.opcode, insn.modrm);
		if (take_shortcuts(&regs, 1, by_flag).completed) {
			CHECK(!family->with_memory || family->no_access || insn.modrm >= 0xc0);
			regs = start;
		}
		check_same(&regs, &start);
	}
}

#else

TEST(a_million_instructions)
{
	SKIP("they are compared with this processor, which is not an x86-64");
}

#endif
