// SPDX-License-Identifier: GPL-2.0
/* Places and symptoms: their names, their notes, and which of a rebuild's stands for one. */
#include <signal.h>

#include "harness.h"
#include "notes.h"

static void add(struct places *places, enum place_kind kind, const char *object,
		const char *function, uint64_t line)
{
	struct place place = { .kind = kind, .line = line, .thread = 3, .access = places->count };

	snprintf(place.object, NAME_SIZE, "%s", object);
	snprintf(place.function, NAME_SIZE, "%s", function);
	place_set_source(place.source, "src/bank.c");
	list_add(places, place);
}

TEST(names_are_the_same_inlined_or_not)
{
	static const char *const cases[][2] = {
		{ "deposit", "deposit" },
		{ "deposit.constprop.0", "deposit" },
		{ "accounts+40", "accounts" },
		{ "bank::Account::add(std::map<int, long> const&) const", "add" },
		{ "void bank::add<std::pair<int, int> >(int) [clone .cold]", "add" },
		{ "(anonymous namespace)::add(int)", "add" },
		{ "main::{lambda()#1}::operator()() const", "operator" },
		{ "operator()", "operator" },
		{ "add<int>", "add" },
		{ NULL, "" },
	};
	char name[NAME_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		place_set_name(name, cases[i][0]);
		describe_case("%s gives %s", cases[i][0] ?: "nothing", name);
		CHECK(!strcmp(name, cases[i][1]));
	}
}

static void any_text(char *text, size_t size)
{
	size_t length = below(size);

	for (size_t i = 0; i < length; i++)
		text[i] = (char)(below(4) ? 'a' + below(26) : 1 + below(255));
	text[length] = '\0';
}

TEST(a_note_gives_back_any_place_and_symptom)
{
	for (int i = 0; i < 2000; i++) {
		struct place place = { .kind = below(NR_PLACE_KINDS) }, read;
		struct symptom symptom = { .verdict = VERDICT_SIGNAL }, told = { 0 };
		char text[2 * NAME_SIZE] = "x", *note;
		size_t length;
		FILE *file = open_memstream(&note, &length);

		any_text(text + 1, sizeof(text) - 1);
		place_set_name(place.object, text);
		place_set_name(place.function, below(2) ? text : NULL);
		place_set_source(place.source, text);
		place.line = below(100000);
		place.site = below(100);
		place.occurrence = below(DETPMU_MAX_COUNT);
		place.depth = place.kind == PLACE_CALL ? below(1000) : 0;
		place_set_name(symptom.function, "test");
		any_text(symptom.assertion, ASSERTION_SIZE);
		notes_write_place(file, &place);
		notes_write_symptom(file, &symptom);
		fclose(file);
		describe_case("%s", note);

		CHECK(notes_read_place(note, &read));
		CHECK(read.kind == place.kind && read.line == place.line);
		EQUAL(read.site, place.site);
		CHECK(read.occurrence == place.occurrence && read.depth == place.depth);
		CHECK(!strcmp(read.object, place.object) || !strcmp(place.object, "?"));
		CHECK(!strcmp(read.function, place.function) || !strcmp(place.function, "?"));
		CHECK(!strcmp(read.source, place.source) || !strcmp(place.source, "?"));
		notes_read_symptom(note, &told);
		CHECK(!strcmp(told.function, "test") && !strcmp(told.assertion, symptom.assertion));

		/* Cut short anywhere before its bracket, it is no place. */
		note[below(strstr(note, "); fails") - note + 1)] = '\0';
		CHECK(!notes_read_place(note, &read));
		free(note);
	}
}

/* Each round reads the balance on two lines, and a rebuild has moved those down by one. */
TEST(the_same_site_comes_before_the_same_line)
{
	struct places old = { 0 }, found = { 0 };

	for (int round = 0; round < 9; round++) {
		add(&old, PLACE_READ, "balance", "deposit", 11);
		add(&old, PLACE_READ, "balance", "deposit", 12);

		add(&found, PLACE_CALL, "fprintf", "deposit", 11);
		add(&found, PLACE_READ, "balance", "deposit", 12);
		add(&found, PLACE_WRITE, ON_STACK, "deposit", 12);
		add(&found, PLACE_READ, "balance", "deposit", 13);
		add(&found, PLACE_READ, "limit", "check", 40);
	}
	places_number(&old);
	places_number(&found);
	CHECK(old.at[9].site == 2 && old.at[9].occurrence == 5);

	places_rank(&old.at[9], &found);
	EQUAL(found.count, 9UL * 4);
	EQUAL(found.at[0].access, 4 * 5 + 3);
	EQUAL(found.at[1].access, 4 * 5 + 1);
	CHECK(found.at[2].line == 13 && found.at[2].occurrence == 4);
	CHECK(found.at[3].line == 13 && found.at[3].occurrence == 6);
	for (size_t i = 0; i < found.count; i++)
		EQUAL(place_answers(&old.at[9], &found.at[i]), i < 9UL * 2);
	list_free(&old);
	list_free(&found);
}

TEST(an_assertion_tells_failures_apart)
{
	static const char text[] = "a: a.c:7: f: Assertion `x' failed.\n"
				   "a: a.c:9: g: Assertion `c != '\\'' && y' failed.\nAssertion `";
	struct symptom then = { .verdict = VERDICT_SIGNAL, .code = SIGABRT, .function = "g" };
	struct symptom now = then;

	symptom_find_assertion(text, strlen(text), then.assertion);
	CHECK(!strcmp(then.assertion, "c != '\\'' && y"));
	CHECK(!symptoms_agree(&then, &now));
	symptom_find_assertion(text, strchr(text, '\n') - text, now.assertion);
	CHECK(!symptoms_agree(&then, &now));
	now = then;
	place_set_name(now.function, "renamed");
	CHECK(symptoms_agree(&then, &now));
	*then.assertion = '\0';
	*now.assertion = '\0';
	CHECK(!symptoms_agree(&then, &now));
	/* A schedule from "run" has only its ending. */
	*then.function = '\0';
	CHECK(symptoms_agree(&then, &now));
	now.code = SIGSEGV;
	CHECK(!symptoms_agree(&then, &now));
}

TEST(a_sanitizers_report_is_told_from_other_output)
{
	static const char *const reports[] = {
		"a.c:11:12: runtime error: shift exponent 64 is too large\n",
		"ok\n\033[1ma.c:11:12:\033[1m\033[31m runtime error: \033[1mload of null pointer\n",
		"<unknown>: runtime error: division by zero\n",
		"==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x602000000010\n",
		"==7==ERROR: LeakSanitizer: detected memory leaks\n",
		"==================\nWARNING: ThreadSanitizer: data race (pid=7)\n",
		"==================\nWARNING: DATA RACE\nWrite at 0x00c000012028\n",
	};
	static const char *const others[] = {
		"", "Sanitizer: ", "built with AddressSanitizer: yes\n",
		"recovered: runtime error: index out of range [1] with length 1\n",
		"main.go:12: runtime error: invalid memory address\n",
		"==7==WARNING: ASan doesn't fully support makecontext/swapcontext functions\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(reports); i++)
		CHECK(symptom_has_report(reports[i], strlen(reports[i])));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		CHECK(!symptom_has_report(others[i], strlen(others[i])));
}
