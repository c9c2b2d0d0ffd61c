// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "packet.h"

#define ESCAPE		'}'
#define ESCAPE_BIT	0x20

void packet_printf(struct packet *packet, const char *format, ...)
{
	size_t room = sizeof(packet->text) - packet->length;
	va_list arguments;
	size_t wanted;

	va_start(arguments, format);
	wanted = vsnprintf(packet->text + packet->length, room, format, arguments);
	va_end(arguments);
	packet->length += MIN(wanted, room - 1);
}

void packet_hex(struct packet *packet, const void *bytes, size_t length)
{
	static const char digits[] = "0123456789abcdef";
	const uint8_t *byte = bytes;

	for (; length && packet->length + 2 <= PACKET_SIZE; length--, byte++) {
		packet->text[packet->length++] = digits[*byte >> 4];
		packet->text[packet->length++] = digits[*byte & 15];
	}
	packet->text[packet->length] = '\0';
}

void packet_binary(struct packet *packet, const void *bytes, size_t length)
{
	const char *byte = bytes;

	for (; length && packet->length + 2 <= PACKET_SIZE; length--, byte++) {
		bool is_special = *byte == '#' || *byte == '$' || *byte == '*' || *byte == ESCAPE;

		if (is_special)
			packet->text[packet->length++] = ESCAPE;
		packet->text[packet->length++] = (char)(*byte ^ (is_special ? ESCAPE_BIT : 0));
	}
	packet->text[packet->length] = '\0';
}

void packet_fail(struct packet *packet, int error)
{
	packet->length = 0;
	packet_printf(packet, "E%02x", error);
}

void packet_transfer(struct packet *packet, const char *range, const void *bytes, size_t length)
{
	uint64_t offset, wanted;

	if (!scan_field(&range, &offset, ',') || !scan_field(&range, &wanted, '\0')) {
		packet_fail(packet, EINVAL);
		return;
	}
	offset = MIN(offset, length);
	wanted = MIN(MIN(wanted, PACKET_DATA), length - offset);
	packet_printf(packet, offset + wanted < length ? "m" : "l");
	packet_binary(packet, (const char *)bytes + offset, wanted);
}

bool scan_text(const char **text, const char *expected)
{
	size_t length = strlen(expected);

	if (strncmp(*text, expected, length) != 0)
		return false;
	*text += length;
	return true;
}

static int digit_of(char letter)
{
	if (letter >= '0' && letter <= '9')
		return letter - '0';
	letter |= 'a' - 'A';
	return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

bool scan_number(const char **text, uint64_t *number)
{
	const char *start = *text;

	for (*number = 0; digit_of(**text) >= 0; (*text)++) {
		if (*number >> 60)
			return false;
		*number = *number << 4 | digit_of(**text);
	}
	return *text != start;
}

bool scan_field(const char **text, uint64_t *number, char after)
{
	if (!scan_number(text, number) || **text != after)
		return false;
	*text += !!after;
	return true;
}

bool scan_bytes(const char **text, void *bytes, size_t length)
{
	for (uint8_t *byte = bytes; length; length--, *text += 2) {
		if (digit_of((*text)[0]) < 0 || digit_of((*text)[1]) < 0)
			return false;
		*byte++ = digit_of((*text)[0]) * 16 + digit_of((*text)[1]);
	}
	return true;
}

bool scan_string(const char **text, char *string, size_t size)
{
	size_t length = 0;

	for (; digit_of(**text) >= 0; length++) {
		if (length + 1 >= size || !scan_bytes(text, string + length, 1))
			return false;
	}
	string[length] = '\0';
	return strlen(string) == length;
}

static bool scan_id(const char **text, uint32_t *id)
{
	uint64_t number = 0;
	bool valid = scan_text(text, "-1") || (scan_number(text, &number) && number <= UINT32_MAX);

	*id = number;
	return valid;
}

bool scan_thread(const char **text, uint32_t *thread)
{
	if (!scan_text(text, "p"))
		return scan_id(text, thread);
	if (!scan_id(text, thread))
		return false;
	*thread = 0;
	return !scan_text(text, ".") || scan_id(text, thread);
}
