// SPDX-License-Identifier: GPL-2.0
/* Turn ptrace's stops into positions, by the rules of Documentation/counting.md. */
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch.h"
#include "noise.h"
#include "oracle-arch.h"
#include "proc.h"

#define GROWTH			4096
#define LONGEST_SEQUENCE	16
#define CALL_STOP		(SIGTRAP | 0x80)

struct tracer {
	struct trace *trace;
	struct detpmu_regs regs;
	uint64_t interrupted;	/* the return address of a call that a signal cut short */
	uint64_t reserved;	/* the position after the last INSTRUCTION_RESERVE */
	bool in_call;		/* between a call's two stops */
	bool after_call;
	int signal;		/* to deliver with the next step */
};

void oracle_read(pid_t pid, uint64_t address, void *buffer, size_t length)
{
	struct iovec remote = { (void *)(uintptr_t)address, length };
	struct iovec local = { buffer, length };

	/* A short read is fine: an instruction may be the last of its mapping. */
	if (process_vm_readv(pid, &local, 1, &remote, 1, 0) <= 0)
		err(1, "process_vm_readv");
}

void oracle_write(pid_t pid, uint64_t address, void *buffer, size_t length)
{
	struct iovec remote = { (void *)(uintptr_t)address, length };
	struct iovec local = { buffer, length };

	if (process_vm_writev(pid, &local, 1, &remote, 1, 0) != (ssize_t)length)
		err(1, "process_vm_writev");
}

static struct moment *record(struct tracer *tracer)
{
	struct trace *trace = tracer->trace;

	if (trace->count % GROWTH == 0) {
		trace->at = reallocarray(trace->at, trace->count + GROWTH, sizeof(*trace->at));
		if (!trace->at)
			err(1, "reallocarray");
	}
	trace->at[trace->count] = (struct moment){
		.regs = tracer->regs,
		.after_call = tracer->after_call,
	};
	return &trace->at[trace->count++];
}

static void emulate(struct tracer *tracer, enum instruction instruction)
{
	struct trace *trace = tracer->trace;

	if (instruction == INSTRUCTION_RELEASE &&
	    trace->count - tracer->reserved <= LONGEST_SEQUENCE) {
		for (uint64_t inside = tracer->reserved; inside < trace->count; inside++)
			trace->at[inside].moved_to = trace->count;
	}
	arch_emulate(trace->pid);
	arch_get_regs(trace->pid, &tracer->regs);
	record(tracer);
}

static void stepped(struct tracer *tracer, enum instruction instruction)
{
	pid_t pid = tracer->trace->pid;
	uint64_t pc = tracer->regs.pc;
	bool cut_short = false;

	if (instruction == INSTRUCTION_CALL) {
		tracer->after_call = true;
		cut_short = arch_call_cut_short(pid);
	} else if (instruction == INSTRUCTION_SHADOW) {
		record(tracer)->regs.pc += SHADOW_LENGTH;
	} else if (instruction == INSTRUCTION_RESERVE) {
		tracer->reserved = tracer->trace->count;
	}
	arch_get_regs(pid, &tracer->regs);
	tracer->interrupted = cut_short ? tracer->regs.pc : 0;
	if (!cut_short && (instruction != INSTRUCTION_REPEATED || tracer->regs.pc != pc))
		record(tracer);
}

static void entered_handler(struct tracer *tracer)
{
	pid_t pid = tracer->trace->pid;

	arch_get_regs(pid, &tracer->regs);
	if (tracer->interrupted && tracer->interrupted == arch_resume_address(pid, &tracer->regs))
		record(tracer)->other_pc = tracer->interrupted;
	tracer->interrupted = 0;
}

/*
 * PowerPC's kernel steps a system call together with the next instruction, so calls are traced
 * and not stepped. Only a step, though, stops at the start of a handler.
 */
static enum __ptrace_request request_for(const struct tracer *tracer, enum instruction instruction)
{
	if (tracer->signal && proc_status(tracer->trace->pid, "SigCgt") >> (tracer->signal - 1) & 1)
		return PTRACE_SINGLESTEP;
	return instruction == INSTRUCTION_CALL ? PTRACE_SYSCALL : PTRACE_SINGLESTEP;
}

/* Returns false when the program has ended. */
static bool step(struct tracer *tracer)
{
	pid_t pid = tracer->trace->pid;
	enum instruction instruction;
	siginfo_t info;
	int status;

	instruction = tracer->interrupted ? INSTRUCTION_CALL : arch_classify(pid, tracer->regs.pc);
	if (!tracer->signal &&
	    (instruction == INSTRUCTION_RELEASE || instruction == INSTRUCTION_UNTRACED)) {
		emulate(tracer, instruction);
		return true;
	}

	if (ptrace(request_for(tracer, instruction), pid, NULL, (long)tracer->signal) ||
	    waitpid(pid, &status, 0) != pid)
		err(1, "stepping");
	if (!WIFSTOPPED(status)) {
		tracer->trace->status = status;
		return false;
	}
	if (status >> 16 == PTRACE_EVENT_EXEC) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
		return false;
	}
	if (ptrace(PTRACE_GETSIGINFO, pid, NULL, &info))
		err(1, "PTRACE_GETSIGINFO");

	tracer->signal = 0;
	if (WSTOPSIG(status) == CALL_STOP) {
		tracer->in_call = !tracer->in_call;
		if (!tracer->in_call)
			stepped(tracer, INSTRUCTION_CALL);
	} else if (info.si_signo != SIGTRAP) {
		tracer->signal = info.si_signo;
	} else if (arch_breakpoint(info.si_code) != BREAKPOINT_NONE) {
		tracer->signal = SIGTRAP;
		if (arch_breakpoint(info.si_code) == BREAKPOINT_COMPLETED)
			stepped(tracer, INSTRUCTION_PLAIN);
	} else if (info.si_code == SIGTRAP) {
		entered_handler(tracer);
	} else {
		stepped(tracer, instruction);
	}
	return true;
}

void oracle_trace(struct trace *trace, char *const argv[])
{
	struct tracer tracer = { .trace = trace };
	char *const no_environment[] = { NULL };
	cpu_set_t allowed = stay_here();
	int status;

	*trace = (struct trace){ .pid = fork() };
	if (!trace->pid) {
		if (personality(ADDR_NO_RANDOMIZE) >= 0 && !ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			execvpe(argv[0], argv, no_environment);
		warn("%s", argv[0]);
		_exit(127);
	}
	if (trace->pid < 0 || waitpid(trace->pid, &status, 0) < 0 || !WIFSTOPPED(status))
		errx(1, "cannot trace %s", argv[0]);
	if (ptrace(PTRACE_SETOPTIONS, trace->pid, NULL,
		   (long)(PTRACE_O_EXITKILL | PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD)))
		err(1, "PTRACE_SETOPTIONS");

	arch_get_regs(trace->pid, &tracer.regs);
	record(&tracer);
	while (step(&tracer))
		;
	move_freely(&allowed);
}

void oracle_free(struct trace *trace)
{
	free(trace->at);
	trace->at = NULL;
}

int oracle_mismatch(const struct trace *trace, uint64_t position, const struct detpmu_regs *regs,
		    pid_t pid)
{
	const struct moment *moment = &trace->at[position];

	for (int index = 0; index < NR_REGS; index++) {
		uint64_t expected = moment->regs.r[index];
		uint64_t seen = regs->r[index];

		if (expected == (uint64_t)trace->pid && seen == (uint64_t)pid)
			continue;
		if ((expected ^ seen) & arch_stable_bits(index, moment->after_call))
			return index;
	}
	return -1;
}
