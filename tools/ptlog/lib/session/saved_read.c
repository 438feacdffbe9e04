// SPDX-License-Identifier: GPL-2.0
/* The blocks of a saved trace. The streams stay in the file until they are asked for. */
#include <zstd.h>

#include "lib/session/saved.h"

#define MAX_RECORD_BYTES	(1ULL << 30)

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

void saved_load_stream(struct input *in, struct input_stream *stream)
{
	struct stream_origin *origin = stream->origin;
	u64 size = stream->pt.size, done = 0, lost = 0;
	int fd = in->saved_fd;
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
		input_note(in, "damaged",
			   "part of the trace of CPU %d is missing from the saved file",
			   stream->pt.cpu);
}

static bool read_records(struct saved_reader *reader, u64 offset, const struct saved_block *block)
{
	u8 *data = xmalloc(block->size);
	bool whole;

	reader->record_bytes += block->size;
	whole = reader->record_bytes <= MAX_RECORD_BYTES &&
		unpack(reader->in->saved_fd, offset, block, data) &&
		saved_read_records(reader, data, block->size);
	free(data);
	return whole;
}

/* Whether the end was reached. Each block of records builds on those before, so none is skipped. */
static bool read_blocks(struct saved_reader *reader)
{
	struct input *in = reader->in;
	u64 offset = sizeof(struct saved_header);
	struct saved_block block;

	for (; read_header(in->saved_fd, offset, &block);
	     offset += sizeof(block) + block.stored) {
		if (block.type == BLOCK_END)
			return true;
		if (block.type == BLOCK_RECORDS && !read_records(reader, offset, &block))
			break;
		if (block.type == BLOCK_TRACE && block.stream < in->nr_streams) {
			struct stream_origin *origin = in->streams[block.stream].origin;

			*array_add(origin->pieces, origin->nr_pieces) = offset;
		}
	}
	return false;
}

/* What a stream claims beyond its blocks is all lost, and one byte of that says as much. */
static void bound_streams(struct input *in, void *unused)
{
	for (size_t i = 0; i < in->nr_streams; i++) {
		struct pt_stream *pt = &in->streams[i].pt;
		struct stream_origin *origin = in->streams[i].origin;

		pt->size = min(pt->size, origin->nr_pieces * SAVED_BLOCK_MAX + 1);
		while (pt->nr_breaks && pt->breaks[pt->nr_breaks - 1].offset +
					pt->breaks[pt->nr_breaks - 1].size > pt->size)
			pt->nr_breaks--;
	}
}

/* A command may look up any stream's CPU, if the trace is the recorder's. */
static void settle_cpus(struct input *in, void *unused)
{
	if (!in->has_kernel)
		in->nr_cpus = 0;
	for (size_t i = 0; in->has_kernel && i < in->nr_streams; i++) {
		while (in->nr_cpus <= (size_t)in->streams[i].pt.cpu)
			array_add(in->cpus, in->nr_cpus);
	}
}

static bool has_streams(const struct input *in)
{
	const struct failure *failure;

	for_each_failure(failure, in) {
		if (failure_has_streams(in, failure))
			return true;
	}
	return false;
}

static void settle_kernel(struct input *in)
{
	failures_visit(in, settle_cpus, NULL);
	if (!in->has_kernel) {
		in->status = (struct ptlog_status){ };
		in->kernel.release[0] = '\0';
		in->kernel.version[0] = '\0';
		in->kernel.machine[0] = '\0';
		return;
	}
	in->process = (struct process){ };
	input_adopt_kernel(in);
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
	struct saved_reader reader = { .in = in };
	bool complete;

	in->saved_fd = fd;
	file_read_at(fd, &header, sizeof(header), 0);
	if (header.version < SAVED_OLDEST_VERSION || header.version > SAVED_VERSION) {
		fail("version", "%s is a saved trace of version %u, and this ptlog reads up to %u",
		     path, header.version, SAVED_VERSION);
		return remedy("use a newer ptlog");
	}
	*flags = header.flags;
	in->previous_boot = header.flags & SAVED_F_PREVIOUS_BOOT;

	complete = read_blocks(&reader);
	saved_finish_records(&reader);
	if (!has_streams(in)) {
		fail("truncated", "%s is cut off or damaged before its trace", path);
		return remedy("copy the file again");
	}
	if (!complete)
		input_note(in, "truncated", "%s is cut off or damaged; what it still holds is read",
			   path);
	in->has_values |= !!(header.flags & SAVED_F_VALUES);
	if (in->has_values)
		input_note(in, "has_values",
			   "this trace was saved with --values: it has registers and memory, which may hold secrets");
	if (!(header.flags & SAVED_F_COMPANION))
		failures_visit(in, bound_streams, NULL);
	settle_kernel(in);
	failure_enter(in, input_default_failure(in));
	return 0;
}
