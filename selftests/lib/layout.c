// SPDX-License-Identifier: GPL-2.0
/* The ABI's one layout. The tests do not build for an architecture that disagrees with it. */
#include <assert.h>
#include <linux/detpmu.h>
#include <stddef.h>

#define SIZE(type, bytes)	static_assert(sizeof(struct detpmu_##type) == (bytes), #type)
#define AT(type, field, offset)	\
	static_assert(offsetof(struct detpmu_##type, field) == (offset), #type "." #field)
#define NUMBER(call, number)	static_assert(DETPMU_##call == _IO(0xD7, number), #call)

SIZE(position, 24);
AT(position, clock, 0);
AT(position, reserved, 4);
AT(position, count, 8);
AT(position, since, 16);

SIZE(info, 120);
AT(info, state_size, 4);
AT(info, backends, 8);
AT(info, clocks, 12);
AT(info, obstacle, 16);
AT(info, version, 20);
AT(info, counters, 24);
AT(info, fixed_counters, 28);
AT(info, counter_bits, 32);
AT(info, core_types, 36);
AT(info, pmu, 40);
AT(info, model, 56);
AT(info, shared_obstacle, 96);
AT(info, free_counters, 100);
AT(info, holder, 104);
AT(info, clock_counters, 108);
AT(info, events, 112);
AT(info, exact_events, 116);

SIZE(cpu, 16);
AT(cpu, cpu, 4);
AT(cpu, core_type, 8);
AT(cpu, reserved, 12);

SIZE(setup, 16);
AT(setup, flags, 4);
AT(setup, backend, 8);
AT(setup, clock, 12);

SIZE(profile, 48);
AT(profile, flags, 4);
AT(profile, core_types, 8);
AT(profile, trap_weight, 12);
AT(profile, syscall_weight, 16);
AT(profile, breakpoint_weight, 20);
AT(profile, margin, 24);
AT(profile, max_skid, 28);
AT(profile, exact_events, 32);
AT(profile, reserved, 36);
AT(profile, checks, 40);
AT(profile, scv_weight, 44);

SIZE(create, 16);
AT(create, flags, 4);
AT(create, id, 8);
AT(create, reserved, 12);

SIZE(attach, 8);
AT(attach, id, 4);

SIZE(watch, 16);
AT(watch, length, 8);
AT(watch, flags, 12);

SIZE(vectors, 2376);
AT(vectors, u.x86.ymm_high, 520);
AT(vectors, u.x86.zmm_16, 1352);
AT(vectors, u.ppc.vr, 520);
AT(vectors, u.ppc.vrsave, 1044);

SIZE(run, 112);
AT(run, flags, 4);
AT(run, target, 8);
AT(run, margin, 32);
AT(run, pc, DETPMU_RUN_FIRST_SIZE);
AT(run, pc, 40);
AT(run, timeout_ns, 48);
AT(run, result, 56);
AT(run, watches, 64);

SIZE(exits, 136);
AT(exits, flags, 4);
AT(exits, calls, 8);

SIZE(call, 72);
AT(call, flags, 4);
AT(call, nr, 8);
AT(call, args, 16);
AT(call, address, 64);

SIZE(file, 48);
AT(file, fd, 4);
AT(file, id, 8);
AT(file, inode, 16);
AT(file, device, 24);
AT(file, rdev, 28);
AT(file, mode, 32);
AT(file, flags, 36);
AT(file, magic, 40);
AT(file, reserved, 44);

SIZE(arm, 56);
AT(arm, flags, 4);
AT(arm, target, 8);
AT(arm, margin, 32);
AT(arm, interval, 40);
AT(arm, signal, 48);
AT(arm, reserved, 52);

SIZE(regs, 384);
AT(regs, pc, 0);
AT(regs, r, 8);

SIZE(set_regs, 424);
AT(set_regs, flags, 4);
AT(set_regs, regs, 8);
AT(set_regs, position, DETPMU_SET_REGS_FIRST_SIZE);
AT(set_regs, digest, 416);

SIZE(memory, 32);
AT(memory, flags, 4);
AT(memory, address, 8);
AT(memory, buffer, 16);
AT(memory, length, 24);

SIZE(counts, 200);
AT(counts, doubts, 4);
AT(counts, position, 8);
AT(counts, events, 32);
AT(counts, traps, 40);
AT(counts, interrupts, 48);
AT(counts, steps, 56);
AT(counts, values, 64);

SIZE(cost, 48);
AT(cost, margin, 0);
AT(cost, skid, 8);
AT(cost, steps, 16);
AT(cost, traps, 24);
AT(cost, interrupts, 32);
AT(cost, switches, 40);

SIZE(state, 784);
AT(state, reason, 0);
AT(state, flags, 4);
AT(state, backend, 8);
AT(state, doubts, 12);
AT(state, position, 16);
AT(state, tid, 40);
AT(state, pid, 44);
AT(state, own_tid, 48);
AT(state, own_pid, 52);
AT(state, cost, 56);
AT(state, u.cloned.fd, 104);
AT(state, u.exec.previous, 104);
AT(state, u.exec.doubts, 128);
AT(state, u.exited.status, 104);
AT(state, u.detached.error, 104);
AT(state, u.call.nr, 104);
AT(state, u.call.args, 112);
AT(state, u.call.result, 160);
AT(state, u.signal.number, 104);
AT(state, u.signal.code, 108);
AT(state, u.signal.sender, 112);
AT(state, u.signal.address, 120);
AT(state, regs, 256);
AT(state, values, 640);
AT(state, digest, 776);

SIZE(event, 16);
AT(event, type, 0);
AT(event, status, 4);
AT(event, code, 8);

SIZE(group, 272);
AT(group, flags, 4);
AT(group, count, 8);
AT(group, exact, 12);
AT(group, events, 16);

SIZE(values, 136);
AT(values, count, 0);
AT(values, exact, 4);
AT(values, value, 8);

SIZE(reader, 40);
AT(reader, index, 0);
AT(reader, pair_index, 4);
AT(reader, trap_index, 8);
AT(reader, weight, 12);
AT(reader, base, 16);
AT(reader, mask, 24);
AT(reader, offset, 32);

SIZE(readers, 648);
AT(readers, sequence, 0);
AT(readers, reserved, 4);
AT(readers, reader, 8);

SIZE(sampling, 40);
AT(sampling, flags, 4);
AT(sampling, every, 8);
AT(sampling, interval_ns, 16);
AT(sampling, capacity, 24);
AT(sampling, watermark, 28);
AT(sampling, ring_size, 32);
AT(sampling, reserved, 36);

SIZE(sample, 192);
AT(sample, position, 0);
AT(sample, pc, 24);
AT(sample, time_ns, 32);
AT(sample, own_tid, 40);
AT(sample, own_pid, 44);
AT(sample, flags, 48);
AT(sample, doubts, 52);
AT(sample, values, 56);

SIZE(step, 416);
AT(step, position, 0);
AT(step, own_tid, 24);
AT(step, flags, 28);
AT(step, regs, 32);

SIZE(ring, 136);
AT(ring, head, 0);
AT(ring, capacity, 4);
AT(ring, offset, 8);
AT(ring, stride, 12);
AT(ring, lost, 16);
AT(ring, tail, 128);

SIZE(queue_config, 16);
SIZE(register, 8);
SIZE(run_queue, 16);
AT(run_queue, timeout_ns, 8);

SIZE(planned_turn, 48);
AT(planned_turn, target, 8);
AT(planned_turn, margin, 32);
AT(planned_turn, pc, 40);

SIZE(queue_ring, 136);
AT(queue_ring, stop_stride, 24);
AT(queue_ring, planned, 128);

NUMBER(GET_INFO, 0x00);
NUMBER(GET_CPU, 0x01);
NUMBER(SETUP, 0x02);
NUMBER(GET_PROFILE, 0x03);
NUMBER(SET_PROFILE, 0x04);
NUMBER(CREATE_THREAD, 0x05);
NUMBER(ATTACH, 0x06);
NUMBER(SET_GROUP, 0x07);
NUMBER(SET_SAMPLING, 0x08);
NUMBER(SET_EXITS, 0x09);
NUMBER(SETTLE, 0x0a);
NUMBER(CREATE_QUEUE, 0x0b);
NUMBER(RUN, 0x20);
NUMBER(WAIT, 0x21);
NUMBER(INTERRUPT, 0x22);
NUMBER(SET_REGS, 0x23);
NUMBER(READ_MEMORY, 0x24);
NUMBER(WRITE_MEMORY, 0x25);
NUMBER(ARM, 0x26);
NUMBER(GET_COUNTS, 0x27);
NUMBER(PAUSE, 0x28);
NUMBER(CALL, 0x29);
NUMBER(CANCEL, 0x2a);
NUMBER(GET_FILE, 0x2b);
NUMBER(DETACH, 0x2c);
NUMBER(COPY_FILE, 0x2d);
NUMBER(GET_VECTORS, 0x2e);
NUMBER(REGISTER, 0x2f);
NUMBER(RUN_QUEUE, 0x40);
NUMBER(END_PLAN, 0x41);
