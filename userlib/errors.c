// SPDX-License-Identifier: MIT
/* The cause of each thread's last failure. */
#include <detpmu.h>
#include <limits.h>
#include <string.h>

#include "errors.h"

/* Under the other models a first use can allocate, which a signal's handler must not. */
static __thread __attribute__((tls_model("initial-exec"))) struct {
	int error;
	const char *cause;
} last;

void detpmu_set_cause(int error, const char *cause)
{
	last.error = error;
	last.cause = cause;
}

const char *detpmu_strerror(int error)
{
	int negative = error > 0 ? -error : error;

	if (negative == last.error && last.cause)
		return last.cause;
	return strerror(negative == INT_MIN ? INT_MAX : -negative);
}
