// SPDX-License-Identifier: GPL-2.0
/*
 * secrets kept|copied
 *
 * Leaves a secret in each place where a dump can have one, and has named.ko crash on the one that
 * it has kept or copied. Each secret is made as the program runs, so no file has it.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "named/named.h"

enum { IN_ARGUMENT = 1, IN_BUFFER, ON_STACK, IN_REGISTER, IN_RAM };

static uint64_t secret(uint64_t place)
{
	asm volatile("" : "+r"(place));
	return 0x5ec2e7c0de5a17e5 * (2 * place + 1);
}

static void run_on(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

/* Each system call saves the register on the kernel's stack, where the freeze finds it. */
static void hold_in_register(int ready)
{
	register uint64_t held asm("r12") = secret(IN_REGISTER);

	for (long call = SYS_close; ; call = SYS_getppid)
		asm volatile("syscall" : "+a"(call) : "D"(ready), "r"(held) : "rcx", "r11");
}

int main(int argc, char **argv)
{
	int fd = open("/sys/kernel/debug/named", O_RDONLY), ready[2], ram[2];
	uint64_t buffer[32];

	if (argc != 2 || fd < 0 || pipe(ready) || pipe(ram))
		return 1;
	run_on(1);
	if (!fork())
		hold_in_register(ready[1]);
	run_on(0);
	close(ready[1]);
	buffer[0] = secret(IN_RAM);
	if (write(ram[1], buffer, sizeof(*buffer)) < 0 || read(ready[0], buffer, 1))
		return 1;

	buffer[0] = secret(IN_BUFFER);
	for (int i = 1; i < 32; i++)
		buffer[i] = secret(ON_STACK);
	ioctl(fd, NAMED_COPY, buffer);
	ioctl(fd, NAMED_KEEP, secret(IN_ARGUMENT));
	/* The oops prints this call's registers. */
	asm volatile(".irp r, bx, dx, bp\n xor %%e\\r, %%e\\r\n .endr\n"
		     ".irp r, 8, 9, 10, 12, 13, 14, 15\n xor %%r\\r, %%r\\r\n .endr\n"
		     "syscall\n ud2" : : "a"(SYS_ioctl), "D"(fd),
		     "S"(strcmp(argv[1], "kept") ? NAMED_USE_COPIED : NAMED_USE_KEPT));
	__builtin_unreachable();
}
