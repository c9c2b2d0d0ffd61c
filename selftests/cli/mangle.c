// SPDX-License-Identifier: GPL-2.0
/*
 * mangle SEED SCHEDULE INPUTS: copy the inputs to stdout, with checksums that are right and one
 * record that is not.
 */
#include <detpmu-sched.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Those before it are the word, the variables and the end, which the writer adds itself. */
#define FIRST_OF_A_RUN	4
/* Most of what is parsed is at the start of a record. */
#define HEAD_BYTES	64

static uint64_t seed, nr_records, victim;

static int count(void *unused, const struct detpmu_input *record)
{
	(void)unused;
	nr_records += record->type >= FIRST_OF_A_RUN;
	return 0;
}

static int copy(void *out, const struct detpmu_input *record)
{
	struct detpmu_input changed = *record;
	unsigned char *bytes;
	int ret;

	if (record->type < FIRST_OF_A_RUN)
		return 0;
	if (victim--)
		return detpmu_inputs_add(out, record);

	bytes = calloc(1, record->length + HEAD_BYTES);
	if (!bytes)
		return 1;
	changed.bytes = memcpy(bytes, record->bytes, record->length);
	switch (detpmu_draw(&seed, 4)) {
	case 0:
		changed.length = detpmu_draw(&seed, record->length + HEAD_BYTES);
		break;
	case 1:
		changed.source = detpmu_draw(&seed, 2) ? detpmu_draw(&seed, 10) : UINT32_MAX;
		break;
	default:
		bytes[detpmu_draw(&seed, HEAD_BYTES) % (record->length + 1)] ^=
			1 + detpmu_draw(&seed, 255);
	}
	ret = detpmu_inputs_add(out, &changed);
	free(bytes);
	return ret;
}

int main(int argc, char **argv)
{
	struct detpmu_schedule *schedule;
	struct detpmu_inputs *in, *out;

	if (argc != 4)
		errx(EXIT_FAILURE, "usage: mangle SEED SCHEDULE INPUTS");
	seed = strtoull(argv[1], NULL, 0);
	if (detpmu_schedule_open(open(argv[2], O_RDONLY), &schedule) ||
	    detpmu_inputs_open(open(argv[3], O_RDONLY), schedule, &in) ||
	    detpmu_inputs_scan(in, 0, count, NULL) ||
	    detpmu_inputs_create(STDOUT_FILENO, detpmu_schedule_setting(schedule), &out))
		errx(EXIT_FAILURE, "cannot read the recording");
	victim = detpmu_draw(&seed, nr_records);
	if (detpmu_inputs_scan(in, 0, copy, out) || detpmu_inputs_end(out))
		errx(EXIT_FAILURE, "cannot write the inputs");
	return 0;
}
