// SPDX-License-Identifier: GPL-2.0
/*
 * libipt's fastest ways to what "ptlog stats" counts.
 *
 *	decode_libipt STREAM					packets
 *	decode_libipt STREAM [FILE OFFSET SIZE ADDRESS]...	instructions, calls, returns
 */
#include <err.h>
#include <fcntl.h>
#include <intel-pt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct counts {
	unsigned long insns, calls, returns, errors;
};

static void count_packets(const struct pt_config *config)
{
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(config);
	unsigned long counts[64] = {}, total = 0;
	struct pt_packet packet;

	while (pt_pkt_sync_forward(decoder) >= 0) {
		int status;

		while ((status = pt_pkt_next(decoder, &packet, sizeof(packet))) >= 0)
			counts[packet.type]++;
		if (status == -pte_eos)
			break;
	}
	for (int type = 0; type < 64; type++)
		total += counts[type];
	printf("{\"packets\": %lu, \"tip\": %lu}\n", total, counts[ppt_tip]);
}

static int follow(struct pt_block_decoder *decoder, int status, struct counts *counts)
{
	while (status >= 0) {
		struct pt_event event;
		struct pt_block block;

		if (status & pts_event_pending) {
			status = pt_blk_event(decoder, &event, sizeof(event));
			continue;
		}
		block.ninsn = 0;
		status = pt_blk_next(decoder, &block, sizeof(block));
		counts->insns += block.ninsn;
		counts->calls += block.ninsn && block.iclass == ptic_call;
		counts->returns += block.ninsn && block.iclass == ptic_return;
	}
	return status;
}

static void count_calls(struct pt_config *config, char **words)
{
	struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);
	struct pt_block_decoder *decoder;
	struct counts counts = {};
	int status;

	config->flags.variant.block.end_on_call = 1;
	decoder = pt_blk_alloc_decoder(config);
	pt_iscache_set_limit(cache, UINT64_MAX);
	for (; *words; words += 4) {
		int id = pt_iscache_add_file(cache, words[0], strtoull(words[1], NULL, 0),
					     strtoull(words[2], NULL, 0),
					     strtoull(words[3], NULL, 0));

		if (pt_image_add_cached(pt_blk_get_image(decoder), cache, id, NULL) < 0)
			errx(1, "cannot load %s", words[0]);
	}
	while ((status = pt_blk_sync_forward(decoder)) != -pte_eos) {
		if (follow(decoder, status, &counts) == -pte_eos)
			break;
		counts.errors++;
	}
	printf("{\"instructions\": %lu, \"calls\": %lu, \"returns\": %lu, \"errors\": %lu}\n",
	       counts.insns, counts.calls, counts.returns, counts.errors);
}

int main(int argc, char **argv)
{
	int fd = argc % 4 == 2 ? open(argv[1], O_RDONLY) : -1;
	off_t size = lseek(fd, 0, SEEK_END);
	struct pt_config config;

	pt_config_init(&config);
	config.begin = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (config.begin == MAP_FAILED)
		errx(2, "usage: decode_libipt STREAM [FILE OFFSET SIZE ADDRESS]...");
	config.end = config.begin + size;
	config.cpu = (struct pt_cpu){ .vendor = pcv_intel, .family = 6, .model = 0x5e };
	pt_cpu_errata(&config.errata, &config.cpu);
	if (argc == 2)
		count_packets(&config);
	else
		count_calls(&config, argv + 2);
	return 0;
}
