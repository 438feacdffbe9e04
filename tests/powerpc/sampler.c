// SPDX-License-Identifier: GPL-2.0
/*
 * sampler COUNT,LOW,HIGH EVENT PROGRAM [ARGUMENT]...
 *
 * Samples a program until COUNT samples have an address from LOW to HIGH, and
 * writes all raw records to standard output. perf cannot stop at a count.
 *
 * EVENT is "TYPE,CONFIG,PERIOD,SAMPLE_TYPE,INTR_MASK,USER_MASK,EXCLUDE_KERNEL",
 * where SAMPLE_TYPE has to include the address. All numbers are in hex. If
 * $KPROBE is set, the event is a kprobe on that function.
 */

#include <err.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define RING_WORDS	(1 << 19)
#define WAKEUP_SAMPLES	100

struct goal {
	unsigned int count;
	__u64 low, high;
};

static void make_kprobe(struct perf_event_attr *attr, const char *function)
{
	FILE *file = fopen("/sys/bus/event_source/devices/kprobe/type", "r");

	if (!file || fscanf(file, "%u", &attr->type) != 1)
		errx(1, "no kprobe PMU");
	fclose(file);
	attr->kprobe_func = (unsigned long)function;
}

static int open_event(const char *text, pid_t pid)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .wakeup_events = WAKEUP_SAMPLES };
	unsigned int exclude_kernel;
	int fd;

	if (sscanf(text, "%x,%lx,%lx,%lx,%lx,%lx,%x", &attr.type, &attr.config,
		   &attr.sample_period, &attr.sample_type, &attr.sample_regs_intr,
		   &attr.sample_regs_user, &exclude_kernel) != 7)
		errx(2, "bad event %s", text);
	attr.exclude_kernel = exclude_kernel;
	attr.disabled = 1;
	attr.enable_on_exec = 1;
	if (getenv("KPROBE"))
		make_kprobe(&attr, getenv("KPROBE"));

	fd = syscall(SYS_perf_event_open, &attr, pid, -1, -1, 0);
	if (fd < 0)
		err(1, "perf_event_open");
	return fd;
}

static pid_t start_stopped(char **argv)
{
	pid_t pid = fork();

	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		raise(SIGSTOP);
		execv(argv[0], argv);
		err(1, "%s", argv[0]);
	}
	if (pid < 0 || waitpid(pid, NULL, WUNTRACED) != pid)
		err(1, "fork");
	return pid;
}

/* Writes out the ring's records, up to the one that meets the goal. */
static void drain(struct perf_event_mmap_page *ring, struct goal *goal)
{
	const __u64 *words = (void *)ring + ring->data_offset;
	__u64 head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) / sizeof(*words);
	__u64 tail = ring->data_tail / sizeof(*words);

	while (tail < head && goal->count) {
		__u64 ip = words[(tail + 1) % RING_WORDS];
		struct perf_event_header header;

		memcpy(&header, &words[tail % RING_WORDS], sizeof(header));
		if (header.type == PERF_RECORD_SAMPLE && ip >= goal->low && ip <= goal->high)
			goal->count--;
		for (int left = header.size; left; left -= sizeof(*words))
			fwrite_unlocked(&words[tail++ % RING_WORDS], sizeof(*words), 1, stdout);
	}
	__atomic_store_n(&ring->data_tail, tail * sizeof(*words), __ATOMIC_RELEASE);
}

int main(int argc, char **argv)
{
	struct pollfd event = { .events = POLLIN };
	struct perf_event_mmap_page *ring;
	struct goal goal;
	pid_t pid;

	if (argc < 4 || sscanf(argv[1], "%x,%lx,%lx", &goal.count, &goal.low, &goal.high) != 3)
		errx(2, "usage: sampler COUNT,LOW,HIGH EVENT PROGRAM [ARGUMENT]...");

	pid = start_stopped(&argv[3]);
	event.fd = open_event(argv[2], pid);
	ring = mmap(NULL, getpagesize() + RING_WORDS * sizeof(__u64), PROT_READ | PROT_WRITE,
		    MAP_SHARED, event.fd, 0);
	if (ring == MAP_FAILED)
		err(1, "mmap");

	kill(pid, SIGCONT);
	while (goal.count) {
		if (poll(&event, 1, -1) < 0 || event.revents & POLLHUP)
			errx(1, "%s ended with %u samples to go", argv[3], goal.count);
		drain(ring, &goal);
	}
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);

	if (fflush(stdout) || ferror(stdout))
		err(1, "write");
	return 0;
}
