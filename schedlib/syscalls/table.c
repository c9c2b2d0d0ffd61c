// SPDX-License-Identifier: MIT
/* The one table of all calls that the scheduler handles, from the rules of each family. */
#include "families.h"
#include "files.h"
#include "format.h"
#include "net.h"
#include "state.h"
#include "syscalls.h"
#include "virt.h"

int sched_install_rules(struct detpmu_sched *sched)
{
	static const struct rule *const tables[] = {
		sched_sleep_rules, sched_io_rules, sched_poll_rules, sched_process_rules,
		sched_reach_rules, sched_clock_rules, sched_timer_rules, sched_machine_rules,
		sched_random_rules, sched_file_rules, sched_mapping_rules, sched_socket_rules,
		sched_remote_rules, sched_confine_rules, sched_tracker_rules, NULL,
	};
	bool sandboxed = sched->config.sandbox;

	sched->exits.size = sizeof(sched->exits);
	sched->exits.flags = DETPMU_EXITS_BLOCKING | DETPMU_EXITS_SIGNALS | DETPMU_EXITS_MARKERS;
	if (sched_targets_signals(&sched->setting))
		sched->exits.flags |= DETPMU_EXITS_KEEP_TARGETS;
	for (size_t i = 0; tables[i]; i++) {
		for (const struct rule *rule = tables[i]; rule->name; rule++) {
			if (sched->rules[rule->nr])
				return -EEXIST;
			sched->rules[rule->nr] = rule;
			if (!rule->on_demand || (tables[i] == sched_confine_rules && sandboxed))
				sched_choose_call(sched, rule->nr);
		}
	}
	return detpmu_session_set_exits(sched->config.session, &sched->exits);
}

enum action sched_handle_call(struct thread *thread)
{
	const struct rule *rule = thread->sched->rules[thread->call.nr];
	enum action action;

	sched_note_lookups(thread, &thread->call);
	action = rule->handle(thread, &thread->call);

	/* Those are caught in some worlds, and not in others. */
	return rule->on_demand || rule->hidden ? action : sched_notice_polling(thread, action);
}
