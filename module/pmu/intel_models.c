// SPDX-License-Identifier: GPL-2.0
/* Intel's models, and their events as Intel's perfmon lists give them. */
#include <linux/string.h>

#include "intel_models.h"

static const struct intel_events sandy_bridge = { 0x40c4, 0x01c4, 0x20c4, 0x81d0, 0x82d0, true };
static const struct intel_events broadwell = { 0x40c4, 0x01c4, 0x20c4, 0x81d0, 0x82d0 };
static const struct intel_events ice_lake = { 0x40c4, 0x11c4, 0x20c4, 0x81d0, 0x82d0 };
static const struct intel_events lion_cove = { 0x40c4, 0x100000011c4, 0x20c4, 0x81d0, 0x82d0 };
static const struct intel_events cougar_cove = { 0x100000000c4, 0x07c4, 0xfbc4, 0x81d0, 0x82d0 };

static const struct intel_events silvermont = { 0xbfc4, 0x7ec4 };
static const struct intel_events goldmont = { 0xbfc4, 0x7ec4, 0, 0x81d0, 0x82d0 };
static const struct intel_events gracemont = { 0xbfc4, 0x7ec4, 0xc0c4, 0x81d0, 0x82d0 };
static const struct intel_events darkmont = { 0, 0x07c4, 0xfbc4, 0x81d0, 0x82d0 };

const struct intel_model detpmu_intel_models[] = {
	{ "Core 2",		NULL,		6, { 0x0f, 0x16, 0x17, 0x1d } },
	{ "Nehalem",		NULL,		6, { 0x1a, 0x1e, 0x1f, 0x2e } },
	{ "Westmere",		NULL,		6, { 0x25, 0x2c, 0x2f } },
	{ "Sandy Bridge",	&sandy_bridge,	6, { 0x2a, 0x2d } },
	{ "Ivy Bridge",		&sandy_bridge,	6, { 0x3a, 0x3e } },
	{ "Haswell",		&sandy_bridge,	6, { 0x3c, 0x3f, 0x45, 0x46 } },
	{ "Broadwell",		&broadwell,	6, { 0x3d, 0x47, 0x4f, 0x56 } },
	{ "Skylake",		&broadwell,	6, { 0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6 } },
	{ "Ice Lake",		&ice_lake,	6, { 0x6a, 0x6c, 0x7d, 0x7e, 0x9d } },
	{ "Tiger Lake",		&ice_lake,	6, { 0x8c, 0x8d } },
	{ "Rocket Lake",	&ice_lake,	6, { 0xa7 } },
	{ "Alder Lake",		&ice_lake,	6, { 0x97, 0x9a }, &gracemont },
	{ "Raptor Lake",	&ice_lake,	6, { 0xb7, 0xba, 0xbf }, &gracemont },
	{ "Bartlett Lake",	&ice_lake,	6, { 0xd7 } },
	{ "Meteor Lake",	&ice_lake,	6, { 0xaa, 0xac, 0xb5 }, &gracemont },
	{ "Sapphire Rapids",	&ice_lake,	6, { 0x8f } },
	{ "Emerald Rapids",	&ice_lake,	6, { 0xcf } },
	{ "Granite Rapids",	&ice_lake,	6, { 0xad, 0xae } },
	{ "Lunar Lake",		&lion_cove,	6, { 0xbd }, &gracemont },
	{ "Arrow Lake",		&lion_cove,	6, { 0xc5, 0xc6 }, &gracemont },
	{ "Panther Lake",	&cougar_cove,	6, { 0xcc, 0xe5 }, &darkmont },
	{ "Wildcat Lake",	&cougar_cove,	6, { 0xd5 }, &darkmont },
	{ "Nova Lake",		&cougar_cove,	18, { 0x01, 0x03 } },
	{ "Diamond Rapids",	&cougar_cove,	19, { 0x01 } },
	{ "Bonnell",		NULL,		6, { 0x1c, 0x26, 0x27, 0x35, 0x36 } },
	{ "Silvermont",		&silvermont,	6, { 0x37, 0x4a, 0x4c, 0x4d, 0x5a, 0x75 } },
	{ "Knights Landing",	&silvermont,	6, { 0x57, 0x85 } },
	{ "Goldmont",		&goldmont,	6, { 0x5c, 0x5f, 0x7a } },
	{ "Tremont",		&goldmont,	6, { 0x86, 0x96, 0x9c } },
	{ "Gracemont",		&gracemont,	6, { 0xbe } },
	{ "Crestmont",		&gracemont,	6, { 0xaf, 0xb6 } },
	{ "Clearwater Forest",	&darkmont,	6, { 0xdd } },
	{}
};

const struct intel_model *detpmu_intel_model(u8 family, u8 model)
{
	const struct intel_model *row;

	for (row = detpmu_intel_models; model && row->name; row++) {
		if (row->family == family && memchr(row->models, model, sizeof(row->models)))
			return row;
	}
	return NULL;
}
