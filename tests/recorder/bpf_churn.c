// SPDX-License-Identifier: GPL-2.0
/*
 * bpf_churn COUNT: loads and frees COUNT long BPF programs, of a few lengths.
 * bpf_churn hold FIFO: keeps one loaded, and runs it for each byte from FIFO.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_INSNS	4000

/* Each instruction but the last compiles to five bytes. */
static int load(const char *name, unsigned int nr)
{
	static struct bpf_insn code[MAX_INSNS];
	static union bpf_attr attr = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER };
	int fd;

	for (unsigned int i = 0; i < nr; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = i + 1 };
	code[nr - 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	attr.insn_cnt = nr;
	attr.insns = (unsigned long)code;
	attr.license = (unsigned long)"GPL";
	strcpy(attr.prog_name, name);
	fd = syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
	if (fd < 0)
		err(1, "bpf");
	return fd;
}

static void hold(const char *fifo)
{
	int program = load("held", 2), input = open(fifo, O_RDWR), pair[2];
	char byte;

	if (input < 0 || socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) ||
	    setsockopt(pair[1], SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof(program)))
		err(1, "hold");
	while (read(input, &byte, 1) == 1 && write(pair[0], &byte, 1) == 1)
		;
}

int main(int argc, char **argv)
{
	if (argc == 3)
		hold(argv[2]);
	for (int i = argc == 2 ? atoi(argv[1]) : 0; i > 0; i--)
		close(load("churn", MAX_INSNS - 50 * (i % 16)));
	return 0;
}
