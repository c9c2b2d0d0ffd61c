// SPDX-License-Identifier: GPL-2.0
/* Calls whose results differ between file systems, on a file "digits" that holds 0123456789. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define FAR		(5LL << 30)
#define CHECK(claim)	((claim) ? (void)0 : err(EXIT_FAILURE, "not so: %s", #claim))
#define FAILS(error, ...)	CHECK(copy_file_range(__VA_ARGS__) < 0 && errno == (error))

static void copies(int in, int out)
{
	off_t from = 7, to = 1, far = FAR;
	char text[16] = "";

	CHECK(copy_file_range(in, NULL, out, NULL, 4, 0) == 4);
	CHECK(copy_file_range(in, &from, out, &to, 2, 0) == 2 && from == 9 && to == 3);
	CHECK(copy_file_range(in, NULL, out, NULL, SSIZE_MAX, 0) == 6);
	CHECK(!copy_file_range(in, NULL, out, &to, 1, 0) && to == 3);
	CHECK(pread(out, text, sizeof(text), 0) == 10 && !strcmp(text, "0783456789"));

	CHECK(copy_file_range(in, &from, out, &far, 5, 0) == 1 && far == FAR + 1);
	CHECK(lseek(out, 0, SEEK_CUR) == 10 && lseek(out, 0, SEEK_END) == far);

	from = 0;
	FAILS(EINVAL, in, &from, out, NULL, 1, 1);
	FAILS(EFAULT, in, &from, out, (off_t *)1, 1, 0);
	FAILS(EBADF, in, &from, open("copy", O_WRONLY | O_APPEND), NULL, 1, 0);
	FAILS(EBADF, out, &from, in, NULL, 1, 0);
	FAILS(EINVAL, out, &from, out, &to, 4, 0);
	FAILS(EXDEV, open("/proc/version", O_RDONLY), NULL, out, NULL, 1, 0);
}

/* A file system may lack each of these, so only the outcome is printed. */
static void tries_what_may_be_lacking(int out)
{
	char text[16];
	struct iovec buffer = { text, 1 };

	printf("%zd ", preadv2(out, &buffer, 1, 0, RWF_NOWAIT));
	printf("%d ", fallocate(out, FALLOC_FL_COLLAPSE_RANGE, 1 << 20, 1 << 20));
	CHECK(!ftruncate(out, 10));
	if (fallocate(out, FALLOC_FL_ZERO_RANGE, 8, 4))
		return;
	CHECK(pread(out, text, sizeof(text), 0) == 12 && !memcmp(text + 7, "7\0\0\0\0", 5));
	CHECK(!fallocate(out, FALLOC_FL_ZERO_RANGE | FALLOC_FL_KEEP_SIZE, 1, 99));
	CHECK(pread(out, text, sizeof(text), 0) == 12 && !memcmp(text, "0\0\0", 3));
	printf("zeroed");
}

static void mapping_shows_a_write(int in)
{
	const char *mapped = mmap(NULL, 1, PROT_READ, MAP_SHARED, in, 0);
	int out = open("digits", O_WRONLY);

	CHECK(pwrite(out, "x", 1, 0) == 1 && *mapped == 'x');
	CHECK(pwrite(out, "0", 1, 0) == 1);
}

int main(int argc, char **argv)
{
	int in = open("digits", O_RDONLY), out = open("copy", O_CREAT | O_TRUNC | O_RDWR, 0600);

	copies(in, out);
	tries_what_may_be_lacking(out);
	if (argc > 1 && !strcmp(argv[1], "map"))
		mapping_shows_a_write(in);
	CHECK(!unlink("copy"));
	return EXIT_SUCCESS;
}
