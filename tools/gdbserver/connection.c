// SPDX-License-Identifier: GPL-2.0
/* The frames of the remote protocol: $TEXT#CHECKSUM, and what comes between them. */
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "internal.h"

#define INTERRUPT	'\3'
#define TRAILER		3	/* the # and the checksum */

static int input = -1, output = -1;
static bool acks = true, has_ended;

static char received[2 * PACKET_SIZE];
static size_t start, end;
static bool is_too_long;	/* the frame at @start has lost its beginning */
static char sent[1 + PACKET_SIZE + TRAILER + 1];
static size_t sent_length;

void connection_open(int from, int to)
{
	input = from;
	output = to;
}

/* Once it is full, the packets that are there come first. */
int connection_fd(void)
{
	return !has_ended && end - start < sizeof(received) ? input : -1;
}

void connection_stop_acks(void)
{
	acks = false;
}

void connection_read(void)
{
	ssize_t got;

	memmove(received, received + start, end - start);
	end -= start;
	start = 0;
	got = read(input, received + end, sizeof(received) - end);
	if (got > 0)
		end += got;
	has_ended = !got || (got < 0 && errno != EINTR && errno != EAGAIN);
}

bool connection_is_over(void)
{
	const char *hash = has_ended ? memchr(received + start, '#', end - start) : NULL;

	return has_ended && (!hash || hash + TRAILER > received + end);
}

void connection_close(void)
{
	shutdown(input, SHUT_RDWR);
}

/* A reader that has gone shows as the end of the input. */
static void put(const char *bytes, size_t length)
{
	signals_write(output, bytes, length);
}

static uint8_t checksum(const char *text, size_t length)
{
	uint8_t sum = 0;

	while (length)
		sum += text[--length];
	return sum;
}

static void send_text(const char *text, size_t length)
{
	sent[0] = '$';
	memcpy(sent + 1, text, length);
	snprintf(sent + 1 + length, TRAILER + 1, "#%02x", checksum(text, length));
	sent_length = 1 + length + TRAILER;
	put(sent, sent_length);
}

void connection_send(const struct packet *packet)
{
	send_text(packet->text, packet->length);
}

void connection_keep_alive(void)
{
	static const char notification[] = "%Busy:#dd";

	if (output >= 0)
		put(notification, strlen(notification));
}

bool connection_is_interrupted(void)
{
	const char *frame = memchr(received + start, '$', end - start);

	return memchr(received + start, INTERRUPT, (frame ?: received + end) - (received + start));
}

/* Returns false if it is damaged. */
static bool take_frame(const char *text, size_t length, struct packet *packet)
{
	const char *digits = text + length + 1;
	uint8_t sum;

	if (!is_too_long && (!scan_bytes(&digits, &sum, 1) || sum != checksum(text, length)) &&
	    acks) {
		put("-", 1);
		return false;
	}
	if (acks)
		put("+", 1);
	digits = text + length + 1;
	if (is_too_long || length > PACKET_SIZE || !scan_bytes(&digits, &sum, 1) ||
	    sum != checksum(text, length)) {
		packet_fail(packet, EBADMSG);
		connection_send(packet);
		return false;
	}
	memcpy(packet->text, text, length);
	packet->text[length] = '\0';
	packet->length = length;
	return true;
}

bool connection_next(struct packet *packet)
{
	while (start < end) {
		const char *text = received + start + 1, *hash, *restart;
		bool is_whole;

		if (received[start] != '$') {
			if (received[start++] == '-' && acks)
				put(sent, sent_length);
			continue;
		}
		hash = memchr(text, '#', received + end - text);
		restart = memchr(text, '$', (hash ?: received + end) - text);
		if (restart) {
			start = restart - received;
			is_too_long = false;
			continue;
		}
		if (!hash || hash + TRAILER > received + end) {
			if ((hash ?: received + end) - text <= PACKET_SIZE)
				return false;
			is_too_long = true;
			start = (hash ?: received + end) - received - 1;
			received[start] = '$';
			return false;
		}
		start = hash + TRAILER - received;
		is_whole = take_frame(text, hash - text, packet);
		is_too_long = false;
		if (is_whole)
			return true;
	}
	return false;
}
