// SPDX-License-Identifier: GPL-2.0
/*
 * write_twice FILE TEXT. LKDTM's SPINLOCKUP returns from the first write with a
 * spinlock held, after which a shell dies of its next page fault.
 */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int fd = argc == 3 ? open(argv[1], O_WRONLY) : -1;
	size_t len = fd < 0 ? 0 : strlen(argv[2]);

	for (int i = 0; i < 2; i++)
		if (write(fd, argv[2], len) < 0)
			return 1;
	return 0;
}
