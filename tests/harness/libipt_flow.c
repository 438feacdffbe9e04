// SPDX-License-Identifier: GPL-2.0
/*
 * Decodes a raw PT stream with libipt, and nothing of ours.
 *
 *	libipt_flow STREAM FAMILY/MODEL [FILE OFFSET SIZE ADDRESS]...
 *
 * The address of each instruction goes to stdout as a uint64_t, with a 0 for
 * an overflow or an error. Each error is also a line on stderr.
 */

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <intel-pt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define LONGEST_SILENCE (1 << 20)

static void put(uint64_t address)
{
	if (fwrite_unlocked(&address, sizeof(address), 1, stdout) != 1)
		err(1, "stdout");
}

static void check(int status, const char *what)
{
	if (status < 0)
		errx(1, "%s: %s", what, pt_errstr(pt_errcode(status)));
}

static struct pt_insn_decoder *open_stream(const char *path, const char *cpu)
{
	int fd = open(path, O_RDONLY);
	struct pt_config config;
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		err(1, "%s", path);

	pt_config_init(&config);
	config.begin = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (config.begin == MAP_FAILED)
		err(1, "%s", path);
	config.end = config.begin + status.st_size;

	config.cpu.vendor = pcv_intel;
	if (sscanf(cpu, "%" SCNu16 "/%" SCNu8, &config.cpu.family, &config.cpu.model) != 2)
		errx(2, "'%s' is not FAMILY/MODEL", cpu);
	/* It fails for a CPU that it does not know, which then has no errata. */
	pt_cpu_errata(&config.errata, &config.cpu);

	return pt_insn_alloc_decoder(&config);
}

/* libipt would follow a loop that needs no packets for ever. */
static bool is_stuck(struct pt_insn_decoder *decoder, uint64_t *before)
{
	uint64_t offset = *before;

	pt_insn_get_offset(decoder, before);
	return *before == offset;
}

/* Returns the error that ended it. */
static int follow(struct pt_insn_decoder *decoder, int status, struct pt_insn *insn)
{
	struct pt_event event;
	uint64_t offset = 0;

	for (uint64_t step = 1; status >= 0; step++) {
		if (!(step % LONGEST_SILENCE) && is_stuck(decoder, &offset))
			return -pte_nosync;

		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			if (status >= 0 && event.type == ptev_overflow)
				put(0);
		} else if (status & pts_eos) {
			status = -pte_eos;
		} else {
			insn->iclass = ptic_unknown;
			status = pt_insn_next(decoder, insn, sizeof(*insn));
			if (insn->iclass != ptic_unknown)
				put(insn->ip);
		}
	}
	return status;
}

static void decode(struct pt_insn_decoder *decoder)
{
	uint64_t offset, failed_at = UINT64_MAX;
	struct pt_insn insn = {};

	for (;;) {
		int status = follow(decoder, pt_insn_sync_forward(decoder), &insn);

		if (status == -pte_eos || pt_insn_get_offset(decoder, &offset) < 0 ||
		    offset == failed_at)
			return;
		fprintf(stderr, "offset %#" PRIx64 ", ip %#" PRIx64 ": %s\n", offset, insn.ip,
			pt_errstr(pt_errcode(status)));
		put(0);
		failed_at = offset;
	}
}

int main(int argc, char **argv)
{
	struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);
	struct pt_insn_decoder *decoder;

	if (argc < 3 || (argc - 3) % 4)
		errx(2, "usage: STREAM FAMILY/MODEL [FILE OFFSET SIZE ADDRESS]...");
	decoder = open_stream(argv[1], argv[2]);
	if (!cache || !decoder)
		errx(1, "out of memory");

	/* Else a section is unmapped whenever the flow leaves it. */
	check(pt_iscache_set_limit(cache, UINT64_MAX), "section cache");
	for (char **word = argv + 3; *word; word += 4) {
		int id = pt_iscache_add_file(cache, word[0], strtoull(word[1], NULL, 0),
					     strtoull(word[2], NULL, 0),
					     strtoull(word[3], NULL, 0));

		check(id, word[0]);
		check(pt_image_add_cached(pt_insn_get_image(decoder), cache, id, NULL), word[0]);
	}

	decode(decoder);
	return fflush(stdout) != 0;
}
