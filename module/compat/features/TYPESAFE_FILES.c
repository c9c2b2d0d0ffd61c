// SPDX-License-Identifier: GPL-2.0
/* get_file_active() came with the file cache that recycles objects within a grace period. */
#include <linux/fs.h>

static inline struct file *probe(struct file **file)
{
	return get_file_active(file);
}
