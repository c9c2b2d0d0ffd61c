// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <asm/cpuid/api.h>
