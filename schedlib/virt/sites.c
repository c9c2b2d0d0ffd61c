// SPDX-License-Identifier: MIT
/* Turning the sites of a program and its libraries into traps, as each file is mapped. */
#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format.h"
#include "sites.h"

/* No loader reads more of a file before it maps it. */
#define LONGEST_HEADER	1024

struct searched {
	struct file_key {
		uint64_t device, inode, size, changed_ns, identity;
	} key;
	struct object object;
};

/* A search costs more than a short run does, so its result is kept for later runs. */
static _Thread_local void *searched_files;

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct file_key));
}

static bool describe(const struct elf *elf, bool identity, struct object *object)
{
	const Elf_Phdr *segment = sched_elf_segment(elf, PT_INTERP);
	const char *name = segment ? sched_elf_at(elf, segment->p_offset, segment->p_filesz) : NULL;

	object->entry = elf->header->e_entry;
	object->interpreter = name ? strndup(name, segment->p_filesz) : NULL;
	return (!name || object->interpreter) && sched_search_sites(elf, identity, object);
}

static int search_file(const char *path, struct searched *file)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), err = 0;
	struct elf elf;
	void *bytes;

	if (fd < 0)
		return -errno;
	bytes = mmap(NULL, file->key.size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		err = -errno;
	close(fd);
	if (err)
		return err;
	if (sched_elf_open(&elf, bytes, file->key.size) && elf.header->e_type != ET_REL &&
	    !describe(&elf, file->key.identity, &file->object))
		err = -ENOMEM;
	munmap(bytes, file->key.size);
	return err;
}

/* NULL if it is no file that can hold code. */
static const struct object *object_at(struct pinned *pinned, const char *path)
{
	struct searched *file, **found;
	struct file_key key;
	struct stat status;
	int err;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size)
		return NULL;
	key = (struct file_key){
		status.st_dev, status.st_ino, status.st_size,
		status.st_ctim.tv_sec * NS_PER_SECOND + status.st_ctim.tv_nsec,
		!!pinned->answers,
	};
	found = tfind(&key, &searched_files, compare_keys);
	if (found)
		return &(*found)->object;

	file = sched_alloc(pinned->sched, sizeof(*file));
	if (!file)
		return NULL;
	file->key = key;
	err = search_file(path, file);
	if (!err && tsearch(file, &searched_files, compare_keys))
		return &file->object;
	sched_warn(pinned->sched, "cannot search a program or library for %s: %s", SITE_NAMES,
		   strerror(err ? -err : ENOMEM));
	free(file->object.interpreter);
	free(file->object.sites.at);
	free(file);
	return NULL;
}

static void warn_of_site(struct pinned *pinned, const char *path, unsigned long address,
			 const char *why)
{
	char name[PATH_MAX];
	ssize_t length = readlink(path, name, sizeof(name) - 1);

	name[length < 0 ? 0 : length] = '\0';
	sched_warn(pinned->sched, "runs may differ: %s may have %s at %#lx, but %s",
		   *name ? name : "the program's loader", SITE_NAMES, address, why);
}

static bool holds(struct thread *thread, const struct site *site, bool trapped)
{
	uint8_t found[LONGEST_INSTRUCTION], wanted[LONGEST_INSTRUCTION];

	memcpy(wanted, site->code, site->length);
	if (trapped)
		sched_make_trap(wanted, site->length);
	return !sched_read(thread, site->address, found, site->length) &&
	       !memcmp(found, wanted, site->length);
}

static bool remember(struct pinned *pinned, const struct site *site)
{
	list_for_each(known, &pinned->sites) {
		if (known->address == site->address &&
		    !memcmp(known->code, site->code, sizeof(site->code)))
			return true;
	}
	return list_try_add(&pinned->sites, *site);
}

static void trap_site(struct thread *thread, const char *path, const struct site *linked,
		      unsigned long address)
{
	struct site site = *linked, trap = *linked;

	site.address = address;
	sched_make_trap(trap.code, trap.length);
	if (holds(thread, &site, false) && remember(sched_pins(thread), &site) &&
	    detpmu_thread_patch(sched_handle(thread), address, trap.code, trap.length) ==
	    trap.length)
		sched_process(thread)->space->has_traps = true;
	else
		warn_of_site(sched_pins(thread), path, linked->address, "it cannot be changed");
}

static void warn_of_doubt(struct pinned *pinned, const char *path, const struct object *object)
{
	if (object->doubtful)
		warn_of_site(pinned, path, object->doubtful,
			     "that is in no function that it names; build it with symbols or unwind tables");
}

static void trap_object(struct thread *thread, const char *path, const struct object *object,
			unsigned long bias)
{
	warn_of_doubt(sched_pins(thread), path, object);
	list_for_each(site, &object->sites)
		trap_site(thread, path, site, bias + site->address);
}

static bool traps_sites(const struct thread *thread)
{
	return sched_traps_sites(sched_setting(sched_of(thread)));
}

void sched_trap_program(struct thread *thread, const struct auxv *auxv)
{
	pid_t tid = sched_state(thread)->tid;
	const struct object *object;
	char path[PATH_MAX + 32];

	if (!traps_sites(thread))
		return;
	snprintf(path, sizeof(path), "/proc/%d/exe", tid);
	object = object_at(sched_pins(thread), path);
	if (!object)
		return;
	trap_object(thread, path, object, auxv->value[AT_ENTRY] - object->entry);
	if (!object->interpreter)
		return;
	snprintf(path, sizeof(path), "/proc/%d/%s/%s", tid,
		 *object->interpreter == '/' ? "root" : "cwd", object->interpreter);
	object = object_at(sched_pins(thread), path);
	if (object)
		trap_object(thread, path, object, auxv->value[AT_BASE]);
}

static const struct object *object_in(struct thread *thread, unsigned long fd, char path[64])
{
	snprintf(path, 64, "/proc/%d/fd/%d", sched_state(thread)->tid, (int)fd);
	return object_at(sched_pins(thread), path);
}

void sched_end_loading(struct process *process)
{
	if (process->loading && !--sched_pinned(process->sched)->nr_loading)
		sched_stop_catching(process->sched, SYS_mmap);
	process->loading = false;
}

void sched_pin_loading(struct thread *thread, const struct call *call)
{
	struct process *process = sched_process(thread);
	const struct object *object;
	char magic[SELFMAG], path[64];

	if (CATCHES_EVERY_MMAP || (call->nr != SYS_read && call->nr != SYS_pread64) ||
	    call->args[2] > LONGEST_HEADER || call->result < (long)sizeof(Elf_Ehdr) ||
	    !traps_sites(thread) || sched_read(thread, call->args[1], magic, sizeof(magic)) ||
	    memcmp(magic, ELFMAG, SELFMAG) != 0)
		return;
	object = object_in(thread, call->args[0], path);
	if (!object || (!object->sites.count && !object->doubtful) || process->loading)
		return;
	process->loading = true;
	if (!sched_pins(thread)->nr_loading++)
		sched_catch(process->sched, SYS_mmap);
}

void sched_pin_mapping(struct thread *thread, const struct call *call)
{
	/* 32-bit PowerPC's mmap2(2) takes its offset in units of 4 KiB. */
	uint64_t offset = (uint64_t)call->args[5] << (call->nr == SYS_mmap ? 0 : 12);
	const struct object *object;
	char path[64];

	object = traps_sites(thread) ? object_in(thread, call->args[4], path) : NULL;
	if (!object || (!object->sites.count && !object->doubtful))
		return;
	warn_of_doubt(sched_pins(thread), path, object);
	list_for_each(site, &object->sites) {
		if (site->offset - offset < call->args[1])
			trap_site(thread, path, site, call->result + (site->offset - offset));
	}
	if (!object->sites.count || list_last(&object->sites)->offset < offset + call->args[1])
		sched_end_loading(sched_process(thread));
}

const struct site *sched_site_at_pc(struct thread *thread)
{
	list_for_each(site, &sched_pins(thread)->sites) {
		if (site->address == sched_state(thread)->regs.pc && holds(thread, site, true))
			return site;
	}
	return NULL;
}

void sched_untrap_sites(struct thread *thread)
{
	struct space *space = sched_process(thread)->space;

	list_for_each(site, &sched_pins(thread)->sites) {
		if (space->has_traps && holds(thread, site, true))
			detpmu_thread_patch(sched_handle(thread), site->address, site->code,
					    site->length);
	}
	space->has_traps = false;
}
