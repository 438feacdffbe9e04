// SPDX-License-Identifier: GPL-2.0
/* sandbox SCENARIO: the second of three threads makes a system call that seccomp forbids. */

#define _GNU_SOURCE
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_barrier_t gate;
static const char *scenario;

static void forbid_getppid(unsigned int action)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		err(1, "seccomp");
}

static void offend(int number)
{
	syscall(SYS_getppid, number);
}

static void *offender(void *unused)
{
	prctl(PR_SET_NAME, "offender");
	pthread_barrier_wait(&gate);
	if (!strcmp(scenario, "in_handler"))
		raise(SIGSEGV);
	offend(0);
	return unused;
}

static void *bystander(void *unused)
{
	prctl(PR_SET_NAME, "bystander");
	pthread_barrier_wait(&gate);
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t first, second;

	scenario = argv[argc - 1];
	setrlimit(RLIMIT_CORE, &(struct rlimit){ });
	signal(SIGSEGV, offend);
	forbid_getppid(strstr(scenario, "thread") ? SECCOMP_RET_KILL_THREAD :
						    SECCOMP_RET_KILL_PROCESS);
	pthread_barrier_init(&gate, NULL, 2);
	if (pthread_create(&first, NULL, offender, NULL) ||
	    pthread_create(&second, NULL, bystander, NULL))
		errx(1, "pthread_create");
	pthread_join(first, NULL);
	return strcmp(scenario, "thread_then_abort") ? 0 : raise(SIGABRT);
}
