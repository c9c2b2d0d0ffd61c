// SPDX-License-Identifier: MIT
/* The lengths of instructions in 64-bit mode, after the opcode maps of Intel's manual. */
#include <string.h>
#include <sys/param.h>

#include "sites.h"

/*
 * What follows each opcode:
 *   .  nothing        m  a ModRM byte      r  one that names registers only
 *   b  1 byte         B  ModRM and that    w  2 bytes      e  3      d  4
 *   z  2 or 4 bytes   Z  ModRM and those   q  2, 4 or 8    o  an address
 *   t  as B or m, and T as Z or m, by the ModRM byte
 * Or it is a prefix (p), a REX prefix (x), the way to another map (>) or invalid (-).
 */
static const char one_byte[16][17] = {
	"mmmmbz--mmmmbz->", "mmmmbz--mmmmbz--", "mmmmbzp-mmmmbzp-", "mmmmbzp-mmmmbzp-",
	"xxxxxxxxxxxxxxxx", "................", "-->mppppzZbB....", "bbbbbbbbbbbbbbbb",
	"BZ-Bmmmmmmmmmmm>", "..........-.....", "oooo....bz......", "bbbbbbbbqqqqqqqq",
	"BBw.>>BZe.w..b-.", "mmmm---.mmmmmmmm", "bbbbbbbbdd-b....", "p.pp..tT......mm",
};

static const char two_bytes[16][17] = {
	"mmmm-.....-.-m.B", "mmmmmmmmmmmmmmmm", "rrrr----mmmmmmmm", "......-.>->-----",
	"mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "BBBBmmm.mm--mmmm",
	"dddddddddddddddd", "mmmmmmmmmmmmmmmm", "...mBmrr...mBmmm", "mmmmmmmmmmBmmmmm",
	"mmBmBBBm........", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm",
};

#define REX_W	8

struct decoder {
	const uint8_t *at;
	bool short_operand, short_address, repne;
	uint8_t rex;
};

static char form_in(const char map[16][17], uint8_t opcode)
{
	return map[opcode >> 4][opcode & 15];
}

static char take_prefixes(struct decoder *decoder, const uint8_t *limit)
{
	for (; decoder->at < limit; decoder->at++) {
		uint8_t byte = *decoder->at;
		char form = form_in(one_byte, byte);

		if (form != 'p' && form != 'x') {
			decoder->at++;
			return form;
		}
		decoder->rex = form == 'x' ? byte : 0;
		decoder->short_operand |= byte == 0x66;
		decoder->short_address |= byte == 0x67;
		decoder->repne |= byte == 0xf2;
	}
	return '-';
}

/* After a VEX, EVEX or XOP prefix that has @length more bytes. */
static char take_vector_opcode(struct decoder *decoder, unsigned int map, size_t length)
{
	char form = form_in(two_bytes, decoder->at[length]);

	decoder->at += length + 1;
	decoder->short_operand = false;
	switch (map) {
	case 1:
		if (decoder->at[-1] == 0x77)
			return '.';
		return form == 'B' ? 'B' : 'm';
	case 2:
	case 5:
	case 6:
	case 9:
		return 'm';
	case 3:
	case 8:
		return 'B';
	case 10:
		return 'Z';
	default:
		return '-';
	}
}

static char take_escape(struct decoder *decoder)
{
	uint8_t next = *decoder->at;

	switch (decoder->at[-1]) {
	case 0xc5:
		return take_vector_opcode(decoder, 1, 1);
	case 0xc4:
		return take_vector_opcode(decoder, next & 0x1f, 2);
	case 0x62:
		return take_vector_opcode(decoder, next & 7, 3);
	case 0x8f:
		return (next & 0x1f) < 8 ? 'm' : take_vector_opcode(decoder, next & 0x1f, 2);
	default:
		break;
	}
	decoder->at++;
	/* AMD's extrq and insertq have two bytes after the registers. */
	if (next == 0x78 && (decoder->short_operand || decoder->repne))
		return 'e';
	if (form_in(two_bytes, next) != '>')
		return form_in(two_bytes, next);
	decoder->at++;
	return next == 0x38 ? 'm' : 'B';
}

static size_t modrm_length(const uint8_t *at)
{
	unsigned int mod = at[0] >> 6;
	bool indexed = (at[0] & 7) == 4;

	if (mod == 3)
		return 1;
	if (mod == 2 || (!mod && (at[indexed] & 7) == 5))
		return 1 + indexed + 4;
	return 1 + indexed + mod;
}

static size_t operands_length(const struct decoder *decoder, char form)
{
	size_t word = decoder->short_operand && !(decoder->rex & REX_W) ? 2 : 4;
	bool tests = !(*decoder->at & 0x30);

	switch (form) {
	case 'm':
		return modrm_length(decoder->at);
	case 'B':
		return modrm_length(decoder->at) + 1;
	case 'Z':
		return modrm_length(decoder->at) + word;
	case 't':
		return modrm_length(decoder->at) + tests;
	case 'T':
		return modrm_length(decoder->at) + tests * word;
	case 'b':
	case 'r':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'd':
		/* With a 16-bit operand, Intel and AMD disagree. */
		return word == 4 ? 4 : LONGEST_INSTRUCTION;
	case 'z':
		return word;
	case 'q':
		return decoder->rex & REX_W ? 8 : word;
	case 'o':
		return decoder->short_address ? 4 : 8;
	case '.':
		return 0;
	default:
		return LONGEST_INSTRUCTION;
	}
}

bool sched_falls_through(const uint8_t *code, size_t length)
{
	/* ret, int3, call, jmp and hlt */
	static const uint8_t ends[] = {
		0xc2, 0xc3, 0xca, 0xcb, 0xcc, 0xcf, 0xe8, 0xe9, 0xeb, 0xf4,
	};
	struct decoder decoder = { .at = code };
	uint8_t opcode;

	take_prefixes(&decoder, code + length);
	opcode = decoder.at[-1];
	/* An indirect call or jmp; syscall and ud2. */
	if (opcode == 0xff)
		return (*decoder.at >> 3 & 7) < 2 || (*decoder.at >> 3 & 7) > 5;
	if (opcode == 0x0f)
		return *decoder.at != 0x05 && *decoder.at != 0x0b;
	return !memchr(ends, opcode, sizeof(ends));
}

unsigned long sched_call_target(const uint8_t *code, size_t length, unsigned long address)
{
	int32_t distance;

	if (*code != 0xe8 && *code != 0xe9)
		return 0;
	memcpy(&distance, code + 1, sizeof(distance));
	return address + length + distance;
}

size_t sched_instruction_length(const uint8_t *code, size_t size)
{
	uint8_t padded[2 * LONGEST_INSTRUCTION];
	struct decoder decoder = { .at = code };
	size_t length;
	char form;

	if (size < sizeof(padded)) {
		memset(padded, 0, sizeof(padded));
		code = memcpy(padded, code, size);
		decoder.at = code;
	}
	form = take_prefixes(&decoder, code + LONGEST_INSTRUCTION);
	if (form == '>')
		form = take_escape(&decoder);
	length = decoder.at - code + operands_length(&decoder, form);
	return length <= MIN(size, LONGEST_INSTRUCTION) ? length : 0;
}
