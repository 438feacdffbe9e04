// SPDX-License-Identifier: GPL-2.0
/* What the targets that take a dump have in common. */
#include "cmd/command.h"
#include "fuzz.h"

extern const struct command cmd_report, cmd_stats;

static void run(const struct command *command, struct input *in, const struct args *given,
		bool json)
{
	struct args args = *given;
	struct out out;

	out_init(&out, -1);
	args.out = &out;
	args.json = json;
	if (command->prepare && command->prepare(&args))
		abort();
	command->run(in, &args);
	out_free(&out);
}

void examine(const u8 *data, size_t size)
{
	struct args args = { .input.path = as_file(data, size) };
	struct input *in = input_open(&args.input);

	if (!in)
		return;
	run(&cmd_report, in, &args, false);
	run(&cmd_report, in, &args, true);
	run(&cmd_stats, in, &args, true);
	input_close(in);
}

void seal_directory(u8 *data, size_t size)
{
	const size_t skip = offsetof(struct ptlog_directory, version);
	u8 *found = memmem(data, size, &(u64){ PTLOG_MAGIC }, sizeof(u64));
	union {
		struct ptlog_directory directory;
		u8 bytes[PTLOG_PAGE_SIZE];
	} page;

	if (!found || (size_t)(data + size - found) < sizeof(page))
		return;
	memcpy(&page, found, sizeof(page));
	if (page.directory.size < skip || page.directory.size > sizeof(page))
		return;
	page.directory.checksum = ptlog_checksum(page.bytes + skip, page.directory.size - skip);
	memcpy(found, &page, sizeof(page));
}
