// SPDX-License-Identifier: GPL-2.0
/*
 * workload bpf		run BPF programs, until one has the place of another that was freed
 * workload clock	print the TSC before and after each of some calls of getppid()
 */
#define _GNU_SOURCE
#include <err.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <x86intrin.h>

#define PROGRAMS_MAX	2000
#define READINGS	200

/* Each length of program has its jump and its return elsewhere. */
static int load(int length)
{
	struct bpf_insn insns[16] = {
		{ .code = BPF_LDX | BPF_MEM | BPF_W, .src_reg = BPF_REG_1 },
	};
	union bpf_attr attr = {
		.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
		.insns = (unsigned long)insns,
		.insn_cnt = length + 4,
		.license = (unsigned long)"GPL",
	};

	for (int i = 1; i <= length + 2; i++)
		insns[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_ADD, .imm = i };
	insns[length + 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_JGT, .off = 1, .imm = 5 };
	insns[length + 3] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	return syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

static unsigned long long run_program(int length)
{
	unsigned long long address = 0;
	struct bpf_prog_info info = { .nr_jited_ksyms = 1, .jited_ksyms = (unsigned long)&address };
	int pair[2], program = load(length);
	union bpf_attr attr = { .info.bpf_fd = program, .info.info_len = sizeof(info),
				.info.info = (unsigned long)&info };

	if (program < 0 || syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &attr, sizeof(attr)) ||
	    socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) ||
	    setsockopt(pair[1], SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof(program)) ||
	    write(pair[0], "data", 4) != 4)
		err(1, "BPF");
	close(pair[0]);
	close(pair[1]);
	close(program);
	return address;
}

/* The JIT starts a program at random within its space, which is a few cache lines. */
static int run_programs(void)
{
	static unsigned long long places[PROGRAMS_MAX];

	for (int i = 0; i < PROGRAMS_MAX; i++) {
		places[i] = run_program(i % 5);
		for (int j = 0; j < i; j++)
			if ((i - j) % 5 && places[i] - places[j] + 16 < 32)
				return 0;
		usleep(20000);
	}
	errx(1, "no program came to the place of another");
}

static int read_clock(void)
{
	for (int i = 0; i < READINGS; i++) {
		unsigned long long before = __rdtsc();

		syscall(SYS_getppid);
		printf("%llu %llu\n", before, __rdtsc());
		usleep(i * 10);
	}
	return 0;
}

int main(int argc, char **argv)
{
	return argc > 1 && !strcmp(argv[1], "bpf") ? run_programs() : read_clock();
}
