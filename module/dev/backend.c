// SPDX-License-Identifier: GPL-2.0
/* What sessions share: the kernel's hooks and the PMU, held from first use to last close. */
#include <linux/cpu.h>
#include <linux/nospec.h>
#include <linux/smp.h>

#include "dev.h"
#include "hooks.h"

/* Guards the next three. */
static DEFINE_MUTEX(backend_mutex);
static unsigned int direct_users;
static unsigned int shared_users;
/* While there are direct users: the counters that firmware was running before them. */
static u32 firmware_counters;

static void read_core_type(void *result)
{
	const struct detpmu_pmu *pmu = detpmu_pmu_direct();

	*(int *)result = pmu->core_type();
}

int detpmu_backend_core_type(unsigned int cpu)
{
	int type;

	if (cpu >= nr_cpu_ids)
		return -ENODEV;
	cpu = array_index_nospec(cpu, nr_cpu_ids);
	return smp_call_function_single(cpu, read_core_type, &type, 1) ? -ENODEV : type;
}

static void add_enabled(void *set)
{
	atomic_or(detpmu_pmu_direct()->enabled(), set);
}

/* The counters that others are running now, on any CPU. */
static u32 held_counters(void)
{
	atomic_t set = ATOMIC_INIT(0);

	lockdep_assert_held(&backend_mutex);
	if (direct_users)
		return firmware_counters;
	on_each_cpu(add_enabled, &set, 1);
	return atomic_read(&set);
}

static void describe_events(const struct detpmu_pmu *pmu, struct detpmu_info *info)
{
	struct detpmu_event_code code;
	u32 event;

	for (event = 0; event < DETPMU_NR_EVENTS; event++) {
		pmu->map_event(event, 0, &code);
		if (!code.counters)
			continue;
		info->events |= BIT(event);
		info->exact_events |= code.exact ? BIT(event) : 0;
	}
	info->clocks = BIT(DETPMU_CLOCK_INSTRUCTIONS);
	if (info->events & BIT(DETPMU_ARCH_TICK_EVENT))
		info->clocks |= BIT(DETPMU_CLOCK_BRANCHES);
}

static void describe_counters(const struct detpmu_pmu *pmu, struct detpmu_info *info)
{
	struct detpmu_plan plan = { .clock = DETPMU_CLOCK_INSTRUCTIONS };
	u32 held, passing = DETPMU_OBSTACLE_NONE;
	int i;

	if (!info->obstacle && !direct_users)
		passing = shared_users ? DETPMU_OBSTACLE_BUSY : pmu->contended();
	held = held_counters();
	info->free_counters = info->counters - hweight32(held & DETPMU_GENERAL_COUNTERS);
	if (passing == DETPMU_OBSTACLE_BUSY || (held && info->obstacle))
		info->holder = DETPMU_HOLDER_PERF;
	else if (held)
		info->holder = DETPMU_HOLDER_FIRMWARE;

	detpmu_plan_make(&plan, pmu, 0, NULL);
	for (i = 0; i < plan.layout.count; i++)
		info->clock_counters += i != plan.witness &&
					plan.layout.slots[i].counter < DETPMU_FIRST_FIXED;
	if (!passing && detpmu_plan_make(&plan, pmu, held, NULL))
		passing = DETPMU_OBSTACLE_FIRMWARE;
	if (passing == DETPMU_OBSTACLE_NO_PMU)
		info->shared_obstacle = passing;
	info->obstacle = info->obstacle ?: passing;
}

void detpmu_backend_describe(struct detpmu_info *info)
{
	const struct detpmu_pmu *pmu = detpmu_pmu_direct();
	unsigned int cpu;
	int type;

	info->backends = BIT(DETPMU_BACKEND_DIRECT) | BIT(DETPMU_BACKEND_SHARED) |
			 BIT(DETPMU_BACKEND_STEP);
	strscpy(info->pmu, pmu->name, sizeof(info->pmu));
	for_each_online_cpu(cpu) {
		type = detpmu_backend_core_type(cpu);
		if (type >= 0)
			info->core_types |= BIT(type);
	}

	mutex_lock(&backend_mutex);
	pmu->describe(info);
	if (!info->obstacle || !info->shared_obstacle) {
		describe_events(pmu, info);
		describe_counters(pmu, info);
	}
	mutex_unlock(&backend_mutex);
}

static unsigned int *users_of(const struct detpmu_pmu *pmu)
{
	return pmu == &detpmu_pmu_shared ? &shared_users : &direct_users;
}

static const struct detpmu_pmu *pmu_get(u32 backend)
{
	const struct detpmu_pmu *pmu = detpmu_pmu_direct();
	struct detpmu_info info = {};
	int err;

	if (backend == DETPMU_BACKEND_STEP)
		return &detpmu_pmu_none;

	pmu->describe(&info);
	if (backend == DETPMU_BACKEND_SHARED ? info.shared_obstacle : info.obstacle)
		return ERR_PTR(-ENODEV);
	if (backend == DETPMU_BACKEND_SHARED)
		pmu = &detpmu_pmu_shared;
	/* Between its threads a shared session has no event that would keep direct out. */
	if (pmu == &detpmu_pmu_shared ? direct_users : shared_users)
		return ERR_PTR(-EBUSY);

	if (!*users_of(pmu)) {
		err = pmu->reserve(detpmu_overflow);
		if (err)
			return ERR_PTR(err);
		firmware_counters = held_counters();
	}
	++*users_of(pmu);
	return pmu;
}

static void pmu_put(const struct detpmu_pmu *pmu)
{
	if (pmu == &detpmu_pmu_none || --*users_of(pmu))
		return;
	pmu->release();
	detpmu_overflow_sync();
}

const struct detpmu_pmu *detpmu_backend_get(u32 backend)
{
	const struct detpmu_pmu *pmu;
	int err;

	mutex_lock(&backend_mutex);
	pmu = pmu_get(backend);
	if (!IS_ERR(pmu)) {
		err = detpmu_hooks_get();
		if (err) {
			pmu_put(pmu);
			pmu = ERR_PTR(err);
		}
	}
	mutex_unlock(&backend_mutex);
	return pmu;
}

void detpmu_backend_put(const struct detpmu_pmu *pmu)
{
	mutex_lock(&backend_mutex);
	pmu_put(pmu);
	mutex_unlock(&backend_mutex);
	detpmu_hooks_put();
}

/* For a back end that the caller holds. perf knows what is held, so shared asks by trying. */
int detpmu_backend_plan(const struct detpmu_pmu *pmu, struct detpmu_plan *plan,
			struct detpmu_group *group)
{
	return detpmu_plan_make(plan, pmu, pmu->try ? 0 : firmware_counters, group);
}
