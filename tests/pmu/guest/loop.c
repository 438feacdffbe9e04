// SPDX-License-Identifier: GPL-2.0
/* The workload alone, for perf and gdb to trace: loop ROUNDS */
#include <stdlib.h>

#include "workload.h"

__attribute__((__noipa__)) static int finished(void)
{
	return 0;
}

int main(int argc, char **argv)
{
	int rounds = argc > 1 ? atoi(argv[1]) : 1;

	for (int i = 0; i < rounds; i++)
		run_round(i);
	return finished();
}
