// SPDX-License-Identifier: GPL-2.0
/* Things to sample. "zeros" and "faults" go on until they are killed. */

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE		0x10000
#define FAULT_PAGE	((char *)0x200000000)
#define FAULT_OFFSET	0x1238

#define opaque		__attribute__((__noipa__))

static void read_zeros(void)
{
	static char buffer[PAGE];
	int fd = open("/dev/zero", O_RDONLY);

	while (read(fd, buffer, sizeof(buffer)) > 0)
		;
	err(1, "/dev/zero");
}

static void fault(void)
{
	if (mmap(FAULT_PAGE, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		 -1, 0) == MAP_FAILED)
		err(1, "mmap");
	do
		FAULT_PAGE[FAULT_OFFSET] = 1;
	while (!madvise(FAULT_PAGE, PAGE, MADV_DONTNEED));
	err(1, "madvise");
}

static void exec_again(char **argv)
{
	int left = atoi(argv[2]);
	char count[16];

	if (!left) {
		puts("execs done");
		exit(0);
	}
	snprintf(count, sizeof(count), "%d", left - 1);
	execl(argv[0], argv[0], argv[1], count, NULL);
	err(1, "%s", argv[0]);
}

static opaque int innermost(void)
{
	for (int i = 0; i < 5000000; i++)
		asm volatile("");
	return 0;
}

static opaque int middle(void)
{
	return innermost() + 1;
}

static opaque int outer(void)
{
	return middle() + 1;
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "zeros"))
		read_zeros();
	if (argc == 2 && !strcmp(argv[1], "faults"))
		fault();
	if (argc == 2 && !strcmp(argv[1], "nested"))
		return outer() != 2;
	if (argc == 3 && !strcmp(argv[1], "execs"))
		exec_again(argv);
	errx(2, "usage: workload zeros | faults | nested | execs COUNT");
}
