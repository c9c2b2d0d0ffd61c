// SPDX-License-Identifier: GPL-2.0
/* Answering gdb's questions about threads, registers and memory. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "internal.h"

struct question {
	size_t index;		/* in the history */
	uint32_t thread;
	const char *text;	/* after the packet's name */
	struct packet *reply;
};

static size_t count_of(const struct register_row *row)
{
	return row->count ?: 1;
}

static void *bytes_of(struct registers *registers, const struct register_row *row, size_t nth)
{
	return (char *)registers + row->offset + nth * row->stride;
}

/* Where register @number is, or NULL. */
static void *find_register(struct registers *registers, uint64_t number, size_t *size)
{
	const struct register_row *row;

	for (size_t rows = target_rows(&row); rows; rows--, row++) {
		*size = row->bits / 8;
		if (number < count_of(row))
			return bytes_of(registers, row, number);
		number -= count_of(row);
	}
	return NULL;
}

/* The first feature alone: gdb asks for the others one by one, if ever. */
static int read_registers(struct question *question)
{
	const struct register_row *row;
	struct registers registers;

	if (!copy_get_registers(question->index, question->thread, &registers))
		return -ESRCH;
	target_rows(&row);
	do {
		for (size_t nth = 0; nth < count_of(row); nth++)
			packet_hex(question->reply, bytes_of(&registers, row, nth), row->bits / 8);
	} while (!(++row)->feature);
	return 0;
}

/* Those that hold addresses are all that gdb needs after most steps. */
void inspect_expedite(size_t index, uint32_t thread, struct packet *reply)
{
	const struct register_row *row;
	struct registers registers;
	size_t number = 0;

	reply->length = 0;
	reply->text[0] = '\0';
	if (!thread || !copy_get_registers(index, thread, &registers))
		return;
	target_rows(&row);
	do {
		if (strstr(row->type, "_ptr")) {
			packet_printf(reply, "%02zx:", number);
			packet_hex(reply, bytes_of(&registers, row, 0), row->bits / 8);
			packet_printf(reply, ";");
		}
		number += count_of(row);
	} while (!(++row)->feature);
}

static int access_register(struct question *question, bool writes)
{
	struct registers registers;
	uint64_t number;
	size_t size;
	void *bytes;

	if (!copy_get_registers(question->index, question->thread, &registers))
		return -ESRCH;
	if (!scan_field(&question->text, &number, writes ? '=' : '\0'))
		return -EINVAL;
	bytes = find_register(&registers, number, &size);
	if (!bytes || (writes && (!scan_bytes(&question->text, bytes, size) || *question->text)))
		return -EINVAL;
	if (writes) {
		copy_set_registers(question->thread, &registers);
		packet_printf(question->reply, "OK");
	} else {
		packet_hex(question->reply, bytes, size);
	}
	return 0;
}

static int read_register(struct question *question)
{
	return access_register(question, false);
}

static int write_register(struct question *question)
{
	return access_register(question, true);
}

static int read_memory(struct question *question)
{
	static uint8_t bytes[PACKET_DATA];
	uint64_t address, length;

	if (!scan_field(&question->text, &address, ',') ||
	    !scan_field(&question->text, &length, '\0'))
		return -EINVAL;
	length = copy_read(question->index, address, bytes, MIN(length, sizeof(bytes)));
	packet_hex(question->reply, bytes, length);
	return length ? 0 : -EFAULT;
}

static int write_memory(struct question *question)
{
	static uint8_t bytes[PACKET_SIZE / 2];
	uint64_t address, length;

	if (!scan_field(&question->text, &address, ',') ||
	    !scan_field(&question->text, &length, ':') || length > sizeof(bytes) ||
	    !scan_bytes(&question->text, bytes, length) || *question->text)
		return -EINVAL;
	packet_printf(question->reply, "OK");
	return copy_write(question->index, address, bytes, length) ? 0 : -EFAULT;
}

static int check_thread(struct question *question)
{
	struct thread_view view;
	uint32_t thread;

	if (!scan_thread(&question->text, &thread))
		return -EINVAL;
	packet_printf(question->reply, "OK");
	return history_find_thread(question->index, thread, &view) ? 0 : -ESRCH;
}

/* Answer with a part of what @write makes. */
static int transfer(struct question *question, void (*write)(FILE *file, size_t index))
{
	const char *range = strchr(question->text, ':');
	size_t length;
	FILE *file;
	char *text;

	if (!range)
		return -EINVAL;
	file = allocated(open_memstream(&text, &length));
	write(file, question->index);
	fclose(file);
	packet_transfer(question->reply, range + 1, allocated(text), length);
	free(text);
	return 0;
}

static void write_row(FILE *file, const struct register_row *row)
{
	for (size_t nth = 0; nth < count_of(row); nth++) {
		fprintf(file, "<reg name=\"%s", row->prefix);
		if (row->count)
			fprintf(file, "%zu%s", row->first + nth, row->suffix ?: "");
		fprintf(file, "\" bitsize=\"%u\" type=\"%s\"/>", row->bits, row->type);
	}
}

static void write_description(FILE *file, size_t index)
{
	const struct register_row *rows;
	size_t count = target_rows(&rows);

	(void)index;
	fprintf(file, "<target><architecture>%s</architecture><osabi>GNU/Linux</osabi>",
		target_architecture);
	for (size_t i = 0; i < count; i++) {
		if (rows[i].feature)
			fprintf(file, "%s<feature name=\"org.gnu.gdb.%s\">%s",
				i ? "</feature>" : "", rows[i].feature, target_types);
		write_row(file, &rows[i]);
	}
	fputs("</feature></target>", file);
}

static void write_threads(FILE *file, size_t index)
{
	fputs("<threads>", file);
	for (size_t nth = 0; nth < history_nr_threads(index); nth++) {
		struct thread_view view = history_thread(index, nth);

		fprintf(file, "<thread id=\"p%" PRIx32 ".%" PRIx32 "\">%s%s</thread>",
			inferior_focus().process, view.id, view.call ? "blocked in " : "",
			view.call ?: "");
	}
	fputs("</threads>", file);
}

static void write_auxv(FILE *file, size_t index)
{
	char bytes[1024];
	ssize_t length;
	int fd;

	(void)index;
	snprintf(bytes, sizeof(bytes), "/proc/%d/auxv", inferior_tid());
	fd = open(bytes, O_RDONLY | O_CLOEXEC);
	length = read(fd, bytes, sizeof(bytes));
	fwrite(bytes, 1, MAX(length, 0), file);
	close(fd);
}

static int read_description(struct question *question)
{
	return transfer(question, write_description);
}

static int read_threads(struct question *question)
{
	return transfer(question, write_threads);
}

static int read_auxv(struct question *question)
{
	return transfer(question, write_auxv);
}

static bool read_word(const struct question *question, uint64_t address, unsigned long *word)
{
	return copy_read(question->index, address, word, sizeof(*word)) == sizeof(*word);
}

/* In glibc's vector each block has two words, and the pair before the first has their number. */
static int find_thread_local(struct question *question)
{
	const size_t pair = 2 * sizeof(long);
	unsigned long module = 1, vector, blocks, block;
	struct registers registers;
	uint64_t offset, link_map;
	uint32_t thread;

	if (!scan_thread(&question->text, &thread) || !scan_text(&question->text, ",") ||
	    !scan_field(&question->text, &offset, ',') ||
	    !scan_field(&question->text, &link_map, '\0'))
		return -EINVAL;
	if (!copy_get_registers(question->index, thread, &registers))
		return -ESRCH;
	if (link_map && (!common->module_id_offset ||
			 !read_word(question, link_map + common->module_id_offset, &module)))
		return -ENOENT;
	if (!read_word(question, target_dtv_pointer(&registers.regs), &vector) ||
	    !read_word(question, vector - pair, &blocks) || !module || module > blocks ||
	    !read_word(question, vector + module * pair, &block) || !block || block == ULONG_MAX)
		return -ENOENT;
	packet_printf(question->reply, "%" PRIx64, block + offset);
	return 0;
}

static const struct {
	const char *name;
	int (*answer)(struct question *question);	/* returns zero, or -errno */
} questions[] = {
	{ "g", read_registers },
	{ "p", read_register },
	{ "P", write_register },
	{ "m", read_memory },
	{ "M", write_memory },
	{ "T", check_thread },
	{ "qXfer:features:read:", read_description },
	{ "qXfer:threads:read:", read_threads },
	{ "qXfer:auxv:read:", read_auxv },
	{ "qGetTLSAddr:", find_thread_local },
};

void inspect_answer(size_t index, uint32_t thread, const char *request, struct packet *reply)
{
	struct question question = { index, thread, request, reply };

	reply->length = 0;
	reply->text[0] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
		int error;

		if (!scan_text(&question.text, questions[i].name))
			continue;
		error = history_count() ? questions[i].answer(&question) : -ESRCH;
		if (error)
			packet_fail(reply, -error);
		return;
	}
}
