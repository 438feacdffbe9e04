// SPDX-License-Identifier: GPL-2.0
/*
 * A whole dump or saved trace. Checksums are made good after most damage, or it
 * would never get past them.
 */
#include <zstd.h>

#include "fuzz.h"
#include "lib/session/saved.h"

/* Spoil the contents of the block at @at, and pack it again. */
static size_t spoil_block(u8 *data, size_t size, size_t max_size, size_t at, unsigned int *seed)
{
	static u8 contents[SAVED_BLOCK_MAX], frame[ZSTD_COMPRESSBOUND(SAVED_BLOCK_MAX)];
	u8 *start = data + at + sizeof(struct saved_block);
	struct saved_block block;
	size_t length, rest;

	memcpy(&block, data + at, sizeof(block));
	length = ZSTD_decompress(contents, sizeof(contents), start, block.stored);
	if (ZSTD_isError(length))
		return size;
	rest = data + size - start - block.stored;
	block.size = spoil(contents, length, seed);
	length = ZSTD_compress(frame, sizeof(frame), contents, block.size, 1);
	if (size - block.stored + length > max_size)
		return size;

	memmove(start + length, start + block.stored, rest);
	memcpy(start, frame, length);
	block.stored = length;
	block.checksum = block_checksum(&block);
	memcpy(data + at, &block, sizeof(block));
	return start + length + rest - data;
}

static size_t spoil_saved(u8 *data, size_t size, size_t max_size, unsigned int *seed)
{
	size_t chosen = 0, nr = 0;
	struct saved_block block;

	/* Each block is as likely as any other. */
	for (size_t at = sizeof(struct saved_header); at + sizeof(block) <= size;
	     at += sizeof(block) + block.stored) {
		memcpy(&block, data + at, sizeof(block));
		if (block.stored <= size - at - sizeof(block) && !(rand_r(seed) % ++nr))
			chosen = at;
	}
	return chosen ? spoil_block(data, size, max_size, chosen, seed) : spoil(data, size, seed);
}

int fuzz_one(const u8 *data, size_t size)
{
	examine(data, size);
	return 0;
}

size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned int seed)
{
	if (!(rand_r(&seed) % 8))
		return spoil(data, size, &seed);
	if (size > strlen(SAVED_MAGIC) && !memcmp(data, SAVED_MAGIC, strlen(SAVED_MAGIC)))
		return spoil_saved(data, size, max_size, &seed);
	size = spoil(data, size, &seed);
	seal_directory(data, size);
	return size;
}
