/* SPDX-License-Identifier: GPL-2.0 */
/* The environment of a scheduled program, and which of its values stay out of the schedule. */
#ifndef ENVIRONMENT_H
#define ENVIRONMENT_H

#include <detpmu-schedule.h>

#include "options.h"

/* Give @setting our own environment, and name its inputs. None of that is ever freed. */
void environment_take(const struct options *options, struct detpmu_setting *setting);

/* Whether @entry of an environment is that of the variable @name. */
bool environment_defines(const char *entry, const char *name);
/* Whether it is PATH, HOME or one of the locale's. */
bool environment_is_usual(const char *entry);

static inline bool environment_withholds(const struct detpmu_setting *setting, size_t index)
{
	return setting->withheld && setting->withheld[index];
}

/* The value of @name, or NULL. */
const char *environment_value(const struct detpmu_setting *setting, const char *name);

/* Sixteen hex digits, good until the next call. They tell at most 16 bits of what is withheld. */
const char *environment_hash(const struct detpmu_setting *setting);

/* Put the withheld values of @setting back into @schedule, which was written from it. */
void environment_restore(struct detpmu_schedule *schedule, const struct detpmu_setting *setting);

/*
 * @text from @start on, with ${NAME} for each withheld value, for the caller to free. What comes
 * before @start shows which value it cuts. @length is that of @text, and then of the result.
 */
char *environment_mask(const struct detpmu_setting *setting, const char *text, size_t start,
		       size_t *length);

#endif /* ENVIRONMENT_H */
