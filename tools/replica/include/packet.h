/* SPDX-License-Identifier: GPL-2.0 */
/* The contents of the packets of gdb's remote protocol. */
#ifndef REPLICA_PACKET_H
#define REPLICA_PACKET_H

#include "util.h"

#define PACKET_SIZE	0x20000
/* So many bytes fit, in hex or escaped. */
#define PACKET_DATA	(PACKET_SIZE / 2 - 32)

struct packet {
	size_t length;
	char text[PACKET_SIZE + 1];	/* a null follows it */
};

/* What does not fit is left out. */
PRINTF(2, 3) void packet_printf(struct packet *packet, const char *format, ...);
void packet_hex(struct packet *packet, const void *bytes, size_t length);
void packet_binary(struct packet *packet, const void *bytes, size_t length);
/* Replace all of it with an error. */
void packet_fail(struct packet *packet, int error);
/* Answer a qXfer read of @bytes. @range is its "OFFSET,LENGTH". */
void packet_transfer(struct packet *packet, const char *range, const void *bytes, size_t length);

/* Each moves *@text past what it has read, or returns false. */
bool scan_text(const char **text, const char *expected);
bool scan_number(const char **text, uint64_t *number);
/* A number, and then @after, which may be the end. */
bool scan_field(const char **text, uint64_t *number, char after);
bool scan_bytes(const char **text, void *bytes, size_t length);
/* A string in hex. It is no longer than @size, with its null. */
bool scan_string(const char **text, char *string, size_t size);
/* "pPROCESS.THREAD" or "THREAD". Any thread, or all of them, is zero. */
bool scan_thread(const char **text, uint32_t *thread);

#endif /* REPLICA_PACKET_H */
