/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Code whose path depends on the round's number alone. It has a section to
 * itself, so a test can tell it from the code that runs the measurement.
 */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#define WORKLOAD	__attribute__((__section__("workload"), __noipa__, __used__))
#define ROUND_STEPS	200

WORKLOAD static unsigned int step_add(unsigned int x)
{
	return x + 12345;
}

WORKLOAD static unsigned int step_mix(unsigned int x)
{
	return x ^ x >> 7;
}

/* In assembly, so that an address filter knows its size. */
#define STEP_LOOP_SIZE	16
unsigned int step_loop(unsigned int x);
asm(".pushsection workload, \"ax\"\n"
	".type step_loop, @function\n"
	"step_loop: mov %edi, %eax; and $3, %edi\n"
	"1: inc %eax; dec %edi; jns 1b; ret\n"
	".org step_loop + 16, 0xcc\n"
	".size step_loop, 16\n"
	".popsection");

WORKLOAD static unsigned int run_round(unsigned int round)
{
	static unsigned int (*const steps[])(unsigned int) = { step_add, step_mix, step_loop };
	unsigned int x = round;

	for (int i = 0; i < ROUND_STEPS; i++) {
		x = x * 1103515245 + 12345;
		x = steps[(x >> 16) % 3](x);
		if (x & 0x100000)
			x = step_mix(x);
	}
	return x;
}

#endif /* WORKLOAD_H */
