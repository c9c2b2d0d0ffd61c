// SPDX-License-Identifier: GPL-2.0
/* What sessions share: the kernel's hooks and the PMU, held from first use to last close. */
#include <linux/cpu.h>
#include <linux/smp.h>

#include "core.h"

static DEFINE_MUTEX(backend_mutex);
static unsigned int hook_users;
static unsigned int direct_users;

static int hooks_get(void)
{
	int err;

	if (hook_users++)
		return 0;

	err = detpmu_switch_register();
	if (err)
		goto fail;
	err = detpmu_events_register();
	if (err)
		goto unregister_switch;
	err = detpmu_arch_register(&detpmu_arch_hooks);
	if (err)
		goto unregister_events;
	return 0;

unregister_events:
	detpmu_events_unregister();
unregister_switch:
	detpmu_switch_unregister();
fail:
	hook_users--;
	return err;
}

static void hooks_put(void)
{
	if (--hook_users)
		return;
	detpmu_arch_unregister();
	detpmu_events_unregister();
	detpmu_switch_unregister();
}

static void read_core_type(void *result)
{
	const struct detpmu_pmu *pmu = detpmu_pmu_direct();

	*(int *)result = pmu->core_type();
}

int detpmu_backend_core_type(unsigned int cpu)
{
	int type;

	if (cpu >= nr_cpu_ids || smp_call_function_single(cpu, read_core_type, &type, 1))
		return -ENODEV;
	return type;
}

void detpmu_backend_describe(struct detpmu_info *info)
{
	const struct detpmu_pmu *pmu = detpmu_pmu_direct();
	unsigned int cpu;
	int type;

	info->backends = BIT(DETPMU_BACKEND_DIRECT) | BIT(DETPMU_BACKEND_STEP);
	strscpy(info->pmu, pmu->name, sizeof(info->pmu));
	for_each_online_cpu(cpu) {
		type = detpmu_backend_core_type(cpu);
		if (type >= 0)
			info->core_types |= BIT(type);
	}

	mutex_lock(&backend_mutex);
	pmu->describe(info);
	if (!info->obstacle && !direct_users)
		info->obstacle = pmu->contended();
	mutex_unlock(&backend_mutex);
}

static const struct detpmu_pmu *direct_get(void)
{
	const struct detpmu_pmu *pmu = detpmu_pmu_direct();
	struct detpmu_info info = {};
	int err;

	if (!direct_users) {
		pmu->describe(&info);
		err = info.obstacle ? -ENODEV : pmu->reserve(detpmu_overflow);
		if (err)
			return ERR_PTR(err);
	}
	direct_users++;
	return pmu;
}

static void pmu_put(const struct detpmu_pmu *pmu)
{
	if (pmu == &detpmu_pmu_none || --direct_users)
		return;
	pmu->release();
	detpmu_overflow_sync();
}

const struct detpmu_pmu *detpmu_backend_get(u32 backend)
{
	const struct detpmu_pmu *pmu;
	int err;

	if (backend != DETPMU_BACKEND_DIRECT && backend != DETPMU_BACKEND_STEP)
		return ERR_PTR(-EOPNOTSUPP);

	mutex_lock(&backend_mutex);
	pmu = backend == DETPMU_BACKEND_DIRECT ? direct_get() : &detpmu_pmu_none;
	if (!IS_ERR(pmu)) {
		err = hooks_get();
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
	hooks_put();
	pmu_put(pmu);
	mutex_unlock(&backend_mutex);
}
