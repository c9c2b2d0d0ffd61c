// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "arch.h"
#include "workload.h"

static bool entered;

/* The workloads lie in ../programs, both in the build tree and in a guest. */
static void locate(char path[PATH_MAX], const char *name, const char *suffix)
{
	char self[PATH_MAX] = "";
	int length;

	if (!entered && readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		err(1, "/proc/self/exe");
	length = snprintf(path, PATH_MAX, "%s/%s%s%s", dirname(self),
			  entered ? "" : "../programs/", name, suffix);
	if (length >= PATH_MAX)
		errx(1, "the path of %s is too long", name);
}

void workload_enter_directory(void)
{
	char path[PATH_MAX];

	locate(path, "", "");
	if (chdir(path))
		err(1, "%s", path);
	entered = true;
}

void workload_command(struct command *command, const char *name, uint64_t rounds)
{
	*command = (struct command){ .argv = { command->path, command->rounds } };
	locate(command->path, name, "");
	snprintf(command->rounds, sizeof(command->rounds), "%010" PRIu64, rounds);
}

const char *workload_unsupported(const char *name __attribute__((unused)))
{
#ifdef __powerpc__
	if (!strcmp(name, "scv") && !(getauxval(AT_HWCAP2) & PPC_FEATURE2_SCV))
		return "no scv instruction";
	if (!strcmp(name, "prefixed") && !(getauxval(AT_HWCAP2) & PPC_FEATURE2_ARCH_3_1))
		return "no prefixed instructions";
#endif
	return NULL;
}

/* NAME.sym is the output of nm: "VALUE TYPE SYMBOL". */
static bool find_symbol(const char *name, const char *symbol, uint64_t *value)
{
	char path[PATH_MAX];
	bool found = false;
	char line[256];
	FILE *file;

	locate(path, name, ".sym");
	file = fopen(path, "re");
	if (!file)
		err(1, "%s", path);
	while (!found && fgets(line, sizeof(line), file)) {
		const char *last_word = strrchr(line, ' ');

		line[strcspn(line, "\n")] = '\0';
		found = last_word && !strcmp(last_word + 1, symbol);
		*value = strtoull(line, NULL, 16);
	}
	fclose(file);
	return found;
}

uint64_t workload_symbol(const char *name, const char *symbol)
{
	uint64_t value;

	if (!find_symbol(name, symbol, &value))
		errx(1, "workload %s has no symbol %s", name, symbol);
	return value;
}

bool workload_has_child(const char *name)
{
	uint64_t value;

	return find_symbol(name, "child_fixed", &value);
}

uint64_t workload_count(const char *name, const char *thread, uint64_t rounds)
{
	char per_round[32];
	char fixed[32];

	snprintf(fixed, sizeof(fixed), "%s_fixed", thread);
	snprintf(per_round, sizeof(per_round), "%s_per_round", thread);
	return workload_symbol(name, fixed) + rounds * workload_symbol(name, per_round);
}

void loop_init(struct loop *loop, uint64_t position)
{
	static const char *const phases[LOOP_PERIOD] = {
		"round", "phase1", "phase2", "phase3", "phase4", "round_branch",
	};

	loop->rounds = position / LOOP_PERIOD + 1;
	loop->first = workload_symbol("loop", "round_at");
	loop->last = loop->first + loop->rounds * LOOP_PERIOD - 1;
	loop->count = workload_count("loop", "main", loop->rounds);
	for (int phase = 0; phase < LOOP_PERIOD; phase++)
		loop->pc[phase] = workload_symbol("loop", phases[phase]);
}

/* A round is: A += 1, B += 3, a jump, C += A, LEFT -= 1, and the branch back. */
void loop_registers(const struct loop *loop, uint64_t position, struct detpmu_regs *regs)
{
	uint64_t done = (position - loop->first) / LOOP_PERIOD;
	unsigned int phase = (position - loop->first) % LOOP_PERIOD;
	uint64_t terms = done + (phase > 3);

	regs->pc = loop->pc[phase];
	regs->r[REG_VAR_A] = (unsigned long)(done + (phase > 0));
	regs->r[REG_VAR_B] = (unsigned long)(3 * (done + (phase > 1)));
	regs->r[REG_VAR_C] = (unsigned long)(terms * (terms + 1) / 2);
	regs->r[REG_LEFT] = (unsigned long)(loop->rounds - done - (phase > 4));
}
