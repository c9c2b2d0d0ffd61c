// SPDX-License-Identifier: MIT
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "errors.h"
#include "format.h"
#include "inputs.h"
#include "schedule-words.h"

/* The program waits while we compress, and a flush is often of a few bytes. */
#define LEVEL		(-1)
#define WINDOW_LOG	17
/* A frame, and so what one checksum covers, ends at the first record after so many bytes. */
#define FRAME_BYTES	(1 << 20)

struct writer {
	struct detpmu_inputs inputs;
	ZSTD_CCtx *context;
	size_t in_frame;
	bool unflushed;
	int error;		/* the first, after which nothing is written */
	char buffer[ZSTD_BLOCKSIZE_MAX];
};

static int compress(struct writer *writer, const void *bytes, size_t length, ZSTD_EndDirective how)
{
	ZSTD_inBuffer in = { .src = bytes, .size = length };
	size_t left = 1;

	while (!writer->error && (how == ZSTD_e_continue ? in.pos < in.size : left)) {
		ZSTD_outBuffer out = { .dst = writer->buffer, .size = sizeof(writer->buffer) };

		left = ZSTD_compressStream2(writer->context, &out, &in, how);
		writer->error = ZSTD_isError(left) ? -ENOMEM :
				sched_write_all(writer->inputs.fd, writer->buffer, out.pos);
	}
	writer->in_frame = how == ZSTD_e_end ? 0 : writer->in_frame + length;
	writer->unflushed = how == ZSTD_e_continue;
	return system_result(writer->error);
}

static int add(struct detpmu_inputs *inputs, const struct detpmu_input *record)
{
	struct writer *writer = (struct writer *)inputs;
	struct record_head head = {
		.type = htole32(record->type),
		.source = htole32(record->source),
		.length = htole32(record->length),
	};

	if (record->length > DETPMU_MAX_INPUT)
		return fail_because(-E2BIG, "the record is longer than DETPMU_MAX_INPUT");
	if (writer->in_frame >= FRAME_BYTES)
		compress(writer, NULL, 0, ZSTD_e_end);
	compress(writer, &head, sizeof(head), ZSTD_e_continue);
	return compress(writer, record->bytes, record->length, ZSTD_e_continue);
}

static int flush(struct detpmu_inputs *inputs)
{
	struct writer *writer = (struct writer *)inputs;

	return writer->unflushed ? compress(writer, NULL, 0, ZSTD_e_flush) : writer->error;
}

static int end(struct detpmu_inputs *inputs)
{
	return add(inputs, &(struct detpmu_input){ .type = INPUT_END }) ?:
	       compress((struct writer *)inputs, NULL, 0, ZSTD_e_end);
}

static void release(struct detpmu_inputs *inputs)
{
	ZSTD_freeCCtx(((struct writer *)inputs)->context);
}

static int add_text(struct detpmu_inputs *inputs, uint32_t type, const char *text)
{
	return add(inputs, &(struct detpmu_input){ type, 0, strlen(text), text });
}

/* The variables have a frame of their own, so that a file which is cut later has their checksum. */
static int begin(struct writer *writer, const struct detpmu_setting *setting)
{
	int err;

	ZSTD_CCtx_setParameter(writer->context, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setParameter(writer->context, ZSTD_c_compressionLevel, LEVEL);
	ZSTD_CCtx_setParameter(writer->context, ZSTD_c_windowLog, WINDOW_LOG);
	err = compress(writer, INPUTS_MAGIC, strlen(INPUTS_MAGIC), ZSTD_e_continue) ?:
	      add_text(&writer->inputs, INPUT_ID, setting->inputs);
	for (size_t i = 0; !err && setting->withheld && setting->envp[i]; i++) {
		if (setting->withheld[i])
			err = add_text(&writer->inputs, INPUT_VARIABLE, setting->envp[i]);
	}
	return err ?: compress(writer, NULL, 0, ZSTD_e_end);
}

int detpmu_inputs_create(int fd, const struct detpmu_setting *setting,
			 struct detpmu_inputs **inputs)
{
	struct writer *writer;
	int err;

	if (is_null(setting) || is_null(inputs))
		return -EINVAL;
	*inputs = NULL;
	if (setting->size <= offsetof(struct detpmu_setting, inputs) || !setting->inputs)
		return misuse("setting->inputs must be a word, by which the two files know each other");
	writer = calloc(1, sizeof(*writer));
	if (!writer)
		return -ENOMEM;
	writer->inputs = (struct detpmu_inputs){
		.fd = fd, .add = add, .flush = flush, .end = end, .release = release,
	};
	writer->context = ZSTD_createCCtx();
	err = writer->context ? begin(writer, setting) : -ENOMEM;
	if (err)
		detpmu_inputs_close(&writer->inputs);
	else
		*inputs = &writer->inputs;
	return err;
}

static int check_created(const struct detpmu_inputs *inputs)
{
	if (is_null(inputs))
		return -EINVAL;
	return inputs->add ? 0 : misuse("only inputs from detpmu_inputs_create() can be written");
}

int detpmu_inputs_add(struct detpmu_inputs *inputs, const struct detpmu_input *record)
{
	if (check_created(inputs) || is_null(record) || (record->length && is_null(record->bytes)))
		return -EINVAL;
	if (!input_use(record->type))
		return misuse("the record's type is none that inputs can hold");
	return inputs->add(inputs, record);
}

int detpmu_inputs_end(struct detpmu_inputs *inputs)
{
	return check_created(inputs) ?: inputs->end(inputs);
}

void detpmu_inputs_close(struct detpmu_inputs *inputs)
{
	if (inputs && inputs->release)
		inputs->release(inputs);
	free(inputs);
}
