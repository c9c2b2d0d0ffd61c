// SPDX-License-Identifier: GPL-2.0
/* The x86 decoder against operands that are worked out from the assembly. Prints TAP. */
#include <stdio.h>

#include "../../tools/decode/include/decode.h"

#define PC	0x400000
/* Register n holds this. */
#define R(n)	(0x10000ULL << (n))

static const struct example {
	const char *assembly;
	uint8_t code[CODE_BYTES];
	uint8_t touch, size;
	uint64_t address;
} examples[] = {
	{ "mov 16(%rip),%eax", "\x8b\x05\x10", TOUCH_READ, 4, PC + 6 + 16 },
	{ "movl $1,16(%rip)", "\xc7\x05\x10\0\0\0\x01", TOUCH_WRITE, 4, PC + 10 + 16 },
	{ "cmpb $0,-1(%rip)", "\x80\x3d\xff\xff\xff\xff", TOUCH_READ, 1, PC + 7 - 1 },
	{ "addq $1,-8(%rbp)", "\x48\x83\x45\xf8\x01", TOUCH_UPDATE, 8, R(5) - 8 },
	{ "mov %ax,2(%r12,%r9,4)", "\x66\x43\x89\x44\x8c\x02", TOUCH_WRITE, 2,
	  R(12) + 4 * R(9) + 2 },
	{ "mov %fs:40,%rax", "\x64\x48\x8b\x04\x25\x28", TOUCH_READ, 8, R(17) + 40 },
	{ "lock cmpxchg %edx,(%rdi)", "\xf0\x0f\xb1\x17", TOUCH_ATOMIC, 4, R(7) },
	{ "xchg %eax,(%rdi)", "\x87\x07", TOUCH_ATOMIC, 4, R(7) },
	{ "movzbl (%rsi),%eax", "\x0f\xb6\x06", TOUCH_READ, 1, R(6) },
	{ "movups %xmm0,(%rbx)", "\x0f\x11\x03", TOUCH_WRITE, 16, R(3) },
	{ "rep stosb", "\xf3\xaa", TOUCH_WRITE, STRING_SIZE, R(7) },
	{ "repz cmpsb", "\xf3\xa6", TOUCH_READ, STRING_SIZE, R(6) },
	{ "movsq", "\x48\xa5", TOUCH_WRITE, 8, R(7) },
	{ "movss %xmm0,(%rbx)", "\xf3\x0f\x11\x03", TOUCH_WRITE, 4, R(3) },
	{ "vmovdqu %ymm0,(%rdi)", "\xc5\xfe\x7f\x07", TOUCH_WRITE, 32, R(7) },
	{ "vpcmpeqb (%rdi),%ymm0,%ymm1", "\xc5\xfd\x74\x0f", TOUCH_READ, 32, R(7) },
	{ "vmovdqu64 %zmm0,64(%rdi)", "\x62\xf1\xfe\x48\x7f\x47\x01", TOUCH_WRITE, 64, R(7) + 64 },
	{ "testb $1,(%rdi)", "\xf6\x07\x01", TOUCH_READ, 1, R(7) },
	{ "roll (%rdi)", "\xd1\x07", TOUCH_UPDATE, 4, R(7) },
	{ "sete (%rdi)", "\x0f\x94\x07", TOUCH_WRITE, 1, R(7) },
	{ "lock addl $0,(%rsp)", "\xf0\x83\x04\x24", TOUCH_ATOMIC, 4, R(4) },
	{ "fldl (%rax)", "\xdd\x00", TOUCH_READ, 8, R(0) },
	{ "fstpl (%rax)", "\xdd\x18", TOUCH_WRITE, 8, R(0) },
	{ "jmp *8(,%rcx,8)", "\xff\x24\xcd\x08", TOUCH_READ, 8, 8 * R(1) + 8 },
	{ "prefetcht0 (%rdi)", "\x0f\x18\x0f", TOUCH_NONE, 0, 0 },
	{ "vpgatherdd %ymm2,(%rax,%ymm1),%ymm0", "\xc4\xe2\x6d\x90\x04\x08", TOUCH_NONE, 0, 0 },
	{ "(no instruction)", "\x06", TOUCH_NONE, 0, 0 },
	{ "lea 8(%rdi),%rax", "\x48\x8d\x47\x08", TOUCH_NONE, 0, 0 },
	{ "nopl (%rax)", "\x0f\x1f\x00", TOUCH_NONE, 0, 0 },
	{ "add %eax,%ebx", "\x01\xc3", TOUCH_NONE, 0, 0 },
	{ "call *(%rax)", "\xff\x10", TOUCH_CALL, 0, 0 },
	{ "syscall", "\x0f\x05", TOUCH_SYSCALL, 0, 0 },
	{ 0 },
};

#define UNKNOWN		{ { 0 } }, -1

static const struct footprint {
	const char *assembly;
	uint8_t code[CODE_BYTES];
	struct extent extents[DECODE_EXTENTS];
	int count;
} footprints[] = {
	{ "add %eax,%ebx", "\x01\xc3", { { 0 } }, 0 },
	{ "mov (%rdi),%eax", "\x8b\x07", { { R(7), 4, false } }, 1 },
	{ "push %rbx", "\x53", { { R(4) - 8, 8, true } }, 1 },
	{ "push (%rdi)", "\xff\x37", { { R(7), 8, false }, { R(4) - 8, 8, true } }, 2 },
	{ "call *8(%rbx)", "\xff\x53\x08", { { R(3) + 8, 8, false }, { R(4) - 8, 8, true } }, 2 },
	{ "ret", "\xc3", { { R(4), 8, false } }, 1 },
	{ "leave", "\xc9", { { R(5), 8, false } }, 1 },
	{ "rep stosq", "\xf3\x48\xab", { { R(7), 8 * R(1), true } }, 1 },
	{ "rep movsb", "\xf3\xa4", { { R(7), R(1), true }, { R(6), R(1), false } }, 2 },
	{ "repz cmpsb", "\xf3\xa6", UNKNOWN },
	{ "bt %eax,(%rdi)", "\x0f\xa3\x07", UNKNOWN },
	{ "rdtsc", "\x0f\x31", UNKNOWN },
	{ "mov %db6,%rax", "\x0f\x21\xf0", UNKNOWN },
	{ "vpgatherdd %ymm2,(%rax,%ymm1),%ymm0", "\xc4\xe2\x6d\x90\x04\x08", UNKNOWN },
	{ 0 },
};

static bool has_footprint(const struct footprint *footprint, const struct detpmu_regs *regs)
{
	struct operand operand = decode(footprint->code, PC);
	struct extent extents[DECODE_EXTENTS];
	bool right = decode_extents(&operand, regs, extents) == footprint->count;

	for (int i = 0; right && i < footprint->count; i++)
		right = extents[i].address == footprint->extents[i].address &&
			extents[i].size == footprint->extents[i].size &&
			extents[i].writes == footprint->extents[i].writes;
	return right;
}

int main(void)
{
	struct detpmu_regs regs;
	bool right = true;

	printf("TAP version 13\n1..1\n");
	for (int n = 0; n < DETPMU_X86_NR_REGS; n++)
		regs.r[n] = R(n);
	for (const struct example *example = examples; example->assembly; example++) {
		struct operand operand = decode(example->code, PC);

		if (operand.touch != example->touch || operand.size != example->size ||
		    (example->size && operand_address(&operand, &regs) != example->address)) {
			printf("# wrong: %s\n", example->assembly);
			right = false;
		}
	}
	regs.r[DETPMU_X86_RFLAGS] = 0;
	for (const struct footprint *footprint = footprints; footprint->assembly; footprint++) {
		if (!has_footprint(footprint, &regs)) {
			printf("# wrong extents: %s\n", footprint->assembly);
			right = false;
		}
	}
	printf("%sok 1 operands\n", right ? "" : "not ");
	return !right;
}
