// SPDX-License-Identifier: GPL-2.0
/* victim SCENARIO [NUMBER]: ways for a program to end. */

#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define opaque	__attribute__((__noipa__))

typedef int callback_fn(void);
typedef int library_fn(callback_fn *callback);

library_fn in_linked;

static long number;
static char *self;

static opaque int harmless(void)
{
	return 1;
}

static opaque int call_it(callback_fn *callback)
{
	return callback() + 1;
}

static opaque int null(void)
{
	return harmless() + call_it(NULL);
}

/* Overwrites its return address and all that a backtrace could go on with. */
static opaque int overrun(void)
{
	long *frame = __builtin_frame_address(0);

	for (int i = 0; i < 32; i++)
		frame[i] = number;
	return harmless() + 1;
}

static opaque int smash(void)
{
	return overrun() + 1;
}

static opaque int load_from(const int *place)
{
	return *place;
}

static opaque int wild_load(void)
{
	return load_from((int *)0x1234) + 1;
}

static opaque int aborts(void)
{
	abort();
}

static opaque int long_run(void)
{
	for (long i = 0; i < number; i++)
		call_it(harmless);
	return null() + 1;
}

static void *bystander(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void *thread_at_fault(void *unused)
{
	return unused + null();
}

static pthread_t start_thread(void *(*function)(void *))
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 65536);
	if (pthread_create(&thread, &attr, function, NULL))
		errx(1, "pthread_create");
	return thread;
}

static int threads(void)
{
	for (long i = 0; i < number; i++)
		start_thread(bystander);
	return pthread_join(start_thread(thread_at_fault), NULL);
}

static void *exec_null(void *unused)
{
	execl(self, self, "null", NULL);
	return unused;
}

static int thread_execs(void)
{
	return pthread_join(start_thread(exec_null), NULL);
}

/* Exits with 3, after children have died of SIGPIPE and, twice, of SIGSEGV. */
static int children(void)
{
	for (int i = 0; i < 3; i++) {
		if (!fork())
			exit(i == 0 ? raise(SIGPIPE) : i == 1 ? null() : wild_load());
		wait(NULL);
	}
	return 3;
}

static int linked(void)
{
	return in_linked(NULL) + 1;
}

static library_fn *load(const char *file, const char *name, void **handle)
{
	*handle = dlopen(file, RTLD_NOW);
	if (!*handle)
		errx(1, "%s", dlerror());
	return dlsym(*handle, name);
}

static int plugin(void)
{
	void *handle;

	return load("libplugin.so", "in_plugin", &handle)(NULL) + 1;
}

static opaque int unloaded(void)
{
	void *handle;
	library_fn *function = load("libplugin.so", "in_plugin", &handle);

	function(harmless);
	dlclose(handle);
	return function(harmless) + 1;
}

/* The second library is as large as the first, and so takes its place. */
static int replaced(void)
{
	void *handle;
	library_fn *first = load("libplugin.so", "in_plugin", &handle), *second;

	first(harmless);
	dlclose(handle);
	second = load("libsecond.so", "in_second", &handle);
	return second == first ? second(NULL) + 1 : 1;
}

static int deleted(void)
{
	unlink(self);
	return null() + 1;
}

static int vdso(void)
{
	return time((time_t *)8) + 1;
}

static int generated(void)
{
	static const unsigned char code[] = { 0x50, 0xff, 0xd7 };	/* push %rax; call *%rdi */
	library_fn *function = mmap(NULL, 1 << 28, PROT_READ | PROT_WRITE | PROT_EXEC,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	memcpy(function, code, sizeof(code));
	return function(wild_load) + 1;
}

static sigjmp_buf recovery;

static void recover(int signal)
{
	siglongjmp(recovery, signal);
}

static int survives(void)
{
	signal(SIGSEGV, recover);
	return sigsetjmp(recovery, 1) ? 0 : wild_load();
}

/* This thread has had the same signal, and lived. */
static int survives_then_thread(void)
{
	survives();
	signal(SIGSEGV, SIG_DFL);
	return threads();
}

static int raises(void)
{
	return raise(number);
}

static const struct {
	const char *name;
	callback_fn *run;
} scenarios[] = {
	{ "null", null }, { "smash", smash }, { "load", wild_load }, { "abort", aborts },
	{ "long", long_run }, { "threads", threads }, { "thread-execs", thread_execs },
	{ "children", children }, { "linked", linked }, { "plugin", plugin },
	{ "unloaded", unloaded }, { "replaced", replaced }, { "deleted", deleted },
	{ "vdso", vdso }, { "generated", generated }, { "survives", survives },
	{ "survives-then-thread", survives_then_thread }, { "raise", raises },
};

int main(int argc, char **argv)
{
	self = argv[0];
	number = argc > 2 ? strtol(argv[2], NULL, 0) : 0;
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (!strcmp(argv[1], scenarios[i].name))
			exit(scenarios[i].run());
	}
	errx(2, "no such scenario");
}
