/* SPDX-License-Identifier: MIT */
#ifndef SCHED_SITES_POWERPC_H
#define SCHED_SITES_POWERPC_H

#include <stdint.h>

enum site_kind {
	SITE_NONE,
	SITE_TIME_BASE,
	SITE_TIME_BASE_UPPER,
	SITE_RANDOM_32,
	SITE_RANDOM_64,
};

enum site_kind sched_site_kind(uint32_t word);

#endif /* SCHED_SITES_POWERPC_H */
