// SPDX-License-Identifier: GPL-2.0
#include <detpmu-sched.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "output.h"
#include "schedule.h"

/* Shorter values, such as 1 or root, turn up in any output. */
#define LEAST_MASKED		6

bool environment_defines(const char *entry, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(entry, name, length) && entry[length] == '=';
}

static bool defines_any(const char *entry, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (environment_defines(entry, names[i]))
			return true;
	}
	return false;
}

bool environment_is_usual(const char *entry)
{
	/* Each by name: ssh passes any LC_* along, so people keep secrets in others. */
	static const char *const names[] = {
		"PATH", "HOME", "LANG", "LANGUAGE", "LC_ALL", "LC_ADDRESS", "LC_COLLATE",
		"LC_CTYPE", "LC_IDENTIFICATION", "LC_MEASUREMENT", "LC_MESSAGES", "LC_MONETARY",
		"LC_NAME", "LC_NUMERIC", "LC_PAPER", "LC_TELEPHONE", "LC_TIME",
	};

	return defines_any(entry, names, ARRAY_SIZE(names));
}

/* Shells and job runners change these by themselves. */
static bool is_incidental(const char *entry)
{
	static const char *const names[] = {
		"_", "SHLVL", "OLDPWD", "HOSTNAME", "PARALLEL_SEQ", "PARALLEL_JOBSLOT",
		"PARALLEL_JOBSLOT0", "PARALLEL_PID", "PARALLEL_TMP", "PARALLEL_SSHHOST",
		"PARALLEL_SSHLOGIN", "PARALLEL_HOSTGROUPS", "PARALLEL_ARGHOSTGROUPS",
		"PARALLEL_HOME",
	};

	/* Slurm has dozens that name the job, the task or the node, and each release adds some. */
	return defines_any(entry, names, ARRAY_SIZE(names)) ||
	       !strncmp(entry, "SLURM_", strlen("SLURM_")) ||
	       !strncmp(entry, "SLURMD_", strlen("SLURMD_"));
}

static bool is_asked_for(const struct options *options, const char *entry)
{
	return defines_any(entry, (const char *const *)options->variables.at,
			   options->variables.count);
}

static bool is_stated(const struct options *options, const char *entry)
{
	static const char sanitizer[] = "SAN_OPTIONS=";

	return environment_is_usual(entry) || is_asked_for(options, entry) ||
	       !strncmp(entry, "LD_", strlen("LD_")) ||
	       memmem(entry, strcspn(entry, "=") + 1, sanitizer, strlen(sanitizer));
}

/* Of several entries with one name, a program sees the first. An entry may also have no name. */
static bool is_variable(const char *entry)
{
	size_t length = strcspn(entry, "=");
	char *name = allocated(strndup(entry, length));
	bool is = entry[length] && getenv(name) == entry + length + 1;

	free(name);
	return is;
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* FNV-1a, with the terminator. */
static uint64_t hash_text(uint64_t hash, const char *text, size_t length)
{
	for (size_t i = 0; i <= length; i++)
		hash = (hash ^ (i < length ? (unsigned char)text[i] : 0)) * 0x100000001b3ULL;
	return hash;
}

static const char *hash_word(uint64_t hash)
{
	static char word[17];

	snprintf(word, sizeof(word), "%016" PRIx64, detpmu_draw(&hash, 0));
	return word;
}

static uint64_t hash_variables(const struct detpmu_setting *setting)
{
	uint64_t stated = 0, withheld = 0;

	for (size_t i = 0; setting->envp[i]; i++) {
		const char *entry = setting->envp[i];
		size_t length = strlen(entry);

		if (environment_withholds(setting, i)) {
			withheld = hash_text(withheld, entry, length);
			stated = hash_text(stated + length, entry, strcspn(entry, "="));
		} else {
			stated = hash_text(stated, entry, length);
		}
	}
	return stated + detpmu_draw(&withheld, 1 << WITHHELD_HASH_BITS);
}

const char *environment_hash(const struct detpmu_setting *setting)
{
	return hash_word(hash_variables(setting));
}

/* Not by chance, since equal runs are to give equal schedules. */
static char *name_inputs(const struct detpmu_setting *setting)
{
	uint64_t hash = hash_variables(setting);

	for (char *const *word = setting->argv; *word; word++)
		hash = hash_text(hash, *word, strlen(*word));
	return allocated(strdup(hash_word(hash)));
}

void environment_take(const struct options *options, struct detpmu_setting *setting)
{
	size_t all = 0, count = 0;
	bool *withheld;
	char **entries;

	for (size_t i = 0; i < options->variables.count; i++) {
		if (!getenv(options->variables.at[i]))
			message("%s is not set, so --env has nothing to pass on; export it first",
				options->variables.at[i]);
	}
	while (environ[all])
		all++;
	entries = allocated(calloc(all + 1, sizeof(*entries)));
	for (size_t i = 0; i < all; i++) {
		char *entry = environ[i];

		if (is_variable(entry) && (!is_incidental(entry) || is_asked_for(options, entry)))
			entries[count++] = entry;
	}
	/* Shells differ in the order, and the program can tell. */
	qsort(entries, count, sizeof(*entries), compare_entries);

	withheld = allocated(calloc(count + 1, sizeof(*withheld)));
	for (size_t i = 0; i < count; i++)
		withheld[i] = !is_stated(options, entries[i]);
	setting->envp = entries;
	setting->withheld = withheld;
	setting->inputs = name_inputs(setting);
}

const char *environment_value(const struct detpmu_setting *setting, const char *name)
{
	for (char *const *entry = setting->envp; *entry; entry++) {
		if (environment_defines(*entry, name))
			return *entry + strlen(name) + 1;
	}
	return NULL;
}

void environment_restore(struct detpmu_schedule *schedule, const struct detpmu_setting *setting)
{
	char *const *entries = detpmu_schedule_setting(schedule)->envp;

	for (size_t i = 0; entries[i]; i++)
		memcpy(entries[i], setting->envp[i], strlen(entries[i]));
}

static const char *value_to_mask(const struct detpmu_setting *setting, size_t index)
{
	return environment_withholds(setting, index) ? strchr(setting->envp[index], '=') + 1 : "";
}

/* The current directory is in every path of a report, and hiding it would only spoil those. */
static bool lies_in_cwd(const char *cwd, const char *text, const char *end, const char *at,
			size_t size)
{
	size_t length = strlen(cwd);

	for (size_t lead = 0; lead + size <= length && lead <= (size_t)(at - text); lead++) {
		if (length - lead <= (size_t)(end - at) && !memcmp(at - lead, cwd, length))
			return true;
	}
	return false;
}

char *environment_mask(const struct detpmu_setting *setting, const char *text, size_t start,
		       size_t *length)
{
	/* For each byte, the entry of the longest value that covers it. */
	struct cover {
		const char *entry;
		size_t length;
	} *covers = allocated(calloc(*length + 1, sizeof(*covers)));
	const char *end = text + *length, *last = NULL;
	const char *cwd = environment_value(setting, "PWD") ?: "";
	char *masked = NULL;
	FILE *out;

	for (size_t i = 0; setting->envp[i]; i++) {
		const char *value = value_to_mask(setting, i), *at = text;
		size_t size = strlen(value);

		if (size < LEAST_MASKED)
			continue;
		for (; (at = memmem(at, end - at, value, size)); at += size) {
			if (lies_in_cwd(cwd, text, end, at, size))
				continue;
			for (size_t byte = at - text; byte < at - text + size; byte++) {
				if (covers[byte].length < size)
					covers[byte] = (struct cover){ setting->envp[i], size };
			}
		}
	}

	out = allocated(open_memstream(&masked, length));
	for (size_t byte = start; text + byte < end; last = covers[byte++].entry) {
		const char *entry = covers[byte].entry;

		if (!entry)
			putc(text[byte], out);
		else if (entry != last)
			fprintf(out, "${%.*s}", (int)strcspn(entry, "="), entry);
	}
	free(covers);
	return allocated(fclose(out) ? NULL : masked);
}

char *environment_hide(const struct detpmu_setting *setting, const char *text)
{
	size_t length = strlen(text);

	return environment_mask(setting, text, 0, &length);
}

/* Word by word, since quoting may change how a value is spelt. */
char *environment_command(const struct detpmu_setting *setting)
{
	DECLARE_LIST(char *, words) = { 0 };
	char *command;

	for (char *const *word = setting->argv; *word; word++)
		list_add(&words, environment_hide(setting, *word));
	list_add(&words, NULL);
	command = text_command(words.at);
	list_for_each(word, &words)
		free(*word);
	list_free(&words);
	return command;
}
