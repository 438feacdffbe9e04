// SPDX-License-Identifier: GPL-2.0
/* Reading a saved trace. The streams stay in the file until they are asked for. */
#include <unistd.h>
#include <zstd.h>

#include "input/saved.h"

#define MAX_RECORD_BYTES	(1ULL << 30)
#define MAX_RECORDS		(1U << 24)
#define MAX_STREAMS		(2 * MAX_CPUS)
#define STRING_MAX		2048

/* The fields of a record. Those that it lacks read as 0 or empty. */
struct fields {
	const u8 *pos;
	const u8 *end;
};

/**
 * struct reader - what later records build on
 * @in: what they are added to
 * @symbol_end: the end of the last symbol
 * @change: the last change
 * @record_bytes: how many have been unpacked
 * @nr_records: how many have been read
 */
struct reader {
	struct input *in;
	u64 symbol_end;
	struct code_change change;
	u64 record_bytes;
	size_t nr_records;
};

static size_t length(const struct fields *fields)
{
	return fields->end - fields->pos;
}

static u64 number(struct fields *fields)
{
	u64 value = 0;

	for (unsigned int shift = 0; fields->pos < fields->end && shift < 64; shift += 7) {
		value |= (u64)(*fields->pos & 0x7f) << shift;
		if (!(*fields->pos++ & 0x80))
			break;
	}
	return value;
}

static u64 delta(struct fields *fields, u64 base)
{
	u64 value = number(fields);

	return base + (value >> 1 ^ -(value & 1));
}

static struct fields bytes(struct fields *fields)
{
	u64 size = number(fields);
	const u8 *start = fields->pos;

	fields->pos += min_t(u64, size, length(fields));
	return (struct fields){ start, fields->pos };
}

/* Cut, or padded with zeros. Returns how many bytes the field had. */
static size_t structure(struct fields *fields, void *to, size_t size)
{
	struct fields data = bytes(fields);
	size_t given = min_t(size_t, size, length(&data));

	memset(mempcpy(to, data.pos, given), 0, size - given);
	return given;
}

static char *string(struct fields *fields, char text[STRING_MAX])
{
	struct fields data = bytes(fields);

	*(char *)mempcpy(text, data.pos, min_t(size_t, STRING_MAX - 1, length(&data))) = '\0';
	return text;
}

static enum gap_cause cause(struct fields *fields)
{
	char name[STRING_MAX];

	string(fields, name);
	for (int i = GAP_NONE + 1; i < NR_GAP_CAUSES; i++) {
		if (!strcmp(name, gap_cause_name(i)))
			return i;
	}
	return GAP_CORRUPT;
}

static void read_kernel(struct reader *reader, struct fields *fields)
{
	struct input *in = reader->in;

	structure(fields, &in->kernel, sizeof(in->kernel));
	structure(fields, &in->clock, sizeof(in->clock));
	in->has_kernel = structure(fields, &in->status, sizeof(in->status));
}

static void read_cpu(struct reader *reader, struct fields *fields)
{
	struct input *in = reader->in;

	if (in->nr_cpus < MAX_CPUS)
		structure(fields, array_add(in->cpus, in->nr_cpus), sizeof(*in->cpus));
}

static void read_code(struct reader *reader, struct fields *fields)
{
	struct code_source *code = &reader->in->code;

	code->per_cr3 = number(fields);
	code->initial = number(fields);
	code->known_from = number(fields);
	code->known_until = number(fields);
	reader->in->store->needs_vmlinux = number(fields);
}

static void read_note(struct reader *reader, struct fields *fields)
{
	char code[STRING_MAX], text[STRING_MAX];

	string(fields, code);
	input_note(reader->in, code, "%s", string(fields, text));
}

static void read_log(struct reader *reader, struct fields *fields)
{
	struct input *in = reader->in;
	struct log_line *line = array_add(in->log, in->nr_log);
	char text[STRING_MAX];

	line->ns = number(fields);
	line->text = arena_text(&in->arena, string(fields, text), sizeof(text));
}

static void read_module(struct reader *reader, struct fields *fields)
{
	char name[STRING_MAX];
	struct module *module = symbols_add_module(&reader->in->symbols, string(fields, name));

	structure(fields, module->build_id, sizeof(module->build_id));
	module->bias = number(fields);
	module->cr3 = number(fields);
	module->from = number(fields);
	module->until = number(fields);
}

static void read_symbol(struct reader *reader, struct fields *fields)
{
	struct symbols *table = &reader->in->symbols;
	char name[STRING_MAX];
	u64 addr, size, owner;

	string(fields, name);
	addr = delta(fields, reader->symbol_end);
	size = number(fields);
	owner = number(fields);
	reader->symbol_end = addr + size;
	if (owner <= table->nr_modules)
		symbols_add(table, owner ? table->modules[owner - 1] : NULL, addr, size, name,
			    RANK_FIRST);
}

static const u8 *version(struct input *in, struct fields *fields, u32 len)
{
	struct fields data = bytes(fields);

	return len && length(&data) == len ? arena_copy(&in->arena, data.pos, len) : NULL;
}

static void read_change(struct reader *reader, struct fields *fields)
{
	struct code_change *change = &reader->change;
	u64 len;

	change->addr = delta(fields, change->addr);
	len = number(fields);
	change->len = min_t(u64, len, UINT16_MAX);
	change->cpu = delta(fields, 0);
	change->tsc_before = delta(fields, change->tsc_before);
	change->tsc_after = delta(fields, change->tsc_before);
	change->ip = delta(fields, change->ip);
	change->old = version(reader->in, fields, change->len);
	change->new = version(reader->in, fields, change->len);
	*code_add_change(reader->in) = *change;
}

static void read_bytes(struct reader *reader, struct fields *fields)
{
	struct mapping mapping = { };
	struct fields data;

	mapping.cr3 = number(fields);
	mapping.start = number(fields);
	data = bytes(fields);
	mapping.size = length(&data);
	mapping.data = arena_copy(&reader->in->arena, data.pos, mapping.size);
	code_map(reader->in, &mapping);
}

static bool read_header(int fd, u64 offset, struct saved_block *block)
{
	return file_read_at(fd, block, sizeof(*block), offset) == sizeof(*block) &&
	       block->checksum == block_checksum(block) && block->size <= SAVED_BLOCK_MAX &&
	       block->stored <= ZSTD_compressBound(SAVED_BLOCK_MAX);
}

static bool unpack(int fd, u64 offset, const struct saved_block *block, void *to)
{
	void *frame = xmalloc(block->stored);
	bool whole = file_read_at(fd, frame, block->stored, offset + sizeof(*block)) ==
		     block->stored &&
		     ZSTD_decompress(to, block->size, frame, block->stored) == block->size;

	free(frame);
	return whole;
}

/* The breaks that were saved are kept, but for those within a stretch that is now lost. */
static void lose(struct input_stream *stream, u64 offset, u64 size)
{
	size_t nr = stream->pt.nr_breaks, i = 0;
	struct stream_break *before = stream->origin->breaks;
	u64 end = offset + size;

	stream->origin->breaks = NULL;
	stream->pt.nr_breaks = 0;
	for (; i < nr && before[i].offset + before[i].size < offset; i++)
		stream_add_break(stream, before[i].offset, before[i].size, before[i].cause);
	for (; i < nr && before[i].offset <= end; i++) {
		offset = min(offset, before[i].offset);
		end = max(end, before[i].offset + before[i].size);
	}
	stream_add_break(stream, offset, end - offset, GAP_MISSING_PAGE);
	for (; i < nr; i++)
		stream_add_break(stream, before[i].offset, before[i].size, before[i].cause);
	free(before);
}

static void load_stream(struct input *in, struct input_stream *stream)
{
	struct stream_origin *origin = stream->origin;
	u64 size = stream->pt.size, done = 0, lost = 0;
	int fd = in->store->saved;
	struct saved_block block;

	origin->memory = xcalloc(size, 1);
	stream->pt.data = origin->memory;
	for (size_t i = 0; i < origin->nr_pieces; i++) {
		if (!read_header(fd, origin->pieces[i], &block) || block.offset < done ||
		    block.offset > size || block.size > size - block.offset ||
		    !unpack(fd, origin->pieces[i], &block, origin->memory + block.offset))
			continue;
		if (block.offset > done)
			lose(stream, done, block.offset - done);
		lost += block.offset - done;
		done = block.offset + block.size;
	}
	if (done < size)
		lose(stream, done, size - done);
	if (lost || done < size)
		input_note(in, "damaged", "part of the trace of CPU %d is missing from the saved file",
			   stream->pt.cpu);
}

static void read_stream(struct reader *reader, struct fields *fields)
{
	struct ptlog_buffer buffer;
	struct input_stream *stream;
	struct pt_stream pt = { };
	u64 fingerprint;

	pt.format = number(fields) == STREAM_BTS ? STREAM_BTS : STREAM_PT;
	pt.cpu = number(fields) % MAX_CPUS;
	pt.size = number(fields) % (MAX_STREAM_BYTES + 1);
	fingerprint = number(fields);
	pt.wrapped = number(fields);
	structure(fields, &buffer, sizeof(buffer));
	pt.config.family = number(fields);
	pt.config.model = number(fields);
	pt.config.ctl = number(fields);
	structure(fields, pt.config.ranges, sizeof(pt.config.ranges));
	pt.config.tsc_ctc_num = number(fields);
	pt.config.tsc_ctc_den = number(fields);
	pt.config.nonturbo_ratio = number(fields);
	pt.config.tsc_near = number(fields);
	if (reader->in->nr_streams >= MAX_STREAMS)
		return;

	stream = input_add_stream(reader->in, &pt);
	stream->buffer = buffer;
	stream->origin->fingerprint = fingerprint;
	stream->origin->load = load_stream;
}

static void read_break(struct input_stream *stream, struct fields *fields)
{
	const struct pt_stream *pt = &stream->pt;
	const struct stream_break *last = pt->nr_breaks ? &pt->breaks[pt->nr_breaks - 1] : NULL;
	u64 offset = number(fields), size = number(fields);

	if (offset <= pt->size && size <= pt->size - offset &&
	    (!last || offset >= last->offset + last->size))
		stream_add_break(stream, offset, size, cause(fields));
}

static void read_pause(struct input_stream *stream, struct fields *fields)
{
	struct stream_pause *pause = array_add(stream->origin->pauses, stream->pt.nr_pauses);

	pause->begin = number(fields);
	pause->end = number(fields);
	pause->cause = cause(fields);
	stream->pt.pauses = stream->origin->pauses;
}

static void read_switch(struct input_stream *stream, struct fields *fields)
{
	size_t nr = stream->nr_switches;
	u64 tsc = delta(fields, nr ? stream->switches[nr - 1].tsc : 0);
	struct ptlog_task prev, next;

	structure(fields, &prev, sizeof(prev));
	structure(fields, &next, sizeof(next));
	stream_add_switch(stream, tsc, &prev, &next);
}

static void read_record(struct reader *reader, u64 type, struct fields *fields)
{
	static void (* const readers[])(struct reader *, struct fields *) = {
		[RECORD_KERNEL] = read_kernel, [RECORD_CPU] = read_cpu, [RECORD_CODE] = read_code,
		[RECORD_NOTE] = read_note, [RECORD_LOG] = read_log, [RECORD_MODULE] = read_module,
		[RECORD_SYMBOL] = read_symbol, [RECORD_CHANGE] = read_change,
		[RECORD_BYTES] = read_bytes, [RECORD_STREAM] = read_stream,
	};
	struct input *in = reader->in;
	struct input_stream *stream = in->nr_streams ? &in->streams[in->nr_streams - 1] : NULL;

	if (type < ARRAY_SIZE(readers) && readers[type])
		readers[type](reader, fields);
	else if (stream && type == RECORD_BREAK)
		read_break(stream, fields);
	else if (stream && type == RECORD_PAUSE)
		read_pause(stream, fields);
	else if (stream && type == RECORD_SWITCH)
		read_switch(stream, fields);
}

static bool read_records(struct reader *reader, u64 offset, const struct saved_block *block)
{
	u8 *data = xmalloc(block->size);
	struct fields all = { data, data + block->size };
	bool whole;

	reader->record_bytes += block->size;
	whole = reader->record_bytes <= MAX_RECORD_BYTES &&
		unpack(reader->in->store->saved, offset, block, data);
	while (whole && all.pos < all.end) {
		u64 type = number(&all);
		struct fields fields = bytes(&all);

		read_record(reader, type, &fields);
		whole = ++reader->nr_records < MAX_RECORDS;
	}
	free(data);
	return whole;
}

/* Whether the end was reached. Each block of records builds on those before, so none is skipped. */
static bool read_blocks(struct input *in)
{
	struct reader reader = { .in = in };
	u64 offset = sizeof(struct saved_header);
	struct saved_block block;

	for (; read_header(in->store->saved, offset, &block); offset += sizeof(block) + block.stored) {
		if (block.type == BLOCK_END)
			return true;
		if (block.type == BLOCK_RECORDS && !read_records(&reader, offset, &block))
			break;
		if (block.type == BLOCK_TRACE && block.stream < in->nr_streams) {
			struct stream_origin *origin = in->streams[block.stream].origin;

			*array_add(origin->pieces, origin->nr_pieces) = offset;
		}
	}
	return false;
}

bool is_saved(int fd)
{
	struct saved_header header = { };

	file_read_at(fd, &header, sizeof(header), 0);
	return !memcmp(header.magic, SAVED_MAGIC, sizeof(header.magic));
}

int saved_read(struct input *in, const char *path, int fd, u32 *flags)
{
	struct saved_header header = { .version = SAVED_VERSION };
	bool complete;

	in->store->saved = fd;
	file_read_at(fd, &header, sizeof(header), 0);
	if (header.version != SAVED_VERSION) {
		fail("version", "%s is a saved trace of version %u, and this ptlog reads %u", path,
		     header.version, SAVED_VERSION);
		return remedy("use a newer ptlog");
	}
	*flags = header.flags;
	in->previous_boot = header.flags & SAVED_F_PREVIOUS_BOOT;

	complete = read_blocks(in);
	if (!in->nr_streams) {
		fail("truncated", "%s is cut off or damaged before its trace", path);
		return remedy("copy the file again");
	}
	if (!complete)
		input_note(in, "truncated", "%s is cut off or damaged; this is what it still holds",
			   path);
	if (in->has_kernel) {
		/* A command may look up any stream's CPU. */
		for (size_t i = 0; i < in->nr_streams; i++) {
			while (in->nr_cpus <= (size_t)in->streams[i].pt.cpu)
				array_add(in->cpus, in->nr_cpus);
		}
		input_adopt_kernel(in);
	} else {
		in->nr_cpus = 0;
		in->status = (struct ptlog_status){ };
		memset(in->kernel.release, 0, sizeof(in->kernel) -
		       offsetof(struct ptlog_rec_kernel, release));
	}
	return 0;
}
