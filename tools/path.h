/* SPDX-License-Identifier: GPL-2.0 */
/* Names of files. The caller frees each result. */
#ifndef PATH_H
#define PATH_H

/* The real path of what execvp() would run, or NULL. @search is PATH's value, or NULL. */
char *path_of_program(const char *name, const char *search);

/* @name, taken from the directory that @path is in. */
char *path_beside(const char *path, const char *name);
/* What @path leads to, if its last part is a symbolic link; or else a copy of it. */
char *path_follow(const char *path);
char *path_with_suffix(const char *path, const char *suffix);

#endif /* PATH_H */
