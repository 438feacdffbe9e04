// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "image/image.h"
#include "util/file.h"

#define MAGIC_SIZE	16

static bool has_magic(int fd, const char *magic)
{
	char start[MAGIC_SIZE] = "";

	file_read_at(fd, start, sizeof(start), 0);
	return !memcmp(start, magic, strlen(magic));
}

/* Formats that are no use as they are, but near enough to deserve their name. */
static int refuse_known(const char *name, int fd)
{
	static const struct {
		const char *magic, *what, *remedy;
	} known[] = {
		{ "\x1f\x8b\x08", "compressed with gzip", "unpack it with gunzip" },
		{ "\3757zXZ", "compressed with xz", "unpack it with unxz" },
		{ "\x28\xb5\x2f\xfd", "compressed with zstd", "unpack it with unzstd" },
		{ "PERFILE2", "a recording of perf", "read it with 'perf script'" },
		{ "QEVM", "a migration stream of QEMU", "take a dump with dump-guest-memory" },
		{ "LibvirtQemud", "a saved domain of libvirt",
		  "take a dump with 'virsh dump --memory-only'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (has_magic(fd, known[i].magic)) {
			fail("not_a_dump", "%s is not a dump as it stands: it is %s", name,
			     known[i].what);
			return remedy("%s", known[i].remedy);
		}
	}
	return 0;
}

static struct image *open_format(const char *name, const int *fds, size_t nr)
{
	off_t size = lseek(fds[0], 0, SEEK_END);
	struct stat st;

	/* /proc/kcore does not seek from its end, and a block device has no st_size. */
	if (!fstat(fds[0], &st) && S_ISREG(st.st_mode))
		size = st.st_size;
	if (size < 0) {
		fail("not_a_dump", "%s is a pipe or a device, and a dump is not read in order",
		     name);
		remedy("copy it to a file first");
		return NULL;
	}
	if (has_magic(fds[0], "KDUMP   ") || has_magic(fds[0], "DISKDUMP"))
		return kdump_open(name, fds, nr);
	if (nr > 1) {
		fail_usage("several inputs must be the parts of a split dump, and %s is none",
			   name);
		return NULL;
	}
	if (has_magic(fds[0], ELFMAG))
		return elf_core_open(name, fds[0], size);
	return refuse_known(name, fds[0]) ? NULL : raw_open(fds[0], size);
}

static int open_part(const char *path, bool *flattened)
{
	int fd = file_open(path), unpacked;

	if (fd < 0 || !has_magic(fd, "makedumpfile"))
		return fd;
	*flattened = true;
	unpacked = flattened_unpack(path, fd);
	close(fd);
	return unpacked;
}

struct image *image_open(const char * const *paths, size_t nr)
{
	int *fds = xcalloc(nr, sizeof(*fds));
	struct image *image = NULL;
	bool flattened = false;
	size_t opened;

	for (opened = 0; opened < nr; opened++) {
		fds[opened] = open_part(paths[opened], &flattened);
		if (fds[opened] < 0)
			break;
	}
	if (opened == nr)
		image = open_format(paths[0], fds, nr);
	if (image) {
		image->name = paths[0];
		if (flattened)
			image->format = "flattened";
	}
	while (!image && opened)
		close(fds[--opened]);
	free(fds);
	return image;
}

void image_close(struct image *image)
{
	if (!image)
		return;
	free(image->vmcoreinfo);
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
		got = image->ops->read(image, phys + done, buf + done, size - done);
	}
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
			"copy the dump again; where a whole one has no room, run 'ptlog save /proc/vmcore -o FILE' in the crash kernel",
		},
		[FAULT_OTHER_PART] = {
			"split_dump", "is in another part of this split dump",
			"name all the parts, one after another",
		},
		[FAULT_DAMAGED] = {
			"damaged", "is damaged in the dump", "copy the dump again",
		},
		[FAULT_COMPRESSION] = {
			"unsupported", "has a compression that the installed libkdumpfile lacks: ",
			"convert the dump with 'makedumpfile -c DUMP NEW', or upgrade libkdumpfile",
		},
		[FAULT_SPOILED] = {
			"spoiled", "was changed after the freeze, probably by the firmware",
			"try another range for early_pt_mem=",
		},
		[FAULT_UNMAPPED] = { "missing_page", "is not mapped", "" },
	};
	enum image_fault fault = image->fault;

	fail(faults[fault].code, "%s: cannot read %s: address %#" PRIx64 " %s%s", image->name, what,
	     image->fault_addr, faults[fault].why,
	     fault == FAULT_COMPRESSION ? image->fault_detail : "");
	return remedy("%s", faults[fault].remedy);
}
