// SPDX-License-Identifier: GPL-2.0
/* The records that tell perf where code is, what it is called, and how it changes. */
#include "cli/export/perf.h"
#include "lib/linux/function_names.h"
#include "lib/program/elf_file.h"

#define MAX_POKE	4096
#define KERNEL_NAME	"[kernel.kallsyms]"

static void put_mapping(const struct perf_export *export, const struct ptlog_task *who,
			const struct process_mapping *mapping)
{
	struct perf_event_header header = {
		.type = PERF_RECORD_MMAP,
		.misc = who ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL,
	};
	struct sample_id id = perf_sample_id(export, who, who ? -1 : 0, 0);
	const struct {
		u32 pid, tid;
		u64 start, size, offset;
	} body = { id.pid, who ? id.tid : 0, mapping->start, mapping->size, mapping->offset };

	perf_put_record(export->out, header, &body, sizeof(body), mapping->path, &id);
}

static void put_program(const struct perf_export *export)
{
	const struct process *process = &export->in->process;

	for (size_t i = 0; i < process->nr_mappings; i++) {
		struct process_mapping mapping = process->mappings[i];

		if (export->code_paths[i]) {
			mapping.path = export->code_paths[i];
			mapping.offset = PROGRAM_TEXT_OFFSET;
		}
		if (!mapping.path[0])
			mapping.path = "//anon";
		put_mapping(export, stream_thread(export->in->streams), &mapping);
	}
}

/*
 * Without @change->new, the bytes are those at the TSC @read_at. perf applies a
 * poke to one map only, and each reused symbol has a map of its own.
 */
static void put_poke(const struct perf_export *export, const struct code_change *change,
		     u64 read_at)
{
	struct sample_id id = perf_sample_id(export, NULL, max(change->cpu, 0), change->tsc_before);
	struct perf_event_header header = {
		.type = PERF_RECORD_TEXT_POKE,
		.misc = PERF_RECORD_MISC_KERNEL,
	};
	struct {
		u64 addr;
		u16 old_len, new_len;
		u8 bytes[MAX_POKE];
	} poke;

	for (u32 done = 0; done < change->len; done += poke.new_len) {
		poke.addr = change->addr + done;
		poke.old_len = 0;
		poke.new_len = reuse_until_bound(&export->reuse, poke.addr,
						 min_t(u32, change->len - done, MAX_POKE));
		if (change->new)
			memcpy(poke.bytes, change->new + done, poke.new_len);
		else
			poke.new_len = decoder_read_at(export->decoder, read_at, poke.addr,
						       poke.bytes, poke.new_len);
		if (!poke.new_len)
			return;
		perf_put_record(export->out, header, &poke,
				offsetof(typeof(poke), bytes) + poke.new_len, NULL, &id);
	}
}

static void put_symbol(const struct perf_export *export, const struct reused_symbol *reused,
		       u16 flags, u64 tsc)
{
	const struct symbol *symbol = reused->symbol;
	struct sample_id id = perf_sample_id(export, NULL, 0, tsc);
	/* By its own name, perf would take it for an image whose code it has no way to read. */
	const char *prefix = name_in_class(symbol->name, FN_BPF_IMAGE) ? "_" : "";
	char *name = xasprintf("%s%s", prefix, symbol->name);
	const struct {
		u64 addr;
		u32 size;
		u16 type, flags;
	} body = { symbol->addr, reused->size, PERF_RECORD_KSYMBOL_TYPE_OOL, flags };

	perf_put_record(export->out, (struct perf_event_header){ .type = PERF_RECORD_KSYMBOL },
			&body, sizeof(body), name, &id);
	free(name);
}

/* perf drops all its maps when it loads the kcore, so a poke that changes nothing forces that. */
static void load_kcore(const struct perf_export *export)
{
	u8 byte = 0;
	struct code_change poke = {
		.addr = export->in->kernel.text,
		.len = 1,
		.new = &byte,
		.tsc_before = export->start - 1,
	};

	decoder_read_at(export->decoder, export->start, poke.addr, &byte, 1);
	put_poke(export, &poke, 0);
}

/* Records of one time take effect in the order of the file, so all departures come first. */
static void put_reused(const struct perf_export *export)
{
	const struct reuse *reuse = &export->reuse;

	if (reuse->nr_symbols)
		load_kcore(export);
	for (size_t i = 0; i < reuse->nr_symbols; i++) {
		if (reuse->symbols[i].until)
			put_symbol(export, &reuse->symbols[i], PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER,
				   reuse->symbols[i].until);
	}
	for (size_t i = 0; i < reuse->nr_symbols; i++) {
		const struct reused_symbol *reused = &reuse->symbols[i];
		struct code_change code = {
			.addr = reused->symbol->addr,
			.len = reused->size,
			.tsc_before = reused->from ?: export->start - 1,
		};

		put_symbol(export, reused, 0, code.tsc_before);
		put_poke(export, &code,
			 max(max(reused->from, export->start), reused->symbol->module->from) + 1);
	}
}

static void put_kernel(const struct perf_export *export)
{
	const struct input *in = export->in;

	put_mapping(export, NULL, &(struct process_mapping){
		.start = in->kernel.text,
		.size = in->kernel.text_end - in->kernel.text,
		.offset = in->kernel.text,
		.path = KERNEL_NAME "_text",
	});
	put_reused(export);
	for (size_t i = 0; i < in->program.code.nr_changes; i++) {
		const struct code_change *change = &in->program.code.changes[i];

		if (change->tsc_after >= export->start && (change->new || !change->old) &&
		    !change_is_bare_loss(change))
			put_poke(export, change, change->tsc_after + 1);
	}
}

void perf_put_code(const struct perf_export *export)
{
	if (export->in->has_kernel)
		put_kernel(export);
	else
		put_program(export);
}

static void put_build_id(const struct perf_export *export, const u8 *id, const char *name)
{
	struct perf_event_header header = {
		.misc = export->in->has_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
	};
	struct {
		s32 machine;
		u8 id[24];
	} body = { .machine = -1 };

	memcpy(body.id, id, PTLOG_BUILD_ID_SIZE);
	if (has_build_id(id))
		perf_put_record(export->out, header, &body, sizeof(body), name, NULL);
}

/* A program's files go by their own paths, and all else by its name in brackets. */
static char *module_path(const struct input *in, const struct module *module)
{
	for (size_t i = 0; i < in->process.nr_mappings; i++) {
		if (!strcmp(basename(in->process.mappings[i].path), module->name))
			return xstrdup(in->process.mappings[i].path);
	}
	return xasprintf("[%s]", module->name);
}

void perf_put_build_ids(const struct perf_export *export)
{
	const struct input *in = export->in;

	put_build_id(export, in->kernel.build_id, KERNEL_NAME);
	for (size_t i = 0; i < in->program.symbols.nr_modules; i++) {
		const struct module *module = in->program.symbols.modules[i];
		char *path = module_path(in, module);

		put_build_id(export, module->build_id, path);
		free(path);
	}
}
