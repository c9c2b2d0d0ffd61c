/* SPDX-License-Identifier: MIT */
/* How both libraries leave a cause for detpmu_strerror(). All of it is async-signal-safe. */
#ifndef DETPMU_ERRORS_H
#define DETPMU_ERRORS_H

#include <errno.h>
#include <stdbool.h>

/* @cause is a constant, or NULL where the C library's text says it all. */
void detpmu_set_cause(int error, const char *cause);

static inline int fail_because(int error, const char *cause)
{
	detpmu_set_cause(error, cause);
	return error;
}

static inline int misuse(const char *cause)
{
	return fail_because(-EINVAL, cause);
}

/* Keep an earlier cause from being shown for @result, if that is the system's own error. */
static inline int system_result(int result)
{
	return result < 0 ? fail_because(result, NULL) : result;
}

/* If this is true, return -EINVAL. */
#define is_null(pointer)	(!(pointer) && (misuse(#pointer " is NULL"), true))

#endif /* DETPMU_ERRORS_H */
