// SPDX-License-Identifier: GPL-2.0
/*
 * print_snapshots INPUT FAILURE [ADDRESS]...: prints as JSON what libptlog knows of the end
 * of each stream, and the 16 bytes of kernel data at each address. An empty INPUT is the
 * running kernel, and an empty FAILURE the default one.
 */
#include <stdio.h>

#include "lib/base/scope.h"
#include "lib/linux/data.h"
#include "lib/linux/snapshot.h"
#include "lib/session/session.h"

static void print_bytes(const void *data, size_t size)
{
	putchar('"');
	for (size_t i = 0; i < size; i++)
		printf("%02x", ((const u8 *)data)[i]);
	putchar('"');
}

static void print_switches(const struct input_stream *stream)
{
	const char *comma = "";

	printf("\"switches\": [");
	for (size_t i = 0; i < stream->nr_switches; i++) {
		if (stream->switches[i].has_notes) {
			printf("%s[%u, %u]", comma, stream->switches[i].notes,
			       stream->switches[i].next.pid);
			comma = ", ";
		}
	}
	printf("]");
}

static void print_stream(struct input *in, const struct input_stream *stream)
{
	struct cpu_snapshot snapshot;
	struct arena arena = { };

	snapshot_read(in, stream, &snapshot, &arena);
	printf("{\"cpu\": %d, \"has_regs\": %d, \"ip\": %llu, \"sp\": %llu, \"gs_base\": %llu, ",
	       stream->pt.cpu, snapshot.has_regs, snapshot.regs.ip, snapshot.regs.sp,
	       (__u64)snapshot.gs_base);
	printf("\"counter\": %llu, \"taken\": %u, \"notes\": ", (__u64)snapshot.note_counter,
	       snapshot.notes_taken);
	print_bytes(snapshot.notes, snapshot.nr_notes * sizeof(*snapshot.notes));
	printf(", \"shared\": ");
	print_bytes(snapshot.shared, snapshot.nr_shared * sizeof(*snapshot.shared));
	printf(", \"pieces\": [");
	for (size_t i = 0; i < NR_PIECES; i++) {
		printf("%s[%llu, ", i ? ", " : "", (__u64)snapshot.pieces[i].addr);
		print_bytes(snapshot.pieces[i].data, snapshot.pieces[i].size);
		printf("]");
	}
	printf("], ");
	print_switches(stream);
	printf("}");
	arena_free(&arena);
}

static int print_input(void *arg)
{
	char **argv = arg;
	struct input *in = input_open(&(struct input_spec){
		.path = *argv[1] ? argv[1] : NULL,
		.failure = *argv[2] ? argv[2] : NULL,
	});
	u8 data[16];

	if (!in)
		return 1;
	printf("{\"streams\": [");
	for (size_t i = 0; i < in->nr_streams; i++) {
		printf("%s", i ? ", " : "");
		print_stream(in, &in->streams[i]);
	}
	printf("], \"data\": [");
	for (char **word = argv + 3; *word; word++) {
		printf("%s", word > argv + 3 ? ", " : "");
		print_bytes(data, data_read(in, strtoull(*word, NULL, 16), data, sizeof(data)) *
				  sizeof(data));
	}
	printf("]}\n");
	input_close(in);
	return 0;
}

int main(int argc, char **argv)
{
	struct scope scope = { };

	return argc < 3 || scope_run(&scope, print_input, argv);
}
