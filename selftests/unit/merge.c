// SPDX-License-Identifier: GPL-2.0
/* Merging the results of shards, and the JUnit file. Python's XML parser says what is valid. */
#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#include "harness.h"
#include "merge.h"
#include "output.h"

#define MOST_SHARDS	9

static char *directory;
static char said[4096];

/* The harness has its own die(), and so none of message.c. */
void message(const char *format, ...)
{
	va_list arguments;
	size_t used = strlen(said);

	va_start(arguments, format);
	vsnprintf(said + used, sizeof(said) - used, format, arguments);
	va_end(arguments);
}

void messages_keep(void)
{
}

char *messages_so_far(void)
{
	return strdup(said);
}

static void clean_up(void)
{
	char command[64];

	snprintf(command, sizeof(command), "rm -r %s", directory);
	CHECK(!system(command));	/* NOLINT(cert-env33-c) */
}

static void begin(void)
{
	directory = allocated(strdup("/tmp/detpmu-merge-XXXXXX"));
	CHECK(mkdtemp(directory) && !chdir(directory));
	atexit(clean_up);
}

static void write_file(const char *path, const char *text, size_t length)
{
	FILE *out = allocated(fopen(path, "we"));

	CHECK(fwrite(text, 1, length, out) == length && !fclose(out));
}

static const char *read_file(const char *path)
{
	static char text[8192];
	FILE *in = allocated(fopen(path, "re"));

	text[fread(text, 1, sizeof(text) - 1, in)] = '\0';
	fclose(in);
	return text;
}

struct shard {
	int number, of, runs, failing_run;
	const char *verdict, *search, *program;
	bool interrupted;
};

static char results[8192];

static void add_result(struct shard shard)
{
	FILE *out = allocated(fmemopen(results, sizeof(results), "a"));

	fprintf(out, "detpmu: a warning\n%s", shard.failing_run ? "{\"type\":\"cause\"}\n" : "");
	fprintf(out, "{\"runs\":%d,\"run\":%d,\"passed\":{\"runs\":[1,{}]},\"search_ns\":5,",
		shard.runs, shard.failing_run);
	fprintf(out, "\"verdict\":\"%s\",\"interrupted\":%s,\"shard\":%d,\"shards\":%d,",
		shard.verdict ?: shard.failing_run ? "found" : "passed",
		shard.interrupted ? "true" : "false", shard.number, shard.of);
	fprintf(out, "\"search\":[\"--seed 0\",\"%s\"],\"program\":[%s],\"name\":\"./test\",",
		shard.search ?: "usual", shard.program ?: "\"file usual\"");
	fprintf(out, "\"message\":\"gist\",\"report\":\"report\\u000aof %d\"}\n", shard.number);
	fclose(out);
}

/* Merge @length bytes of the results, and return the status. The report goes to "report". */
static int merge_results(size_t length, bool json)
{
	static const char *const paths[] = { "results" };
	jmp_buf here;

	write_file("results", results, length);
	report_open("report");
	report_begin();
	on_death = &here;
	if (!setjmp(here))
		return merge_shards(paths, 1, json, NULL);
	report_close();
	return STATUS_FAILED;
}

TEST(one_verdict_in_any_order)
{
	begin();
	for (int round = 0; round < 300; round++) {
		int count = 1 + (int)below(MOST_SHARDS), first = (int)below(count);
		int runs = 0, earliest = 0, finder = 0, status = 0;
		char wanted[64];

		*results = '\0';
		for (int i = 0; i < count; i++) {
			struct shard shard = { .number = 1 + (first + i) % count, .of = count };

			shard.runs = (int)below(1000);
			runs += shard.runs;
			if (!below(8))
				shard.failing_run = (int)below(100) * MOST_SHARDS + shard.number;
			else if (!below(8))
				shard.verdict = "inconclusive";
			status = shard.verdict ? STATUS_INCONCLUSIVE : status;
			if (shard.failing_run && (!finder || shard.failing_run < earliest)) {
				earliest = shard.failing_run;
				finder = shard.number;
			}
			add_result(shard);
		}
		describe_case("%s", results);
		EQUAL(merge_results(strlen(results), true), finder ? STATUS_FOUND : status);
		snprintf(wanted, sizeof(wanted), "\"runs\":%d,\"shards\":%d,", runs, count);
		HAS(read_file("report"), wanted);
		CHECK(!strstr(read_file("report"), "\"cause\"") == !finder);
		if (!finder)
			continue;
		merge_results(strlen(results), false);
		snprintf(wanted, sizeof(wanted), "report\nof %d", finder);
		HAS(read_file("report"), wanted);
	}
}

static void refused_with_first(struct shard second, const char *complaint)
{
	*results = '\0';
	add_result((struct shard){ .number = 1, .of = 2, .failing_run = 7 });
	add_result(second);
	describe_case("%s", results);
	EQUAL(merge_results(strlen(results), false), STATUS_FAILED);
	HAS(last_words, complaint);
	CHECK(!*read_file("report"));
}

TEST(only_the_whole_of_one_search)
{
	begin();
	refused_with_first((struct shard){ .number = 1, .of = 2 }, "shard 1/2 is repeated");
	refused_with_first((struct shard){ .number = 2, .of = 3 }, "one of 3");
	refused_with_first((struct shard){ .number = 3, .of = 2 }, "no good \"shard\"");
	refused_with_first((struct shard){ .number = 2, .of = 2, .runs = -1 }, "no good \"runs\"");
	refused_with_first((struct shard){ .number = 2, .of = 2, .verdict = "fine" }, "verdict");
	refused_with_first((struct shard){ .number = 2, .of = 2, .program = "" }, "verdict");
	refused_with_first((struct shard){ .number = 2, .of = 2, .interrupted = true },
			   "cut short");
	refused_with_first((struct shard){ .number = 2, .of = 2, .search = "variable X" },
			   "options or environment");
	HAS(said, "only results:5 has: variable X");
	refused_with_first((struct shard){ .number = 2, .of = 2, .program = "\"file other\"" },
			   "their program");
	HAS(said, "only results:3 has: file usual");

	*results = '\0';
	add_result((struct shard){ .number = 3, .of = 3 });
	add_result((struct shard){ .number = 1, .of = 3 });
	EQUAL(merge_results(strlen(results), false), STATUS_FAILED);
	HAS(last_words, "shard 2/3 is missing");
}

TEST(cut_anywhere)
{
	begin();
	add_result((struct shard){ .number = 1, .of = 2 });
	add_result((struct shard){ .number = 2, .of = 2, .failing_run = 3 });
	for (size_t length = 0; length < strlen(results) - 1; length++) {
		describe_case("%zu bytes", length);
		EQUAL(merge_results(length, false), STATUS_FAILED);
	}
	EQUAL(merge_results(strlen(results), false), STATUS_FOUND);
}

/* The sanitizers do the checking. */
TEST(spoilt_anywhere)
{
	begin();
	for (int round = 0; round < 3000; round++) {
		int status;

		*results = '\0';
		add_result((struct shard){ .number = 1, .of = 1, .failing_run = (int)below(2) });
		for (size_t left = 1 + below(3); left; left--)
			results[below(strlen(results))] = "{}[]\",:\\u0 n\n\x80"[below(14)];
		describe_case("%s", results);
		status = merge_results(strlen(results), below(2));
		CHECK(status == STATUS_FAILED || status <= STATUS_FOUND);
	}
}

static void any_text(char *text, size_t room)
{
	static const char *const pieces[] = {
		"<", ">", "&", "\"", "'", "]]>", "&amp;", "</failure>", "\r", "\n", "\t", "\033[1m",
		"\xc3\xa9", "\xf0\x9f\x90\x9b", "\xed\xa0\x80", "\xef\xbf\xbe", "\xef\xbf\xbf",
		"\xc0\x80", "\xf4\x90\x80\x80", "\xe2\x82", "\xc2\x85", "\xe2\x80\xa8", "plain",
	};
	char *end = text;

	for (size_t left = 1 + below(room / 11); left; left--) {
		if (below(3))
			end = stpcpy(end, ONE_OF(pieces));
		else
			end += sprintf(end, "%c", (int)(1 + below('\\' - 1) + 128 * below(2)));
	}
}

/* Each text must come back as it was, once the \xHH are undone. */
TEST(junit_holds_any_bytes)
{
	static const char check[] =
		"import glob, re, xml.etree.ElementTree as tree\n"
		"files = glob.glob('*.xml')\n"
		"assert len(files) == 300\n"
		"for file in files:\n"
		"    case = tree.parse(file).find('testsuite/testcase')\n"
		"    for text in (case.get('name'), case[0].get('message'), case[0].text,\n"
		"                 case.find('system-err').text):\n"
		"        raw = re.sub(rb'\\\\x(..)', lambda m: bytes([int(m[1], 16)]),\n"
		"                     text.encode())\n"
		"        assert raw == open(file[:-4], 'rb').read(), (file, text)\n";

	begin();
	for (int round = 0; round < 300; round++) {
		struct junit_result result = { JUNIT_FAILURE + below(2), said, said, any_number() };
		char path[16];
		struct junit junit = { .path = path, .name = said };

		any_text(said, 512);
		sprintf(path, "%d", round);
		write_file(path, said, strlen(said));
		sprintf(path, "%d.xml", round);
		junit_open(&junit);
		HAS(read_file(path), "errors=\"1\"");
		EQUAL(junit_close(&junit, &result, 1), 1);
	}
	write_file("check.py", check, strlen(check));
	CHECK(!system("python3 check.py"));	/* NOLINT(cert-env33-c) */
}
