// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>

int probe(struct file *file);

int probe(struct file *file)
{
	return receive_fd(file, NULL, 0);
}
