// SPDX-License-Identifier: GPL-2.0
/* The search for rdrand and its kin: against Capstone, and on code whose labels tell the answer. */
#include <cpuid.h>
#include <sys/auxv.h>
#include <sys/param.h>

#include "disassemble.h"

/* The scheduler has its own. */
#undef ARRAY_SIZE
#undef PRINTF
#undef NS_PER_SECOND
#undef container_of
#include "leaves-x86.h"
#include "sites.h"

asm(".pushsection .text\n"
	"with_frame: .cfi_startproc\n"
	"	mov $0xf0c70f90, %eax\n"
	"site_1: rdrand %r9w\n"
	"	movabs $0xa20ff8c70f, %rax\n"
	"site_2: rdpid %rax\n"
	"	ret\n"
	"	.cfi_endproc\n"
	"	.type with_symbol, @function\n"
	"with_symbol:\n"
	"site_3: rdseed %rcx\n"
	"site_4: cpuid\n"
	"	call only_called\n"
	"	ret\n"
	"	.size with_symbol, . - with_symbol\n"
	"with_data: .cfi_startproc\n"
	"	ret\n"
	"	.byte 0x06, 0x0f, 0xc7, 0xf0\n"
	"	.cfi_endproc\n"
	"only_called: nop\n"
	"site_5: rdrand %esi\n"
	"	ret\n"
	"in_no_function: rdrand %eax\n"
	".popsection");

#define LABEL(name) ({						\
	unsigned long address_;					\
								\
	asm("lea " #name "(%%rip), %0" : "=r"(address_));	\
	address_;						\
})

static uint8_t *own_file(size_t *size)
{
	FILE *file = fopen("/proc/self/exe", "re");
	uint8_t *bytes;

	CHECK(file && !fseek(file, 0, SEEK_END));
	*size = ftell(file);
	rewind(file);
	bytes = malloc(*size);
	CHECK(bytes && fread(bytes, *size, 1, file) == 1 && !fclose(file));
	return bytes;
}

/* Those among the labels above must be just @wanted. */
static void check_sites(bool identity, const unsigned long *wanted)
{
	struct object object = { 0 };
	struct elf elf;
	size_t size;
	uint8_t *bytes = own_file(&size);

	CHECK(sched_elf_open(&elf, bytes, size) && sched_search_sites(&elf, identity, &object));
	list_for_each(site, &object.sites) {
		if (site->address < LABEL(with_frame) || site->address > LABEL(in_no_function))
			continue;
		EQUAL(site->address, *wanted++);
		CHECK(!memcmp(bytes + site->offset, (void *)site->address, site->length));
	}
	CHECK(!*wanted);
	EQUAL(object.doubtful, LABEL(in_no_function));
	free(object.sites.at);
	free(bytes);
}

TEST(only_instructions_of_known_functions_are_sites)
{
	check_sites(false, (unsigned long[]){ LABEL(site_1), LABEL(site_2), LABEL(site_3),
					      LABEL(site_5), 0 });
	check_sites(true, (unsigned long[]){ LABEL(site_1), LABEL(site_2), LABEL(site_3),
					     LABEL(site_4), LABEL(site_5), 0 });
}

/* The sanitizers are the judges. */
TEST(a_damaged_file_is_searched_within_its_bounds)
{
	size_t size;
	uint8_t *whole = own_file(&size), *bytes = malloc(size);
	const Elf_Ehdr *header = (void *)whole;

	for (int round = 0; bytes && round < 60; round++) {
		struct object object = { 0 };
		struct elf elf;

		memcpy(bytes, whole, size);
		for (int i = 0; i < 30; i++) {
			bytes[header->e_shoff + below(size - header->e_shoff)] = below(256);
			bytes[below(size)] = below(256);
		}
		bytes[24 + below(1000)] = below(256);
		if (sched_elf_open(&elf, bytes, size))
			CHECK(sched_search_sites(&elf, round % 2, &object));
		list_for_each(site, &object.sites)
			CHECK(!memcmp(bytes + site->offset, site->code, site->length));
		free(object.sites.at);
	}
	free(bytes);
	free(whole);
}

/* Capstone leaves out some operands, and makes too much of prefixes that mean nothing. */
static bool is_misread(const cs_insn *instruction, const uint8_t *code, const uint8_t *opcode)
{
	bool prefixed = opcode != code || memchr(code, 0x66, instruction->size) || *code == 0x67;

	return is_called(instruction, "@(ud*|vmread|extrq|insertq)") || *opcode >> 4 == 4 ||
	       *opcode >> 1 == 0xf2 >> 1 || strstr(instruction->op_str, "sae}") ||
	       (prefixed && is_called(instruction, "*@(j*|call|ret*)"));
}

/* The bytes are the same for any seed, since Capstone has more rare faults than those. */
TEST(lengths_are_capstones)
{
	static const uint8_t prefixes[] = { 0x2e, 0x64, 0x66, 0x67 };
	static const uint8_t escapes[] = { 0x0f, 0x0f, 0x0f, 0xc4, 0xc5, 0x62, 0x8f };
	unsigned int compared = 0;
	unsigned short state[3] = { 1, 2, 3 };

	for (int round = 0; round < 200000; round++) {
		uint8_t code[LONGEST_INSTRUCTION], *at = code;
		const cs_insn *instruction;
		size_t length;

		for (size_t i = 0; i < sizeof(code); i++)
			code[i] = nrand48(state) % 256;
		if (round % 3 == 0)
			*at++ = prefixes[nrand48(state) % sizeof(prefixes)];
		if (round % 5 < 2)
			*at++ = 0x40 + nrand48(state) % 16;
		if (round % 2)
			*at = escapes[nrand48(state) % sizeof(escapes)];
		instruction = disassemble(CS_ARCH_X86, CS_MODE_64, code, sizeof(code));
		length = sched_instruction_length(code, sizeof(code));
		if (!instruction || is_misread(instruction, code, at))
			continue;
		EQUAL(length, instruction->size);
		EQUAL(sched_instruction_length(code, length - 1), 0);
		compared++;
	}
	CHECK(compared > 80000);
}

static void check_names(uint32_t number, uint32_t subleaf, struct leaf wanted, const char *names)
{
	char found[256] = "";

	sched_name_missing(number, subleaf, wanted, wanted, found, sizeof(found));
	sched_name_missing(number, subleaf, wanted, (struct leaf){}, found, sizeof(found));
	HAS(found, names);
	EQUAL(strlen(found), strlen(names));
}

/* The bits are the compiler's. */
TEST(missing_features_are_named)
{
	check_names(1, 0, (struct leaf){ .ecx = bit_SSSE3 | bit_AES | bit_F16C | bit_RDRND },
		    " ssse3 aes f16c");
	check_names(7, 0, (struct leaf){ .ebx = bit_AVX2 | bit_ADX | bit_SHA | bit_AVX512VL,
					 .ecx = bit_GFNI | bit_MOVDIR64B,
					 .edx = bit_SERIALIZE | bit_AVX512FP16 },
		    " avx2 adx sha_ni avx512vl gfni movdir64b serialize avx512_fp16");
	check_names(7, 1, (struct leaf){ .eax = bit_AVXVNNI, .ebx = bit_AVX2 }, " avx_vnni");
	check_names(0x80000001, 0, (struct leaf){ .ecx = bit_FMA4 | bit_TBM }, " fma4 tbm");
}
