// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <sys/param.h>

#include "merge.h"
#include "output.h"
#include "parts.h"

struct whole {
	struct parts parts;
	const struct part *finding;	/* the earliest, which one job alone would have found */
	const struct part *unsure;	/* the first that is inconclusive */
	uint64_t runs, search_ns, findings;
};

static bool is_unsure(const struct part *part)
{
	return record_has(&part->summary, "verdict", "inconclusive");
}

static void add_up(struct whole *whole)
{
	list_for_each(part, &whole->parts) {
		whole->runs += part->runs;
		whole->search_ns = MAX(whole->search_ns, part->search_ns);
		whole->findings += !!part->run;
		if (part->run && (!whole->finding || part->run < whole->finding->run))
			whole->finding = part;
		if (!whole->unsure && is_unsure(part))
			whole->unsure = part;
	}
}

static void print_value(const struct part *part, const char *key)
{
	char *visible = text_visible(record_get(&part->summary, key));

	report_text(visible);
	free(visible);
}

static void print_finding(const struct whole *whole)
{
	const struct part *finding = whole->finding;
	const char *schedule = record_get(&finding->summary, "schedule");

	report_printf("A failure came in %" PRIu64 " of %zu shards. ", whole->findings,
		      whole->parts.count);
	report_printf("The earliest is in shard %" PRIu64 ":\n\n", finding->shard);
	print_value(finding, "report");
	list_for_each(part, &whole->parts) {
		if (schedule && part != finding &&
		    record_has(&part->summary, "schedule", schedule)) {
			report_printf("Shard %" PRIu64 " has saved its schedule under the same name, perhaps over this one; give each its own -o.\n",
				      part->shard);
			break;
		}
	}
}

static void print_text(const void *data)
{
	const struct whole *whole = data;

	if (whole->finding) {
		print_finding(whole);
		return;
	}
	report_printf("%s %" PRIu64 " run%s of %zu shard%s.\n",
		      whole->unsure ? "Inconclusive after" : "No failure in", whole->runs,
		      whole->runs == 1 ? "" : "s", whole->parts.count,
		      whole->parts.count == 1 ? "" : "s");
	list_for_each(part, &whole->parts) {
		if (!is_unsure(part))
			continue;
		report_printf("  shard %" PRIu64 ": ", part->shard);
		print_value(part, "message");
		report_char('\n');
	}
}

static void print_json(const struct whole *whole)
{
	static const char *const of_finding[] = { "failure", "schedule", "replay", "debug" };
	const struct part *finding = whole->finding;

	if (finding && finding->details)
		report_text(finding->details);
	json_object(NULL);
	json_bool("found", finding);
	json_unsigned("runs", whole->runs);
	json_unsigned("shards", whole->parts.count);
	json_string("verdict", finding ? "found" : whole->unsure ? "inconclusive" : "passed");
	if (finding) {
		json_unsigned("shard", finding->shard);
		json_unsigned("run", finding->run);
		for (size_t i = 0; i < ARRAY_SIZE(of_finding); i++)
			json_string(of_finding[i], record_get(&finding->summary, of_finding[i]));
	}
	json_array("reasons");
	list_for_each(part, &whole->parts) {
		if (!finding && is_unsure(part))
			json_string(NULL, record_get(&part->summary, "message"));
	}
	json_array_end();
	json_string("environment", record_get(&whole->parts.at->summary, "environment"));
	json_unsigned("search_ns", whole->search_ns);
	json_object_end();
}

int merge_shards(const char *const *paths, size_t count, bool json, const char *junit_path)
{
	struct junit junit = { .path = junit_path, .name = "detpmu merge" };
	struct junit_result result = { .outcome = JUNIT_PASSED };
	struct whole whole = { 0 };
	int status = EXIT_SUCCESS;
	char *text;

	junit_open(&junit);
	for (size_t i = 0; i < count; i++)
		parts_read(&whole.parts, paths[i]);
	if (!whole.parts.count)
		die("no results to merge; name the files with the output of the shards");
	junit.name = record_get(&whole.parts.at->summary, "name");
	parts_check(&whole.parts);
	add_up(&whole);

	if (whole.finding || whole.unsure) {
		result.outcome = whole.finding ? JUNIT_FAILURE : JUNIT_ERROR;
		result.message = record_get(&(whole.finding ?: whole.unsure)->summary, "message");
		status = whole.finding ? STATUS_FOUND : STATUS_INCONCLUSIVE;
	}
	text = report_capture(print_text, &whole);
	result.report = text;
	result.ns = whole.search_ns;
	status = junit_close(&junit, &result, status);
	if (json)
		print_json(&whole);
	else
		report_text(text);
	report_close();
	free(text);
	parts_free(&whole.parts);
	return status;
}
