// SPDX-License-Identifier: GPL-2.0
/*
 * trampolines ENTRY EXIT COMMAND...
 *
 * Runs a command with a BPF program at the entry of one kernel function and at the exit of
 * another. The trampoline of the second calls the function itself, so it stays on the stack.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <fcntl.h>
#include <unistd.h>

static void attach(const char *name, enum bpf_attach_type type, const char *function)
{
	static const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	struct bpf_prog_load_opts options = { .sz = sizeof(options), .expected_attach_type = type };
	int id = libbpf_find_vmlinux_btf_id(function, type), program, link;

	if (id < 0)
		errx(1, "the kernel's BTF has no %s", function);
	options.attach_btf_id = id;
	program = bpf_prog_load(BPF_PROG_TYPE_TRACING, name, "GPL", code, 2, &options);
	if (program < 0)
		err(1, "cannot load a program for %s", function);
	link = bpf_raw_tracepoint_open(NULL, program);
	/* The program stays attached while the link is open. */
	if (link < 0 || fcntl(link, F_SETFD, 0))
		err(1, "cannot hook %s", function);
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "usage: trampolines ENTRY EXIT COMMAND...");
	attach("at_entry", BPF_TRACE_FENTRY, argv[1]);
	attach("at_exit", BPF_TRACE_FEXIT, argv[2]);
	execvp(argv[3], argv + 3);
	err(1, "%s", argv[3]);
}
