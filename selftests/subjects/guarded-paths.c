// SPDX-License-Identifier: GPL-2.0
/* The calls of "guarded" that make and change files, and those that ask about file systems. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/xattr.h>

#include "guarded.h"

static const char old[] = "old-file", new[] = "new-file", folder[] = "a-folder", key[] = "user.k";
static const char here[] = ".", no_type[] = "no-such-type";
static const long times[4] = { 1000, 0, 2000, 0 }, bad_times[4] = { 0, -1, 0, 0 };
static const long zero_offset;
static const int64_t start_of_file;
#ifdef SYS_truncate64
static const int64_t wide_times[4] = { 1000, 0, 2000, 0 };
#endif
static const struct open_how make_new = { .flags = O_RDWR | O_CREAT, .mode = 0600 };
static const struct flock whole = { .l_type = F_WRLCK }, odd_lock = { .l_type = 77 };

static void reset(void)
{
	remove(new);
	CHECK(!mkdir(folder, 0700) || errno == EEXIST);
	move(open(old, O_RDWR | O_CREAT | O_TRUNC, 0600), REGULAR);
	CHECK(pwrite(REGULAR, data, DATA_SIZE, 0) == DATA_SIZE);
	fsetxattr(REGULAR, key, "value", 5, 0);
}

#define CWD	N(AT_FDCWD)
#define SAME	N(-1), N(-1)
/* A 64-bit zero, however it is aligned. */
#define ZERO64	N(0), N(0), N(0)

const struct trial change_trials[] = {
	{ CALL(open, "", IN(new), N(O_RDWR | O_CREAT), N(0600)), reset },
	{ CALL(open, " exclusive", N(old), N(O_RDWR | O_CREAT | O_EXCL), N(0600)), reset },
	{ CALL(open, " a folder to write", N(folder), N(O_WRONLY | O_TRUNC)), reset },
	{ CALL(creat, "", IN(new), N(0600)), reset },
	{ CALL(openat, "", CWD, IN(old), N(O_RDONLY)), reset },
	{ CALL(openat, " in a closed one", N(UNUSED), N(new), N(O_CREAT | O_WRONLY)), reset },
	{ CALL(openat2, "", CWD, N(new), IN(make_new), N(sizeof(make_new))), reset },
	{ CALL(openat2, " short", CWD, N(new), IN(make_new), N(4)), reset },
	{ CALL(memfd_create, "", IN(new)) },
	{ CALL(mkdir, "", IN(new), N(0700)), reset },
	{ CALL(mkdirat, " again", CWD, IN(folder), N(0700)), reset },
	{ CALL(mknod, "", IN(new), N(S_IFIFO | 0600)), reset },
	{ CALL(mknodat, " of no type", CWD, IN(new), N(S_IFMT)), reset },
	{ CALL(symlink, "", IN(old), IN(new)), reset },
	{ CALL(symlinkat, "", N(old), CWD, IN(new)), reset },
	{ CALL(link, "", IN(old), IN(new)), reset },
	{ CALL(linkat, " bad flags", CWD, N(old), CWD, IN(new), N(1)), reset },
	{ CALL(unlink, "", IN(old)), reset },
	{ CALL(unlinkat, " a folder", CWD, IN(folder)), reset },
	{ CALL(rmdir, "", IN(folder)), reset },
	{ CALL(rename, "", IN(old), IN(new)), reset },
	{ CALL(renameat, " over a folder", CWD, IN(old), CWD, N(folder)), reset },
	{ CALL(renameat2, " exchange", CWD, N(old), CWD, IN(new), N(RENAME_EXCHANGE)), reset },
	{ CALL(truncate, "", IN(old), N(1)), reset },
	{ CALL(truncate, " negative", N(old), N(-1)), reset },
	{ CALL(ftruncate, "", N(REGULAR), N(1)), reset },
	{ CALL(ftruncate, " a pipe", N(EMPTY_END), N(1)) },
	{ CALL(fallocate, " nothing", N(REGULAR), N(0), ZERO64), reset },
	{ CALL(utime, "", IN(old), IN(times)), reset },
	{ CALL(utimes, "", N(old), IN(times)), reset },
	{ CALL(futimesat, " negative", CWD, IN(old), IN(bad_times)), reset },
	{ CALL(chmod, "", IN(old), N(0644)), reset },
	{ CALL(fchmod, " closed", N(UNUSED), N(0644)) },
	{ CALL(fchmodat, "", CWD, IN(old), N(0644)), reset },
	{ CALL(chown, "", IN(old), SAME), reset },
	{ CALL(lchown, " missing", IN(new), SAME), reset },
	{ CALL(fchown, "", N(REGULAR), SAME), reset },
	{ CALL(fchownat, " bad flags", CWD, IN(old), SAME, N(1)), reset },
	{ CALL(setxattr, "", IN(old), IN(key), IN(data), N(DATA_SIZE)), reset },
	{ CALL(lsetxattr, " bad flags", N(old), N(key), IN(data), N(DATA_SIZE), N(8)), reset },
	{ CALL(fsetxattr, "", N(REGULAR), IN(key), N(data), N(DATA_SIZE)), reset },
	{ CALL(removexattr, "", IN(old), N(key)), reset },
	{ CALL(lremovexattr, "", N(old), IN(key)), reset },
	{ CALL(fremovexattr, " closed", N(UNUSED), N(key)) },
	{ CALL(pwrite64, "", N(REGULAR), IN(data), N(DATA_SIZE), ZERO64), reset },
	{ CALL(pwritev, " a pipe", N(PIPE_END), IN_AS(data, INDIRECT), N(2), ZERO64) },
	{ CALL(pwritev2, "", N(REGULAR), IN_AS(data, INDIRECT), N(2), N(-1), N(-1)), reset },
	{ CALL(sendfile, "", N(REGULAR), N(REGULAR), IN(zero_offset), N(4)), reset },
	{ CALL(copy_file_range, " a pipe", N(REGULAR), IN(start_of_file), N(PIPE_END), N(0), N(4)),
	  reset },
#ifdef SYS_truncate64
	{ CALL(truncate64, "", IN(old), ZERO64), reset },
	{ CALL(ftruncate64, "", N(REGULAR), ZERO64), reset },
	{ CALL(utimensat_time64, "", CWD, N(old), IN(wide_times)), reset },
	{ CALL(sendfile64, "", N(REGULAR), N(REGULAR), IN(start_of_file), N(4)), reset },
#endif
	{}
};

const struct trial lookup_trials[] = {
	{ CALL(access, "", IN(old), N(W_OK)), reset },
	{ CALL(faccessat, " bad mode", CWD, IN(old), N(0777)), reset },
	{ CALL(faccessat2, "", CWD, IN(new), N(W_OK), N(AT_EACCESS)), reset },
	{ CALL(readlinkat, " of no link", CWD, IN(old), OUT(8), N(8)), reset },
	{ CALL(statfs, "", IN(here), OUT(sizeof(struct statfs))) },
	{ CALL(fstatfs, "", N(EMPTY), OUT(sizeof(struct statfs))) },
	{ CALL(fstatfs, " closed", N(UNUSED), OUT(sizeof(struct statfs))) },
	{ CALL(getxattr, "", N(old), IN(key), OUT(8), N(8)), reset },
	{ CALL(flistxattr, "", N(REGULAR), OUT(64), N(64)), reset },
	{ CALL(fsync, "", N(REGULAR)), reset },
	{ CALL(fdatasync, " a pipe", N(EMPTY)) },
	{ CALL(fadvise64, " a pipe", N(EMPTY), ZERO64) },
	{ CALL(flock, "", N(REGULAR), N(LOCK_EX)), reset },
	{ CALL(flock, " of no kind", N(REGULAR), N(0)), reset },
	{ CALL(fcntl, " F_OFD_SETLKW", N(REGULAR), N(F_OFD_SETLKW), IN(whole)), reset },
	{ CALL(fcntl, " odd lock", N(REGULAR), N(F_SETLK), IN(odd_lock)), reset },
	{ CALL(fcntl, " F_SETLEASE", N(EMPTY), N(F_SETLEASE), N(F_RDLCK)) },
	{ CALL(fcntl, " unknown", N(EMPTY), N(999)) },
	{ CALL(inotify_add_watch, " on a pipe", N(EMPTY), IN(here), N(IN_CREATE)) },
	{ CALL(mount, "", N(here), N(new), IN(no_type)), reset },
	{ CALL(fsopen, "", IN(no_type)) },
#ifdef SYS__llseek
	{ CALL(_llseek, "", N(REGULAR), N(0), N(3), OUT(8), N(SEEK_SET)), reset },
	{ CALL(statfs64, "", N(here), N(88), OUT(88)) },
	{ CALL(fstatfs64, " odd", N(EMPTY), N(87), OUT(88)) },
#endif
#ifdef SYS_fcntl64
	{ CALL(fcntl64, "", N(REGULAR), N(F_SETLKW64), IN(whole)), reset },
	{ CALL(fadvise64_64, " a pipe", N(EMPTY), ZERO64) },
#endif
	{}
};
