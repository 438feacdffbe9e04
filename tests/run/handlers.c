// SPDX-License-Identifier: GPL-2.0
/* handlers SCENARIO: programs that catch their faults, or have several at once. */

#define _GNU_SOURCE
#include <err.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define opaque	__attribute__((__noipa__))
#define THREADS	4

typedef void handler_fn(int number);
typedef int step_fn(void);

static opaque int store_to(int *place)
{
	*place = 1;
	return 0;
}

static opaque int bad_store(void)
{
	return store_to((int *)0x1234) + 1;
}

static opaque int later_store(void)
{
	return store_to((int *)0x5678) + 1;
}

static opaque int call_it(step_fn *step)
{
	return step() + 1;
}

static opaque int harmless(void)
{
	return 1;
}

static void catch(int number, handler_fn *handler, int flags)
{
	sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
}

static pthread_t start_thread(void *(*function)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL))
		errx(1, "pthread_create");
	return thread;
}

/* Handlers that end the program. */

static opaque void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

static opaque void only_reset(int number)
{
	signal(number, SIG_DFL);
}

static opaque void do_abort(int number)
{
	if (number)
		abort();
}

static opaque void do_exit(int number)
{
	_exit(number + 30);
}

static opaque void kill_self(int number)
{
	if (number)
		raise(SIGKILL);
}

static opaque void fault_again(int number)
{
	_exit(number + later_store());
}

static opaque void hand_over(int number)
{
	catch(number, do_abort, 0);
}

static opaque void fill_ring(int number)
{
	for (int i = 0; i < 10000; i++)
		call_it(harmless);
	do_exit(number);
}

static opaque void tell_process(int number)
{
	signal(number, SIG_DFL);
	kill(getpid(), number);
	for (;;)
		pause();
}

/* Handlers that recover. */

static sigjmp_buf recovery;
static int *guarded;

static opaque void jump_out(int number)
{
	siglongjmp(recovery, number);
}

static opaque void unprotect(int number)
{
	if (mprotect(guarded, 1, PROT_WRITE))
		_exit(number);
}

static opaque int recovered(void)
{
	return sigsetjmp(recovery, 0) ? 0 : bad_store();
}

/* Goes below the handler's frame, and leaves that untouched. */
static opaque int deep_down(step_fn *step)
{
	char room[32768];

	asm("" : : "r"(room) : "memory");
	return step() + 1;
}

static opaque int aborts(void)
{
	abort();
}

static opaque int exits(void)
{
	_exit(5);
}

static opaque int recovered_below(void)
{
	char room[8192];

	asm("" : : "r"(room) : "memory");
	return recovered() + 1;
}

static int jump_then_abort(void)
{
	return recovered_below() + deep_down(aborts);
}

static int jump_then_exit(void)
{
	return recovered_below() + deep_down(exits);
}

static opaque int second_try(void)
{
	return bad_store() + 1;
}

static int jump_then_same_fault(void)
{
	recovered();
	signal(SIGSEGV, SIG_DFL);
	return second_try() + 1;
}

static int return_then_abort(void)
{
	guarded = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return store_to(guarded) + deep_down(aborts);
}

static opaque int recover_at_depth(int depth)
{
	recovered();
	if (!depth) {
		catch(SIGSEGV, do_abort, 0);
		return later_store() + 1;
	}
	return 2 * recover_at_depth(depth - 1) + harmless();
}

static int many_jumps(void)
{
	return recover_at_depth(10);
}

/* Other ways to get there. */

static int null_call(void)
{
	return call_it(NULL) + 1;
}

static int terminated(void)
{
	catch(SIGTERM, raise_again, 0);
	if (!fork())
		_exit(kill(getppid(), SIGTERM));
	for (;;)
		pause();
}

static opaque int recurse(char *above)
{
	char room[4096];

	asm("" : : "r"(room), "r"(above) : "memory");
	return above ? recurse(room) + harmless() : 0;
}

static int overflow(void)
{
	static char stack[65536];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	return recurse(stack);
}

static void *storing_thread(void *unused)
{
	return unused + bad_store();
}

static int in_thread(void)
{
	return pthread_join(start_thread(storing_thread), NULL);
}

static int in_child(void)
{
	if (!fork())
		bad_store();
	return wait(NULL) < 0;
}

static pthread_barrier_t gate;

static void *gated_thread(void *unused)
{
	pthread_barrier_wait(&gate);
	return storing_thread(unused);
}

static int together(void)
{
	pthread_t thread;

	pthread_barrier_init(&gate, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		thread = start_thread(gated_thread);
	return pthread_join(thread, NULL);
}

static pthread_t first_thread;

static void *orphaned_thread(void *unused)
{
	pthread_join(first_thread, NULL);
	return storing_thread(unused);
}

static int without_first_thread(void)
{
	first_thread = pthread_self();
	start_thread(orphaned_thread);
	pthread_exit(NULL);
}

static opaque int early_work(void)
{
	return pthread_setname_np(pthread_self(), "early") + 1;
}

static void *early_thread(void *unused)
{
	return unused + early_work();
}

static opaque int waiting_work(void)
{
	pthread_setname_np(pthread_self(), "waiting");
	pthread_barrier_wait(&gate);
	return pause() + 1;
}

static void *waiting_thread(void *unused)
{
	return unused + waiting_work();
}

static opaque void main_work(void)
{
	pthread_barrier_wait(&gate);
}

static int with_company(step_fn *last)
{
	pthread_join(start_thread(early_thread), NULL);
	pthread_barrier_init(&gate, NULL, 2);
	start_thread(waiting_thread);
	main_work();
	return last();
}

static int company(void)
{
	return with_company(in_thread);
}

static int company_exits(void)
{
	return with_company(exits);
}

static const struct {
	const char *name;
	handler_fn *handler;
	int flags;
	step_fn *run;
} scenarios[] = {
	{ "raise", raise_again, SA_NODEFER, bad_store },
	{ "raise_blocked", raise_again, 0, bad_store },
	{ "reset", only_reset, 0, bad_store },
	{ "reset_null", only_reset, 0, null_call },
	{ "abort", do_abort, 0, bad_store },
	{ "exit", do_exit, 0, bad_store },
	{ "kill", kill_self, 0, bad_store },
	{ "fault", fault_again, 0, bad_store },
	{ "chained", hand_over, 0, bad_store },
	{ "long", fill_ring, 0, bad_store },
	{ "other_thread", tell_process, 0, in_thread },
	{ "child", do_exit, 0, in_child },
	{ "overflow", do_abort, SA_ONSTACK, overflow },
	{ "no_stack", do_abort, 0, overflow },
	{ "terminated", SIG_DFL, 0, terminated },
	{ "jump_abort", jump_out, SA_NODEFER, jump_then_abort },
	{ "jump_exit", jump_out, SA_NODEFER, jump_then_exit },
	{ "jump_same", jump_out, SA_NODEFER, jump_then_same_fault },
	{ "return_abort", unprotect, 0, return_then_abort },
	{ "many_jumps", jump_out, SA_NODEFER, many_jumps },
	{ "together", SIG_DFL, 0, together },
	{ "together_raise", raise_again, 0, together },
	{ "no_first_thread", SIG_DFL, 0, without_first_thread },
	{ "company", SIG_DFL, 0, company },
	{ "company_exits", SIG_DFL, 0, company_exits },
};

int main(int argc, char **argv)
{
	setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 20, 1 << 20 });
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name))
			continue;
		catch(SIGSEGV, scenarios[i].handler, scenarios[i].flags);
		exit(scenarios[i].run());
	}
	errx(2, "no such scenario");
}
