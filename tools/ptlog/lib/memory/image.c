// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <errno.h>

#include "lib/base/file.h"
#include "lib/memory/image.h"

/* The disk, the network or the kernel has failed a read, and the dump may well be whole. */
static bool is_read_error(void)
{
	return errno == EIO || errno == ENOMEM || errno == ESTALE;
}

static void close_files(struct dump_file *files, size_t nr)
{
	for (size_t i = 0; i < nr; i++)
		dump_file_close(&files[i]);
	free(files);
}

static struct image *open_format(const struct dump_file *files, size_t nr)
{
	if (dump_file_has_magic(files, KDUMP_MAGIC) || dump_file_has_magic(files, DISKDUMP_MAGIC))
		return kdump_open(files, nr);
	if (dump_file_has_magic(files, ELFMAG))
		return elf_core_open(files);
	if (!files->flattened)
		return raw_open(files);

	if (files->cut)
		fail("truncated", "%s is cut off before its header", files->name);
	else
		fail("damaged", "%s is in the flattened format, but does not hold a dump",
		     files->name);
	remedy("copy the dump again");
	return NULL;
}

struct image *image_open_fds(const char * const *names, const int *fds, size_t nr)
{
	struct dump_file *files = xcalloc(nr, sizeof(*files));
	struct image *image;
	int err = 0;

	errno = 0;
	for (size_t i = 0; i < nr; i++)
		err |= dump_file_open(&files[i], names[i], fds[i]);
	image = err ? NULL : open_format(files, nr);
	if (is_read_error()) {
		fail_errno("cannot read %s", names[0]);
		image_close(image);
		image = NULL;
	}
	if (!image) {
		close_files(files, nr);
		return NULL;
	}
	image->name = names[0];
	image->files = files;
	image->nr_files = nr;
	image->truncated |= files->cut;
	if (files->flattened)
		image->format = "flattened";
	return image;
}

struct image *image_open(const char *path)
{
	int fd = file_open(path);

	return fd < 0 ? NULL : image_open_fds(&path, &fd, 1);
}

void image_close(struct image *image)
{
	if (!image)
		return;
	free(image->vmcoreinfo);
	close_files(image->files, image->nr_files);
	image->ops->close(image);
}

size_t image_miss(struct image *image, enum image_fault fault, u64 addr)
{
	image->fault = fault;
	image->fault_addr = addr;
	return 0;
}

size_t image_read(struct image *image, u64 phys, void *buf, size_t size)
{
	size_t done = 0, got = 1;

	for (; done < size && got; done += got) {
		if (phys >= PHYS_LIMIT)
			return image_miss(image, FAULT_ABSENT, phys);
		errno = 0;
		got = image->ops->read(image, phys + done, buf + done, size - done);
	}
	if (!got && is_read_error())
		image->fault = FAULT_READ_ERROR;
	return done;
}

char *image_info(const struct image *image, const char *key)
{
	size_t len = strlen(key);

	for (const char *line = image->vmcoreinfo; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (!strncmp(line, key, len) && line[len] == '=')
			return xasprintf("%.*s", (int)strcspn(line + len + 1, "\n"),
					 line + len + 1);
	}
	return NULL;
}

int image_fail(const struct image *image, const char *what)
{
	static const struct {
		const char *code, *why, *remedy;
	} faults[] = {
		[FAULT_ABSENT] = {
			"missing_page", "is not in the dump", "take a dump of all memory",
		},
		[FAULT_EXCLUDED] = {
			"excluded", "was excluded from the dump",
			"filter less, with a lower -d level for makedumpfile",
		},
		[FAULT_TRUNCATED] = {
			"truncated", "is past the point where the dump is cut off",
			"copy the dump again; if there is no room for a whole dump, run 'ptlog save /proc/vmcore -o FILE' in the crash kernel",
		},
		[FAULT_OTHER_PART] = {
			"split_dump", "is in another part of this split dump",
			"name all the parts, one after another",
		},
		[FAULT_DAMAGED] = {
			"damaged", "is damaged in the dump", "copy the dump again",
		},
		[FAULT_COMPRESSION] = {
			"unsupported", "has a compression that ptlog does not know",
			"convert the dump with 'makedumpfile -c DUMP NEW'",
		},
		[FAULT_SPOILED] = {
			"spoiled", "was changed after the freeze, probably by the firmware",
			"try another range for early_pt_mem=",
		},
		[FAULT_UNMAPPED] = { "missing_page", "is not mapped", "" },
		[FAULT_READ_ERROR] = {
			"system", "gives a read error", "check the disk that the dump is on",
		},
	};
	enum image_fault fault = image->fault;

	fail(faults[fault].code, "%s: cannot read %s: address %#" PRIx64 " %s", image->name, what,
	     image->fault_addr, faults[fault].why);
	return remedy("%s", faults[fault].remedy);
}
