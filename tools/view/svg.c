// SPDX-License-Identifier: GPL-2.0
/*
 * A schedule as a picture, with a lane for each thread. A short one is drawn turn by
 * turn, and not to scale: the turn that matters may be two instructions among millions.
 * A long one is drawn to scale in a fixed number of columns, which bounds its size.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "control.h"
#include "output.h"
#include "view.h"

#define MAX_TURNS	120	/* that are drawn one by one */
#define MAX_LANES	24	/* the last takes all further threads */
#define MAX_CAPTIONS	8
#define COLUMNS		400
#define SHADES		8

/* In pixels. */
#define WIDTH		960
#define MARGIN		20
#define LEFT		110
#define PLOT		(WIDTH - LEFT - 2 * MARGIN)
#define TOP		72
#define LANE		48
#define BAR		18
#define LINE		20
#define LETTER		7	/* no less than the mean width of one */

#define RUN		"#2f6fb3"
#define PREEMPT		"#d1342f"
#define FAINT		"#8a929c"
#define INK		"#1f2328"

struct lane {
	uint32_t thread;
	uint64_t ticks[COLUMNS];
	bool preempted[COLUMNS];
};

static struct lane lanes[MAX_LANES];
static unsigned int nr_lanes;
static struct turn turns[MAX_TURNS];
static uint64_t threads, preemptions, total;
static uint64_t span = 1;	/* of a column, in ticks */

static unsigned int lane_of(uint32_t thread)
{
	for (unsigned int i = 0; i < nr_lanes; i++) {
		if (lanes[i].thread == thread)
			return i;
	}
	if (nr_lanes < MAX_LANES)
		lanes[nr_lanes++].thread = thread;
	return nr_lanes - 1;
}

static int compare_lanes(const void *a, const void *b)
{
	return (int)((const struct lane *)a)->thread - (int)((const struct lane *)b)->thread;
}

static void double_span(void)
{
	span *= 2;
	for (struct lane *lane = lanes; lane < lanes + nr_lanes; lane++) {
		for (size_t to = 0, from = 0; to < COLUMNS; to++, from += 2) {
			bool used = from < COLUMNS;

			lane->ticks[to] = used ? lane->ticks[from] + lane->ticks[from + 1] : 0;
			lane->preempted[to] =
				used && (lane->preempted[from] || lane->preempted[from + 1]);
		}
	}
}

static void gather(const struct turn *turn)
{
	struct lane *lane = &lanes[lane_of(turn->change.thread)];
	uint64_t end = view_sum(total, turn->ticks);

	if (turn->number <= MAX_TURNS) {
		struct turn *kept = &turns[turn->number - 1];

		*kept = *turn;
		if (turn->change.note)
			kept->change.note = allocated(strdup(turn->change.note));
	}
	while (end / span >= COLUMNS)
		double_span();
	while (total < end) {
		uint64_t part = MIN(end - total, span - total % span);

		lane->ticks[total / span] += part;
		total += part;
	}
	threads += turn->is_first;
	if (turn->change.reason == DETPMU_PREEMPTED) {
		lane->preempted[(end - !!end) / span] = true;
		preemptions++;
	}
}

/* Add up to @room characters of @text. */
static void put_text(const char *text, size_t room)
{
	for (; *text && room; room--) {
		size_t length = text_printable(text);

		if (!length || strchr("<>&", *text))
			report_printf("&#%d;", length ? *text : 0xfffd);
		else
			report_printf("%.*s", (int)length, text);
		text += length ?: 1;
	}
	if (*text)
		report_text("...");
}

/* @value with a comma between its thousands. Good until the next call. */
static const char *grouped(uint64_t value)
{
	static char text[sizeof("18,446,744,073,709,551,615")];
	char *first = text + sizeof(text) - 1;

	for (int digits = 0; value || !digits; digits++, value /= 10) {
		if (digits && digits % 3 == 0)
			*--first = ',';
		*--first = (char)('0' + value % 10);
	}
	return first;
}

static void put_count(uint64_t count, const char *one, const char *many)
{
	report_printf("%s %s", grouped(count), count == 1 ? one : many);
}

static void open_label(double x, int y, const char *anchor, const char *colour)
{
	report_printf("<text x='%.1f' y='%d' text-anchor='%s' fill='%s'>", x, y, anchor, colour);
}

static void label(double x, int y, const char *anchor, const char *colour, const char *text)
{
	open_label(x, y, anchor, colour);
	report_printf("%s</text>\n", text);
}

static bool fits(const char *text, double width)
{
	return (double)strlen(text) * LETTER + 4 <= width;
}

static void line(double x1, int y1, double x2, int y2, const char *colour, bool dotted)
{
	report_printf("<path d='M%.1f %dL%.1f %d' stroke='%s'%s/>\n", x1, y1, x2, y2, colour,
		      dotted ? " stroke-dasharray='2 4'" : "");
}

static void bar(double x, int middle, double width, double opacity)
{
	report_printf("<rect x='%.1f' y='%d' width='%.1f' height='%d' fill='%s' opacity='%.2f'/>",
		      x, middle - BAR / 2, width, BAR, RUN, opacity);
}

/* It points down at the top of a bar. */
static void preemption_mark(double x, int middle)
{
	report_printf("<path d='M%.1f %dl-5 -9h10z' fill='" PREEMPT "'/>\n", x, middle - BAR / 2);
}

static void preemption_strip(double x, int middle, double width)
{
	report_printf("<rect x='%.1f' y='%d' width='%.1f' height='4' fill='" PREEMPT "'/>\n", x,
		      middle - BAR / 2 - 6, width);
}

static int middle_of(unsigned int lane)
{
	return TOP + (int)lane * LANE + LANE / 2;
}

static bool is_shared(unsigned int lane)
{
	return lane == MAX_LANES - 1 && threads > MAX_LANES;
}

static void draw_heading(const struct schedule_file *file, int height)
{
	char *command = text_command(file->setting->argv);

	report_printf("<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' ", WIDTH,
		      height);
	report_printf("viewBox='0 0 %d %d' font-family='sans-serif' font-size='12'>\n", WIDTH,
		      height);
	report_text("<rect width='100%' height='100%' fill='white'/>\n");
	report_printf("<text x='%d' y='30' font-family='monospace' font-size='15' fill='" INK "'>",
		      MARGIN);
	put_text(command, 96);
	free(command);
	report_text("</text>\n");

	open_label(MARGIN, 52, "start", INK);
	put_count(threads, "thread, ", "threads, ");
	put_count(file->switches, "switch, ", "switches, ");
	put_count(preemptions, "preemption, ", "preemptions, ");
	report_printf("%s %s: %s</text>\n", grouped(total),
		      session_clock_name(file->setting->clock), schedule_file_ending(file));

	for (unsigned int i = 0; i < nr_lanes; i++) {
		if (i % 2 == 0)
			report_printf("<rect y='%d' width='100%%' height='%d' fill='#f3f5f7'/>\n",
				      middle_of(i) - LANE / 2, LANE);
		open_label(MARGIN, middle_of(i) + 4, "start", INK);
		if (is_shared(i))
			report_printf("%s more</text>\n", grouped(threads - i));
		else
			report_printf("thread %" PRIu32 "</text>\n", lanes[i].thread);
	}
}

static void describe(const struct turn *turn)
{
	const struct detpmu_switch *change = &turn->change;

	report_printf("switch %" PRIu64 ": thread %" PRIu32 " %s at %s", turn->number,
		      change->thread, detpmu_reason_name(change->reason), grouped(change->count));
	if (change->since)
		report_printf("+%" PRIu64, change->since);
	if (change->has & DETPMU_HAS_PC)
		report_printf(", pc 0x%" PRIx64, change->pc);
	if (change->note) {
		report_text(": ");
		put_text(change->note, 70);
	}
}

/* Grows with the number of digits in the turn's length. */
static double weight(const struct turn *turn)
{
	return 10 + 64 - __builtin_clzll(turn->ticks | 1);
}

static void draw_turn(const struct turn *turn, double x, double width)
{
	const struct detpmu_switch *change = &turn->change;
	const char *reason = detpmu_reason_name(change->reason);
	bool preempted = change->reason == DETPMU_PREEMPTED;
	int y = middle_of(lane_of(change->thread));

	report_text("<g><title>");
	describe(turn);
	report_text("</title>");
	bar(x + 0.5, y, width - 1, change->reason == DETPMU_INPUT ? 0.3 : 1);
	if (change->reason != DETPMU_INPUT && fits(grouped(turn->ticks), width))
		label(x + width / 2, y + 4, "middle", "white", grouped(turn->ticks));
	if (fits(reason, width - 4))
		label(x + width - 7, y - BAR / 2 - 3, "end", preempted ? PREEMPT : INK, reason);
	if (preempted)
		preemption_mark(x + width, y);
	report_text("</g>\n");
}

/* From the end of @turn to the start of its thread's next, or to the end of the plot. */
static void draw_wait(size_t turn, size_t count, const double *edges)
{
	const struct detpmu_switch *change = &turns[turn].change;
	unsigned int lane = lane_of(change->thread);
	size_t next = turn + 1;

	while (next < count && turns[next].change.thread != change->thread)
		next++;
	if (change->reason != DETPMU_EXITED && !is_shared(lane))
		line(edges[turn + 1], middle_of(lane), edges[next], middle_of(lane), FAINT,
		     change->reason == DETPMU_BLOCKED);
}

static void draw_turns(size_t count, int axis)
{
	double edges[MAX_TURNS + 1] = { LEFT }, all = 0, numbered = 0;

	for (size_t i = 0; i < count; i++)
		all += weight(&turns[i]);
	for (size_t i = 0; i < count; i++)
		edges[i + 1] = edges[i] + PLOT * weight(&turns[i]) / all;

	for (size_t i = 0; i < count; i++) {
		const struct detpmu_switch *change = &turns[i].change;
		const char *colour = change->reason == DETPMU_PREEMPTED ? PREEMPT : FAINT;
		double x = edges[i + 1];

		draw_wait(i, count, edges);
		if (i + 1 < count)
			line(x, middle_of(lane_of(change->thread)), x,
			     middle_of(lane_of(turns[i + 1].change.thread)), colour, false);
		line(x, axis, x, axis + 4, colour, false);
		if ((count <= 25 || (i + 1) % 5 == 0) && fits(grouped(i + 1), x - numbered)) {
			label(x, axis + 17, "middle", INK, grouped(i + 1));
			numbered = x;
		}
	}
	for (size_t i = 0; i < count; i++)
		draw_turn(&turns[i], edges[i], edges[i + 1] - edges[i]);
	label(MARGIN, axis + 17, "start", INK, "switch");
}

/* From 0 for a column that the lane has no part in, to SHADES. */
static int shade(const struct lane *lane, size_t column)
{
	double share = (double)lane->ticks[column] / (double)span;

	return lane->ticks[column] ? 1 + (int)(share * (SHADES - 1)) : 0;
}

static double column_edge(size_t column)
{
	return LEFT + PLOT * MIN((double)column * (double)span / (double)MAX(total, 1), 1);
}

/* Neighbours that look alike are drawn as one. */
static void draw_lane(const struct lane *lane, int y)
{
	size_t from, to;

	for (from = 0; from < COLUMNS; from = to) {
		for (to = from; to < COLUMNS && shade(lane, to) == shade(lane, from);)
			to++;
		if (shade(lane, from))
			bar(column_edge(from), y, column_edge(to) - column_edge(from),
			    0.15 + 0.85 * shade(lane, from) / SHADES);
	}
	for (from = 0; from < COLUMNS; from = to + 1) {
		for (to = from; to < COLUMNS && lane->preempted[to];)
			to++;
		if (to > from)
			preemption_strip(column_edge(from), y, column_edge(to) - column_edge(from));
	}
}

static void draw_columns(const char *clock, int axis)
{
	uint64_t step = 1;

	report_text("<g shape-rendering='crispEdges'>\n");
	for (unsigned int i = 0; i < nr_lanes; i++)
		draw_lane(&lanes[i], middle_of(i));
	report_text("</g>\n");

	/* 1, 2, 5, 10 and so on, until the numbers have room. */
	for (int i = 0; total / step > PLOT / (LETTER * strlen(grouped(total)) + 40); i++)
		step = i % 3 == 1 ? step / 2 * 5 : step * 2;
	for (uint64_t i = 0; i <= total / step; i++) {
		double x = LEFT + PLOT * (double)(i * step) / (double)MAX(total, 1);

		line(x, axis, x, axis + 4, FAINT, false);
		if (fits(grouped(i * step), 2 * (WIDTH - x)))
			label(x, axis + 17, "middle", INK, grouped(i * step));
	}
	label(MARGIN, axis + 17, "start", INK, clock);
}

static void draw_key(bool detailed, const char *clock, int y)
{
	bar(LEFT, y, 24, 1);
	open_label(LEFT + 30, y + 4, "start", INK);
	if (!detailed) {
		report_text("runs (paler where it shares the time)</text>\n");
		preemption_strip(LEFT + 300, y + BAR / 2 + 4, 24);
		label(LEFT + 330, y + 4, "start", INK, "is preempted, once or more");
		return;
	}
	report_printf("runs so many %s (not to scale)</text>\n", clock);
	preemption_mark(LEFT + 320, y + BAR / 2 + 5);
	label(LEFT + 332, y + 4, "start", INK, "is preempted");
	line(LEFT + 450, y, LEFT + 474, y, FAINT, false);
	label(LEFT + 480, y + 4, "start", INK, "could run");
	line(LEFT + 570, y, LEFT + 594, y, FAINT, true);
	label(LEFT + 600, y + 4, "start", INK, "is blocked");
}

static void draw_captions(size_t count, int y)
{
	for (const struct turn *turn = turns; turn < turns + count; turn++) {
		if (turn->change.reason != DETPMU_PREEMPTED)
			continue;
		y += LINE;
		preemption_mark(MARGIN + 5, y + BAR / 2);
		open_label(MARGIN + 17, y, "start", INK);
		describe(turn);
		report_text("</text>\n");
	}
}

static void draw(const struct schedule_file *file)
{
	const char *clock = session_clock_name(file->setting->clock);
	bool detailed = file->switches <= MAX_TURNS;
	int captions = detailed && preemptions <= MAX_CAPTIONS ? (int)preemptions : 0;
	int axis = TOP + (int)nr_lanes * LANE, key = axis + 44;

	qsort(lanes, nr_lanes - is_shared(nr_lanes - 1), sizeof(*lanes), compare_lanes);
	draw_heading(file, key + (captions + 1) * LINE + 12);
	line(LEFT, axis, LEFT + PLOT, axis, FAINT, false);
	if (detailed)
		draw_turns(file->switches, axis);
	else
		draw_columns(clock, axis);
	draw_key(detailed, clock, key);
	if (captions)
		draw_captions(file->switches, key + 12);
	report_text("</svg>\n");
}

const struct view svg_view = {
	.name = "svg",
	.turn = gather,
	.end = draw,
};
