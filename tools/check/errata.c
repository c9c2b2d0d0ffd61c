// SPDX-License-Identifier: GPL-2.0
/* The known counting errata of x86 processors. Documentation/cpus.md explains them. */
#include <string.h>

#include "machine.h"
#include "util.h"

#define INTEL	"GenuineIntel", 6
#define AMD	"AuthenticAMD"

static const struct erratum {
	const char *text;
	const char *vendor;
	uint8_t family;
	uint8_t models[8];	/* followed by zeros; or if there are none, from @first to @last */
	uint8_t first, last;
} errata[] = {
	{ "BJ122 (memory events)", INTEL, .models = { 0x2a, 0x2d } },
	{ "BV98 (memory events)", INTEL, .models = { 0x3a, 0x3e } },
	{ "HSD29 (memory events), HSD140 and HSD143 (instructions)", INTEL,
	  .models = { 0x3c, 0x3f, 0x45, 0x46 } },
	{ "BDW98 (far branches)", INTEL, .models = { 0x3d, 0x47, 0x4f, 0x56 } },
	{ "SKL091 (branches, instructions)", INTEL,
	  .models = { 0x4e, 0x55, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6 } },
	{ "MTL012 and MTL013 (branches on E-cores)", INTEL, .models = { 0xaa, 0xac, 0xb5 } },
	{ "ARL010 and ARL011 (branches on low-power cores)", INTEL, .models = { 0xc5 } },
	{ "SRF6 and SRF7 (branches)", INTEL, .models = { 0xaf } },
	{ "990 (overcounts), 1023 (lost interrupts)", AMD, 0x17, .last = 0x0f },
	{ "1291 (overcounts)", AMD, 0x17, .first = 0x30, .last = 0x3f },
	{ "1292 (overcounts)", AMD, 0x19, .last = 0x0f },
	{ "SpecLockMap", AMD, 0x17, .last = 0xff },
	{ "SpecLockMap", "HygonGenuine", 0x18, .last = 0xff },
	{ "SpecLockMap", AMD, 0x19, .last = 0xff },
	{ "SpecLockMap", AMD, 0x1a, .last = 0xff },
};

static bool has_model(const struct erratum *erratum, unsigned long model)
{
	if (!erratum->models[0])
		return model >= erratum->first && model <= erratum->last;
	return model && memchr(erratum->models, (int)model, sizeof(erratum->models));
}

const char *errata_next(const char *vendor, unsigned long family, unsigned long model,
			size_t *cursor)
{
	while (*cursor < ARRAY_SIZE(errata)) {
		const struct erratum *erratum = &errata[(*cursor)++];

		if (!strcmp(erratum->vendor, vendor) && erratum->family == family &&
		    has_model(erratum, model))
			return erratum->text;
	}
	return NULL;
}
