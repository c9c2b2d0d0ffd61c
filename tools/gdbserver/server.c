// SPDX-License-Identifier: GPL-2.0
/* The server's loop: each packet goes to whoever answers it. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "internal.h"

/* glibc's description of a field, for debuggers: its size in bits, a count, and its offset. */
#define MODULE_ID_SYMBOL	"_thread_db_link_map_l_tls_modid"

static struct packet request;
static bool program_has_gone, is_answered;

void server_program_has_gone(void)
{
	program_has_gone = true;
	is_answered = true;
}

static int on_supported(const char *text, struct packet *reply)
{
	resume_allow(strstr(text, "exec-events+"), strstr(text, "no-resumed+"));
	packet_printf(reply, "PacketSize=%x;QStartNoAckMode+;QPassSignals+;multiprocess+;swbreak+;"
		      "ReverseContinue+;ReverseStep+;exec-events+;no-resumed+;vContSupported+;"
		      "qXfer:features:read+;qXfer:threads:read+;qXfer:auxv:read+;"
		      "qXfer:exec-file:read+", PACKET_SIZE);
	return 0;
}

static int on_no_acks(const char *text, struct packet *reply)
{
	(void)text;
	connection_stop_acks();
	packet_printf(reply, "OK");
	return 0;
}

static int on_current(const char *text, struct packet *reply)
{
	if (!*text)
		packet_printf(reply, "QCp%" PRIx32 ".%" PRIx32, shared->focus.process,
			      resume_selected());
	return 0;
}

static int on_kill(const char *text, struct packet *reply)
{
	(void)text;
	packet_printf(reply, "OK");
	if (*request.text != 'k')
		connection_send(reply);
	client_finish(EXIT_SUCCESS);
}

static void read_module_id_offset(uint64_t description)
{
	static struct packet reply;
	const char *text = reply.text;
	char question[64];
	uint32_t offset;

	snprintf(question, sizeof(question), "m%" PRIx64 ",4", description + 2 * sizeof(offset));
	timeline_ask(0, question, &reply);
	if (scan_bytes(&text, &offset, sizeof(offset)))
		shared->module_id_offset = offset;
}

/* gdb offers to look symbols up whenever it has loaded some. */
static int on_symbol(const char *text, struct packet *reply)
{
	uint64_t address;

	if (!strcmp(text, ":") && !shared->module_id_offset) {
		packet_printf(reply, "qSymbol:");
		packet_hex(reply, MODULE_ID_SYMBOL, strlen(MODULE_ID_SYMBOL));
		return 0;
	}
	if (scan_field(&text, &address, ':'))
		read_module_id_offset(address);
	packet_printf(reply, "OK");
	return 0;
}

static int on_alive(const char *text, struct packet *reply)
{
	uint32_t thread;

	timeline_ask(0, request.text, reply);
	if (!strcmp(reply->text, "OK") && scan_thread(&text, &thread))
		resume_note_interest(thread);
	return 0;
}

/* The first whose name starts the packet has it. */
static const struct {
	const char *name;
	packet_handler_t *handler;
	const char *answer;	/* in place of that */
} packets[] = {
	{ "?", resume_why },
	{ "bc", resume_back_continue },
	{ "bs", resume_back_step },
	{ "c", resume_continue },
	{ "s", resume_step },
	{ "H", resume_select },
	{ "vCont;", resume_actions },
	{ "vCont?", NULL, "vCont;c;C;s;S" },
	{ "QPassSignals:", resume_pass_signals },
	{ "Z", points_insert },
	{ "z", points_remove },
	{ "T", on_alive },
	{ "D", on_kill },
	{ "k", on_kill },
	{ "vKill;", on_kill },
	{ "vFile:", hostio_request },
	{ "qXfer:exec-file:read:", hostio_program },
	{ "qRcmd,", monitor_command },
	{ "qSupported", on_supported },
	{ "qSymbol:", on_symbol },
	{ "qAttached", NULL, "0" },
	{ "qC", on_current },
	{ "QStartNoAckMode", on_no_acks },
};

static void answer(struct packet *reply)
{
	const char *text = request.text;
	int error;

	for (size_t i = 0; i < ARRAY_SIZE(packets); i++) {
		if (!scan_text(&text, packets[i].name))
			continue;
		if (program_has_gone && packets[i].handler != on_kill &&
		    packets[i].handler != hostio_request)
			break;
		if (packets[i].answer)
			packet_printf(reply, "%s", packets[i].answer);
		error = packets[i].handler ? packets[i].handler(text, reply) : 0;
		if (error)
			packet_fail(reply, -error);
		return;
	}
	timeline_ask(resume_selected(), request.text, reply);
}

void gdbserver_run(const struct gdbserver_config *config)
{
	static struct packet reply;

	timeline_begin(config);
	client_connect(config, timeline_now()->tid);
	for (;;) {
		if (!connection_next(&request)) {
			parked_idle(timeline_replica(),
				    program_has_gone ? 0 : timeline_now()->at.ticks);
			continue;
		}
		reply.length = 0;
		reply.text[0] = '\0';
		is_answered = false;
		answer(&reply);
		if (!is_answered)
			connection_send(&reply);
	}
}
