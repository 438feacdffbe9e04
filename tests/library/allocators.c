// SPDX-License-Identifier: GPL-2.0
/* For the linker's --wrap: each function with which the library allocates, made to fail. */
#include <stdarg.h>

#include "client.h"

static bool allocation_fails(void)
{
	return !__atomic_sub_fetch(&allocations_left, 1, __ATOMIC_RELAXED);
}

#define WRAP(name, parameters, arguments)				\
	void *__real_##name parameters;					\
	void *__wrap_##name parameters					\
	{								\
		return allocation_fails() ? NULL : __real_##name arguments;	\
	}

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t nr, size_t size), (nr, size))
WRAP(reallocarray, (void *old, size_t nr, size_t size), (old, nr, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
WRAP(strdup, (const char *text), (text))

int __real_vasprintf(char **text, const char *format, va_list args);

int __wrap_vasprintf(char **text, const char *format, va_list args)
{
	return allocation_fails() ? -1 : __real_vasprintf(text, format, args);
}
