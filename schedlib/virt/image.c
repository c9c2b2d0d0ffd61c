// SPDX-License-Identifier: MIT
/* A new program: name it, and pin what it starts with. */
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "arch.h"
#include "format.h"
#include "sites.h"

#define NOTE_ALIGN(length)	(((uint64_t)(length) + 3) & ~3ULL)

static bool read_at(int fd, void *buffer, size_t length, uint64_t offset)
{
	return pread(fd, buffer, length, (off_t)offset) == (ssize_t)length;
}

static bool search_notes(int fd, uint64_t offset, uint64_t end, struct image *image)
{
	uint8_t id[sizeof(image->build_id) / 2];
	struct {
		Elf32_Nhdr head;
		char owner[sizeof(ELF_NOTE_GNU)];
	} note;

	while (offset < end && read_at(fd, &note, sizeof(note), offset)) {
		size_t length = note.head.n_descsz < sizeof(id) ? note.head.n_descsz : sizeof(id);

		offset += sizeof(note.head) + NOTE_ALIGN(note.head.n_namesz);
		if (note.head.n_type == NT_GNU_BUILD_ID &&
		    !memcmp(note.owner, ELF_NOTE_GNU, sizeof(note.owner)) &&
		    read_at(fd, id, length, offset)) {
			for (size_t i = 0; i < length; i++)
				snprintf(image->build_id + 2 * i, 3, "%02x", id[i]);
			return true;
		}
		offset += NOTE_ALIGN(note.head.n_descsz);
	}
	return false;
}

static void search_segments(int fd, struct image *image)
{
	ElfW(Ehdr) header;
	ElfW(Phdr) segment;

	if (!read_at(fd, &header, sizeof(header), 0) || header.e_phentsize != sizeof(segment))
		return;
	for (size_t i = 0; i < header.e_phnum; i++) {
		if (!read_at(fd, &segment, sizeof(segment), header.e_phoff + i * sizeof(segment)))
			return;
		if (segment.p_type == PT_NOTE &&
		    search_notes(fd, segment.p_offset, segment.p_offset + segment.p_filesz, image))
			return;
	}
}

static void read_build_id(pid_t pid, struct image *image)
{
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	search_segments(fd, image);
	close(fd);
}

static int pin_stack(struct thread *thread, struct auxv *auxv)
{
	int error = sched_read_auxv(sched_handle(thread), auxv);

	if (error || auxv->value[AT_PHENT] != sizeof(ElfW(Phdr)))
		return error;
	if (!sched_pins(thread)->started)
		sched_settle_machine(thread, auxv);
	return sched_restore_stack(thread, auxv) ?: sched_pin_at_random(sched_handle(thread), auxv);
}

void sched_pin_exec(struct thread *thread, struct image *image)
{
	struct process *process = sched_process(thread);
	struct pinned *pinned = sched_pins(thread);
	struct auxv auxv;
	int error = pin_stack(thread, &auxv);

	*image = (struct image){};
	sched_timers_exec(process);
	sched_timerfd_sweep(pinned, false);
	if (error) {
		/* ESRCH: it was killed while it stood there. */
		if (error != -ESRCH)
			sched_end(pinned->sched, DETPMU_FAILED,
				  "cannot pin a new program's stack: %s", strerror(-error));
		return;
	}
	if (auxv.value[AT_PHENT] != sizeof(ElfW(Phdr))) {
		sched_end(pinned->sched, DETPMU_FAILED,
			  "only %zu-bit programs can be scheduled; rebuild this one as such",
			  8 * sizeof(long));
		return;
	}

	sched_read_string(thread, auxv.value[AT_EXECFN], image->path, sizeof(image->path));
	read_build_id(process->pid, image);
	sched_pin_vdso(thread, auxv.value[AT_SYSINFO_EHDR]);
	if (sched_maps_scratch_first(sched_setting(pinned->sched)))
		sched_scratch(thread, NULL, 0);
	sched_pin_cpu(thread, &auxv);
	sched_trap_program(thread, &auxv);
	if (!pinned->started)
		sched_note_mounts(thread);
	pinned->started = true;
}
