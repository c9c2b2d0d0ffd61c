/* SPDX-License-Identifier: MIT */
#ifndef SCHED_SITES_POWERPC_H
#define SCHED_SITES_POWERPC_H

#include <stdbool.h>
#include <stdint.h>

enum site_kind {
	SITE_NONE,
	SITE_TIME_BASE,
	SITE_TIME_BASE_UPPER,
	SITE_RANDOM_32,
	SITE_RANDOM_64,
};

/* The words that sched_block_has_site() takes. */
#define BLOCK			64

/*
 * In generated code, which may be copied, a site's trap tells what it stands for: it is an lwz
 * into the site's own register, from an odd address in the page at zero.
 */
#define SITE_TRAP		0x80000d71U
#define SITE_TRAP_MASK		0xfc1ffff1U

enum site_kind sched_site_kind(uint32_t word);
bool sched_block_has_site(const uint32_t *words);
/* Each returns any other word as it is. */
uint32_t sched_site_to_trap(uint32_t word);
uint32_t sched_trap_to_site(uint32_t word);

#endif /* SCHED_SITES_POWERPC_H */
