// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <string.h>

#include "optional.h"

bool optional_load(const char *soname, const struct optional_function *functions)
{
#ifdef DETPMU_STATIC
	/* A static program can load libraries only beside the C library it was linked with. */
	(void)soname;
	(void)functions;
	return false;
#else
	void *library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);

	if (!library)
		return false;
	for (; functions->name; functions++) {
		void *address = dlsym(library, functions->name);

		if (!address) {
			dlclose(library);
			return false;
		}
		memcpy(functions->pointer, &address, sizeof(address));
	}
	return true;
#endif
}
