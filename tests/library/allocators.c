// SPDX-License-Identifier: GPL-2.0
/* For the linker's --wrap: each function with which the library allocates, made to fail. */
#include "client.h"

static bool allocation_fails(void)
{
	return !__atomic_sub_fetch(&allocations_left, 1, __ATOMIC_RELAXED);
}

void *__wrap_malloc(size_t size)
{
	return allocation_fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t nr, size_t size)
{
	return allocation_fails() ? NULL : __real_calloc(nr, size);
}

void *__wrap_reallocarray(void *old, size_t nr, size_t size)
{
	return allocation_fails() ? NULL : __real_reallocarray(old, nr, size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
	return allocation_fails() ? NULL : __real_aligned_alloc(alignment, size);
}

void *__wrap_strdup(const char *text)
{
	return allocation_fails() ? NULL : __real_strdup(text);
}

int __wrap_vasprintf(char **text, const char *format, va_list args)
{
	return allocation_fails() ? -1 : __real_vasprintf(text, format, args);
}
