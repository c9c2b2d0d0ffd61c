/* SPDX-License-Identifier: GPL-2.0 */
/* The syntax of "detpmu replay", which with --gdb or --serve is the program detpmu-debug. */
#ifndef CMD_REPLAY_H
#define CMD_REPLAY_H

#include "options.h"

enum {
	OPTION_GDB = OPTION_COMMAND,
	OPTION_SERVE,
	OPTION_INPUTS,
};

#define REPLAY_COMMAND(function) {							\
	.name = "replay",								\
	.summary = "Run a schedule's command again, with the same switches",		\
	.usage = "SCHEDULE [OPTION...]",						\
	.help =										\
	"      --gdb PLACE     debug it with gdb, forwards and backwards, from a switch of\n" \
	"                      \"detpmu show\" (0 is the start), THREAD:POSITION, or end\n" \
	"      --serve SOCKET  serve gdb's remote protocol there, or with - on stdio\n"	\
	"      --inputs FILE   read the inputs from FILE, not SCHEDULE.inputs\n",	\
	.options = (const struct option[]){						\
		{ "gdb", required_argument, NULL, OPTION_GDB },				\
		{ "serve", required_argument, NULL, OPTION_SERVE },			\
		{ "inputs", required_argument, NULL, OPTION_INPUTS },			\
		{ 0 },									\
	},										\
	.schedules = true,								\
	.reads_schedule = true,								\
	.has_world = true,								\
	.main = (function),								\
}

#endif /* CMD_REPLAY_H */
