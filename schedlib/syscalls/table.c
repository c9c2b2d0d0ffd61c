// SPDX-License-Identifier: MIT
/* The one table of all calls: the rules of each family, and for the rest what their rows say. */
#include <stdio.h>
#include <stdlib.h>

#include "families.h"
#include "files.h"
#include "format.h"
#include "net.h"
#include "state.h"
#include "syscalls.h"
#include "virt.h"

static const struct row *rows[DETPMU_MAX_CALLS];
static struct rule defaults[DETPMU_MAX_CALLS];

static enum action by_row(struct thread *thread, struct call *call)
{
	char name[32];

	if (rows[call->nr])
		return sched_treat(thread, call, rows[call->nr], ENOSYS);
	snprintf(name, sizeof(name), "system call %ld", call->nr);
	sched_name_refused(thread, name);
	return sched_done(call, -ENOSYS);
}

static __attribute__((__constructor__)) void index_rows(void)
{
	for (const struct row *row = sched_call_rows; row->name; row++) {
		if (!row->digits)
			rows[row->number] = row;
		else if (*row->digits != '_')
			rows[strtol(row->digits, NULL, 10)] = row;
	}
	for (long nr = 0; nr < DETPMU_MAX_CALLS; nr++) {
		defaults[nr] = (struct rule){
			.nr = nr,
			.name = rows[nr] ? rows[nr]->name : "a system call",
			.handle = by_row,
			.on_demand = rows[nr] && rows[nr]->treatment <= IS_WAITING,
		};
	}
}

bool sched_may_wait(uint64_t nr)
{
	return nr < DETPMU_MAX_CALLS && rows[nr] && rows[nr]->treatment == IS_WAITING;
}

static int install(struct detpmu_sched *sched, const struct rule *const *tables)
{
	bool sandboxed = sched->config.sandbox;

	for (; *tables; tables++) {
		for (const struct rule *rule = *tables; rule->name; rule++) {
			if (sched->rules[rule->nr])
				return -EEXIST;
			sched->rules[rule->nr] = rule;
			if (!rule->on_demand || (*tables == sched_confine_rules && sandboxed))
				sched_choose_call(sched, rule->nr);
		}
	}
	return 0;
}

/* A loop of these must be seen to be a poll, in any world. */
static bool checks_access(long nr)
{
	return nr == SYS_access || nr == SYS_faccessat || nr == SYS_faccessat2;
}

/* A row that refuses or names a call overrules a family, unless that has caught the call. */
static void close_table(struct detpmu_sched *sched)
{
	for (long nr = 0; nr < DETPMU_MAX_CALLS; nr++) {
		bool caught = sched_is_chosen(sched, nr);

		if (checks_access(nr))
			sched_choose_call(sched, nr);
		if (sched->rules[nr] && (!rows[nr] || rows[nr]->treatment < IS_ABSENT ||
					 (caught && rows[nr]->treatment != IS_REFUSED)))
			continue;
		sched->rules[nr] = &defaults[nr];
		if (!defaults[nr].on_demand)
			sched_choose_call(sched, nr);
	}
}

int sched_install_rules(struct detpmu_sched *sched)
{
	static const struct rule *const tables[] = {
		sched_sleep_rules, sched_io_rules, sched_poll_rules, sched_process_rules,
		sched_reach_rules, sched_clock_rules, sched_timer_rules, sched_machine_rules,
		sched_random_rules, sched_file_rules, sched_mapping_rules, sched_socket_rules,
		sched_remote_rules, sched_confine_rules, sched_tracker_rules, sched_request_rules,
		sched_semaphore_rules, NULL,
	};
	static const struct rule *const closing_tables[] = {
		sched_option_rules, sched_query_rules, sched_refusal_rules, sched_limit_rules,
		sched_lock_rules, sched_ipc_rules, sched_vmsplice_rules, NULL,
	};
	int err = install(sched, tables);

	sched->exits.size = sizeof(sched->exits);
	sched->exits.flags = DETPMU_EXITS_BLOCKING | DETPMU_EXITS_SIGNALS | DETPMU_EXITS_MARKERS;
	if (sched_targets_signals(&sched->setting))
		sched->exits.flags |= DETPMU_EXITS_KEEP_TARGETS;
	if (sched_closes_table(&sched->setting)) {
		err = err ?: install(sched, closing_tables);
		close_table(sched);
	}
	return err ?: detpmu_session_set_exits(sched->config.session, &sched->exits);
}

enum action sched_handle_call(struct thread *thread)
{
	struct detpmu_sched *sched = thread->sched;
	struct call *call = &thread->call;
	const struct rule *rule = sched->rules[call->nr];
	enum action action;

	if (!sched_note_lookups(thread, call))
		return sched_notice_polling(thread, sched_done(call, -ENOENT));
	if (sched->contenders.count && call->nr == SYS_close && sched_close_locked(thread, call))
		return CALL_DONE;
	if (sched->leases && sched_await_lease(thread, call))
		return CALL_WAITS;
	action = rule->handle(thread, call);
	/* Those are caught in some worlds, and not in others. */
	if ((rule->on_demand || rule->hidden) && !checks_access(call->nr))
		return action;
	return sched_notice_polling(thread, action);
}
