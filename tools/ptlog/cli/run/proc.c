// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdio.h>

#include "cli/run/proc.h"
#include "lib/base/base.h"
#include "lib/base/file.h"

/* The list of groups in a status file can be long. */
#define PROC_FILE_MAX	(1 << 20)
/* The kernel has no name for it in its headers for programs. */
#define SECCOMP_MODE_DEAD 3

char *proc_path(char path[PROC_PATH_MAX], pid_t tid, const char *name)
{
	snprintf(path, PROC_PATH_MAX, "/proc/%d/%s", tid, name);
	return path;
}

static char *read_file(pid_t tid, const char *name)
{
	char path[PROC_PATH_MAX];

	return file_slurp(proc_path(path, tid, name), PROC_FILE_MAX, NULL);
}

static u64 status_field(const char *status, const char *label, int base)
{
	const char *found = status ? strstr(status, label) : NULL;

	return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

pid_t proc_tgid(pid_t tid)
{
	char *status = read_file(tid, "status");
	pid_t tgid = status_field(status, "\nTgid:", 10);

	free(status);
	return tgid ?: tid;
}

size_t proc_nr_threads(pid_t tid)
{
	char *status = read_file(tid, "status");
	size_t nr = status_field(status, "\nThreads:", 10);

	free(status);
	return nr;
}

bool proc_handles(pid_t tid, int signal)
{
	char *status = read_file(tid, "status");
	u64 mask = status_field(status, "\nSigCgt:", 16) | status_field(status, "\nSigIgn:", 16);

	free(status);
	return mask >> (signal - 1) & 1;
}

bool proc_killed_by_seccomp(pid_t tid)
{
	char *status = read_file(tid, "status");
	u64 mode = status_field(status, "\nSeccomp:", 10);

	free(status);
	return mode == SECCOMP_MODE_DEAD;
}

/* Unlike the state in "stat", this file waits until a thread that blocks has left its CPU. */
bool proc_is_running(pid_t tid)
{
	char *call = read_file(tid, "syscall");
	bool running = call && !strcmp(call, "running\n");

	free(call);
	return running;
}

void proc_read_name(struct ptlog_task *task)
{
	char *name = read_file(task->pid, "comm");

	if (name)
		snprintf(task->comm, sizeof(task->comm), "%.*s", (int)strcspn(name, "\n"), name);
	sanitize(task->comm);
	free(name);
}

void proc_read_mappings(pid_t tid, struct run_mappings *list)
{
	char path[PROC_PATH_MAX], *line = NULL;
	FILE *file = fopen(proc_path(path, tid, "maps"), "re");
	size_t room;

	while (file && getline(&line, &room, file) > 0) {
		u64 start, end, offset;
		char executable;
		int name;

		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*2c%c%*c %" SCNx64 " %*s %*s %n", &start,
			   &end, &executable, &offset, &name) != 4 || executable != 'x')
			continue;
		*array_add(list->items, list->nr) =
			(struct run_mapping){ start, end - start, offset, xstrdup(line + name) };
	}
	free(line);
	if (file)
		fclose(file);
}
