// SPDX-License-Identifier: GPL-2.0
/*
 * workload ROUNDS: every kind of branch, system calls, page faults and interrupts,
 * on CPUs 0 and 1. It is linked statically and does not use the vDSO, so that
 * its file has all the user code that runs.
 */

#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define PAGE 4096

static __thread sigjmp_buf recovery;
static __thread volatile unsigned int sink;
static volatile sig_atomic_t ticked;
static int rounds;

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void sort(unsigned int *seed)
{
	int values[100];

	for (int i = 0; i < 100; i++)
		values[i] = rand_r(seed) % 1000;
	qsort(values, 100, sizeof(values[0]), compare);
}

/* Deeper than the stack that RET compression has. */
static __attribute__((noinline)) void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	sink++;
}

static void rare_branches(void)
{
	asm volatile("sub $128, %%rsp\n"
		     "mov $3, %%ecx\n"
		     "1: loop 1b\n"
		     "jrcxz 2f\n"
		     "ud2\n"
		     /* A call that is not to be returned from, then a return with no call. */
		     "2: call 3f\n"
		     "3: addq $4f - 3b, (%%rsp)\n"
		     "ret\n"
		     "4: mov %%cs, %%eax\n"
		     "push %%rax\n"
		     "lea 5f(%%rip), %%rax\n"
		     "push %%rax\n"
		     "lretq\n"
		     "5: add $128, %%rsp" : : : "rax", "rcx", "memory");
}

/* The second and third page fault in the middle of a REP. */
static void touch_new_pages(void)
{
	char *pages = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	char *at = pages + PAGE - 8;
	size_t count = PAGE + 16;

	asm volatile("rep stosb" : "+D"(at), "+c"(count) : "a"(1) : "memory");
	munmap(pages, 3 * PAGE);
}

static void on_signal(int number)
{
	if (number == SIGVTALRM)
		ticked = 1;
	else if (number != SIGTRAP)
		siglongjmp(recovery, 1);
}

static void fail(int how)
{
	void (*volatile nowhere)(void) = (void *)8;

	if (sigsetjmp(recovery, 1))
		return;
	if (how == 0)
		asm volatile("int3");
	else if (how == 1)
		asm volatile("ud2");
	else if (how == 2)
		asm volatile("call *%0" : : "m"(*(long *)nowhere) : "memory");
	else
		nowhere();
}

/* Runs until the timer has interrupted it, in a REP, which takes time and yields no trace. */
static void await_tick(void)
{
	static char page[PAGE];

	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 1 }, NULL);
	while (!ticked) {
		char *at = page;
		size_t count = PAGE;

		asm volatile("rep stosb" : "+D"(at), "+c"(count) : "a"(1) : "memory");
	}
}

static void *work(void *cpu)
{
	unsigned int seed = (long)cpu;
	cpu_set_t set = {};

	CPU_SET((long)cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		exit(1);

	for (int round = 0; round < rounds; round++) {
		sort(&seed);
		descend(round * 7 % 90);
		rare_branches();
		sink += getppid();
		touch_new_pages();
		fail(round % 4);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t other;

	if (argc != 2)
		return 2;
	rounds = atoi(argv[1]);
	signal(SIGTRAP, on_signal);
	signal(SIGILL, on_signal);
	signal(SIGSEGV, on_signal);
	signal(SIGVTALRM, on_signal);
	await_tick();

	if (pthread_create(&other, NULL, work, (void *)1))
		return 1;
	work(NULL);
	return pthread_join(other, NULL);
}
