// SPDX-License-Identifier: GPL-2.0
/* The memory of an earlier boot. All outside its kept range has been reused since. */
#include "lib/memory/image.h"

struct kept {
	struct image image;
	struct image *base;
	u64 start;
	u64 *seal;
	size_t nr_sealed;
};

static size_t kept_read(struct image *image, u64 phys, void *buf, size_t size)
{
	struct kept *kept = container_of(image, struct kept, image);
	u64 index = (phys - kept->start) / PAGE_BYTES, skip = phys % PAGE_BYTES;
	u64 page[PAGE_BYTES / sizeof(u64)];

	if (phys < kept->start || phys >= image->end)
		return image_miss(image, FAULT_ABSENT, phys);
	if (!image_get(kept->base, phys - skip, page, sizeof(page)))
		return image_miss(image, kept->base->fault, phys);
	if (index < kept->nr_sealed && kept->seal[index] &&
	    kept->seal[index] != ptlog_checksum(page, sizeof(page)))
		return image_miss(image, FAULT_SPOILED, phys);

	size = min(size, PAGE_BYTES - skip);
	memcpy(buf, (char *)page + skip, size);
	return size;
}

static u64 kept_next(struct image *image, u64 phys)
{
	return clamp(phys, container_of(image, struct kept, image)->start, image->end);
}

static void kept_close(struct image *image)
{
	struct kept *kept = container_of(image, struct kept, image);

	free(kept->seal);
	free(kept);
}

struct image *kept_open(struct image *base, u64 start, u64 size, u64 *seal, size_t nr_sealed)
{
	static const struct image_ops ops = { kept_read, kept_next, kept_close };
	struct kept *kept = xmalloc(sizeof(*kept));

	*kept = (struct kept){
		.image = { .ops = &ops, .name = base->name, .format = base->format,
			   .end = start + size },
		.base = base,
		.start = start,
		.seal = seal,
		.nr_sealed = nr_sealed,
	};
	return &kept->image;
}
