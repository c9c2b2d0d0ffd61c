// SPDX-License-Identifier: MIT
/* Keeping the bytes of a regular file, and putting them back. */
#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "sandbox.h"

#define CHUNK	16384

int contents_read(int fd, struct contents *contents, size_t *room)
{
	struct stat status;

	if (fstat(fd, &status))
		return -errno;
	if ((uint64_t)status.st_size > *room)
		return -EFBIG;
	contents->size = status.st_size;
	contents->bytes = malloc(contents->size + 1);
	if (!contents->bytes)
		return -ENOMEM;
	*room -= contents->size;
	return pread(fd, contents->bytes, contents->size, 0) == (ssize_t)contents->size ? 0 : -EIO;
}

bool contents_are_in(int fd, const struct contents *contents)
{
	char chunk[CHUNK];
	size_t done = 0;
	ssize_t got;

	for (; (got = pread(fd, chunk, sizeof(chunk), (off_t)done)) > 0; done += got) {
		if ((size_t)got > contents->size - done ||
		    memcmp(chunk, contents->bytes + done, got) != 0)
			return false;
	}
	return !got && done == contents->size;
}

int contents_write(int fd, const struct contents *contents)
{
	if (ftruncate(fd, (off_t)contents->size))
		return -errno;
	return !contents->size ||
	       pwrite(fd, contents->bytes, contents->size, 0) == (ssize_t)contents->size ? 0 : -EIO;
}
