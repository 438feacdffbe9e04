// SPDX-License-Identifier: GPL-2.0
/* The kernel's code and symbols, laid out as /proc/kcore and /proc/kallsyms have them. */
#include <elf.h>

#include "cli/export/perf.h"

#define PAGE		4096ULL
/* Code is aligned to this, so a hole in it ends no sooner. */
#define HOLE_STEP	16
/* A damaged symbol or change must not make the file huge. */
#define MAX_SPAN	(256ULL << 20)
#define MAX_CODE	(2ULL << 30)

struct span {
	u64 start;
	u64 end;
};

struct spans {
	struct span *all;
	size_t nr;
};

static void add_span(struct spans *spans, u64 start, u64 size)
{
	if (is_kernel_address(start) && size && size <= MAX_SPAN && start + size + PAGE > start)
		*array_add(spans->all, spans->nr) =
			(struct span){ round_down(start, PAGE), round_up(start + size, PAGE) };
}

static int compare_spans(const void *a, const void *b)
{
	return compare_u64(((const struct span *)a)->start, ((const struct span *)b)->start);
}

static void merge_spans(struct spans *spans)
{
	u64 total = 0;
	size_t nr = 0;

	array_sort(spans->all, spans->nr, sizeof(*spans->all), compare_spans);
	for (size_t i = 0; i < spans->nr && total < MAX_CODE; i++) {
		struct span span = spans->all[i];

		if (nr && span.start <= spans->all[nr - 1].end) {
			total -= spans->all[nr - 1].end - spans->all[nr - 1].start;
			span.start = spans->all[--nr].start;
			span.end = max(span.end, spans->all[nr].end);
		}
		total += span.end - span.start;
		spans->all[nr++] = span;
	}
	spans->nr = nr;
}

static struct spans find_code(const struct input *in)
{
	const struct ptlog_rec_kernel *kernel = &in->kernel;
	struct spans spans = {};

	add_span(&spans, kernel->text, kernel->text_end - kernel->text);
	add_span(&spans, kernel->init_text, kernel->init_text_end - kernel->init_text);
	for (size_t i = 0; i < in->program.symbols.nr; i++)
		if (in->program.symbols.all[i].module)
			add_span(&spans, in->program.symbols.all[i].addr,
				 in->program.symbols.all[i].size);
	for (size_t i = 0; i < in->program.code.nr_changes; i++)
		if (!change_is_bare_loss(&in->program.code.changes[i]))
			add_span(&spans, in->program.code.changes[i].addr,
				 in->program.code.changes[i].len);
	merge_spans(&spans);
	return spans;
}

static void overlay(struct decoder *decoder, u64 tsc, u64 page, u8 *code)
{
	for (size_t at = 0; at < PAGE;) {
		size_t known = decoder_read_at(decoder, tsc, page + at, code + at, PAGE - at);

		at += known ?: HOLE_STEP - at % HOLE_STEP;
	}
}

/* Mark the pages of @span that were @changed, and fill in the @code that was freed. */
static void find_changes(const struct code_source *source, const struct span *span, u8 *code,
			 bool *changed)
{
	for (size_t i = 0; i < source->nr_changes; i++) {
		const struct code_change *change = &source->changes[i];
		u64 offset = change->addr - span->start;

		if (change->addr < span->start || change->addr >= span->end ||
		    change->len > span->end - change->addr)
			continue;
		for (u64 at = round_down(offset, PAGE); at < offset + change->len; at += PAGE)
			changed[at / PAGE] = true;
		if (change->old && !change->new)
			memcpy(code + offset, change->old, change->len);
	}
}

/*
 * What did not exist at the start is taken from the end or, if it is gone by then, as it was freed.
 * Pages without code are holes in the file, so a damaged size costs neither time nor disk.
 */
static void write_span(const struct perf_export *export, const struct span *span)
{
	struct out *out = export->out;
	u64 size = span->end - span->start;
	bool *changed = xcalloc(size / PAGE, sizeof(*changed));
	u8 *code = xcalloc(size, 1);

	find_changes(&export->in->program.code, span, code, changed);
	for (u64 at = 0; at < size; at += PAGE) {
		u64 page = span->start + at;

		/* Only a write makes the file longer. */
		if (changed[at / PAGE] || code_has_page(&export->in->program, page) ||
		    at + PAGE == size) {
			overlay(export->decoder, 0, page, code + at);
			overlay(export->decoder, export->start, page, code + at);
			out_bytes(out, code + at, PAGE);
		} else {
			out_hole(out, PAGE);
		}
	}
	free(changed);
	free(code);
}

/**
 * struct segments - the program headers
 * @all: with offsets that count from the first byte of code
 * @nr: the number of elements in @all
 */
struct segments {
	Elf64_Phdr *all;
	size_t nr;
};

static void add_segment(struct segments *segments, u64 start, u64 end, u64 offset)
{
	if (start < end && segments->nr < PN_XNUM - 1)
		*array_add(segments->all, segments->nr) = (Elf64_Phdr){
			.p_type = PT_LOAD,
			.p_flags = PF_R | PF_W | PF_X,
			.p_offset = offset,
			.p_vaddr = start,
			.p_filesz = end - start,
			.p_memsz = end - start,
		};
}

/* perf makes a map for a symbol only where it has none, so the reused ones are left out. */
static struct segments find_segments(const struct spans *spans, const struct reuse *reuse)
{
	struct segments segments = { };
	u64 offset = 0, from = 0;
	size_t next = 0;

	for (size_t i = 0; i < spans->nr; i++) {
		const struct span *span = &spans->all[i];

		from = max(from, span->start);
		for (; next < reuse->nr_symbols; next++) {
			u64 addr = reuse->symbols[next].symbol->addr;

			if (addr >= span->end)
				break;
			add_segment(&segments, from, addr, offset + from - span->start);
			from = max(from, addr + reuse->symbols[next].size);
		}
		add_segment(&segments, from, span->end, offset + from - span->start);
		offset += span->end - span->start;
	}
	return segments;
}

void perf_write_kcore(struct perf_export *export)
{
	struct spans spans = find_code(export->in);
	struct segments segments = find_segments(&spans, &export->reuse);
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3,
			     ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_CORE,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = segments.nr,
	};

	out_bytes(export->out, &header, sizeof(header));
	for (size_t i = 0; i < segments.nr; i++) {
		segments.all[i].p_offset += sizeof(header) + segments.nr * sizeof(Elf64_Phdr);
		out_bytes(export->out, &segments.all[i], sizeof(Elf64_Phdr));
	}
	for (size_t i = 0; i < spans.nr; i++)
		write_span(export, &spans.all[i]);
	free(segments.all);
	free(spans.all);
}

void perf_write_kallsyms(struct perf_export *export)
{
	const struct input *in = export->in;
	struct out *out = export->out;

	/* perf finds the kernel by these, and a saved trace has only the symbols that it needs. */
	out_printf(out, "%016llx T _text\n%016llx T _stext\n", in->kernel.text, in->kernel.text);
	for (size_t i = 0; i < in->program.symbols.nr; i++) {
		const struct symbol *symbol = &in->program.symbols.all[i];

		if (!is_kernel_address(symbol->addr) || export->reuse.unlisted[i])
			continue;
		/* Of several names for one address, perf might choose the end of a section. */
		if (!symbol->module && input_symbol(in, 0, symbol->addr, 0) != symbol)
			continue;
		/*
		 * Given a global __switch_to, perf holds a CPU there until it has seen
		 * the switch's record; if that came first, it drops the rest in silence.
		 */
		out_printf(out, "%016" PRIx64 " t %s", symbol->addr, symbol->name);
		if (symbol->module)
			out_printf(out, "\t[%s]", symbol->module->name);
		out_char(out, '\n');
	}
}
