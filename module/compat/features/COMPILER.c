// SPDX-License-Identifier: GPL-2.0
/* Passes on every kernel, so a broken toolchain does not read as an old one. */
#include <linux/sched.h>
