// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes the files that truth.h describes. Half a truth is of no use, so an error ends QEMU. */

#include <err.h>
#include <stdlib.h>
#include "truth.h"

static char *out;
static GMutex runs_lock;
static FILE *runs;
static uint32_t run_count;

static FILE *create(const char *name)
{
	g_autofree char *path = g_build_filename(out, name, NULL);
	FILE *file = fopen(path, "w");

	if (!file)
		err(EXIT_FAILURE, "ground truth: %s", path);
	return file;
}

static void put(FILE *file, const void *data, size_t size)
{
	if (fwrite(data, 1, size, file) != size)
		err(EXIT_FAILURE, "ground truth: %s", out);
}

static void finish(FILE *file)
{
	if (fclose(file))
		err(EXIT_FAILURE, "ground truth: %s", out);
}

void files_open(const char *folder)
{
	out = g_strdup(folder);
	runs = create("runs");
}

void files_open_cpu(struct cpu_files *files, unsigned int cpu)
{
	g_autofree char *flow = g_strdup_printf("flow.%u", cpu);
	g_autofree char *marks = g_strdup_printf("marks.%u", cpu);

	files->flow = create(flow);
	files->marks = create(marks);
}

static struct run *define_run(struct block *block, uint64_t address, uint32_t count)
{
	struct run *run = g_new(struct run, 1);

	g_mutex_lock(&runs_lock);
	for (uint32_t i = 0; i < count; i++) {
		const struct insn *insn = &block->insns[i];
		struct insn_record record = {
			.address = address + insn->offset,
			.length = insn->length,
			.kind = insn->kind,
			.begins_run = !i,
		};

		put(runs, &record, sizeof(record));
	}
	*run = (struct run){ block->runs, address, count, run_count++ };
	/* Readers take no lock. */
	__atomic_store_n(&block->runs, run, __ATOMIC_RELEASE);
	g_mutex_unlock(&runs_lock);
	return run;
}

/* The first @count instructions of @block have retired, at @address. */
void files_add_run(struct cpu_files *files, struct block *block, uint64_t address, uint32_t count)
{
	struct run *run = __atomic_load_n(&block->runs, __ATOMIC_ACQUIRE);

	while (run && (run->address != address || run->count != count))
		run = run->older;
	if (!run)
		run = define_run(block, address, count);

	files->insns += count;
	files->waiting[files->runs++ % G_N_ELEMENTS(files->waiting)] = run->number;
	if (!(files->runs % G_N_ELEMENTS(files->waiting)))
		put(files->flow, files->waiting, sizeof(files->waiting));
}

void files_add_mark(struct cpu_files *files, enum mark_type type, uint32_t number, uint64_t value,
		    uint64_t to)
{
	struct mark mark = { files->runs, files->insns, type, number, value, to };

	put(files->marks, &mark, sizeof(mark));
}

void files_close_cpu(struct cpu_files *files)
{
	put(files->flow, files->waiting,
	    files->runs % G_N_ELEMENTS(files->waiting) * sizeof(files->waiting[0]));
	finish(files->flow);
	finish(files->marks);
}

void files_close(void)
{
	finish(runs);
}
