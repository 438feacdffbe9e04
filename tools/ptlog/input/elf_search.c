// SPDX-License-Identifier: GPL-2.0
/* Names only say where to look. A file is taken only if its build id is the recorded one. */
#include <elfutils/libdwfl.h>
#include <fts.h>
#include <unistd.h>

#include "input/elf_file.h"

struct wanted {
	struct input *in;
	const u8 *build_id;
	enum elf_need need;
};

static bool serves(const struct wanted *wanted, const struct elf_file *file)
{
	if (memcmp(file->build_id, wanted->build_id, sizeof(file->build_id)))
		return false;
	if (wanted->need == NEED_CODE)
		return elf_file_section(file, SHT_PROGBITS, ".text");
	if (wanted->need == NEED_SYMBOLS)
		return elf_file_section(file, SHT_SYMTAB, NULL);
	return elf_file_section(file, SHT_PROGBITS, ".debug_info");
}

static struct elf_file *try_path(const struct wanted *wanted, const char *path)
{
	struct elf_file *file = access(path, R_OK) ? NULL : elf_file_open(wanted->in, path);

	if (!file || serves(wanted, file))
		return file;
	wanted->in->store->nr_files--;
	elf_file_close(file);
	return NULL;
}

/* The file of module "a_b" may be called "a-b.ko". */
static bool is_file_of(const char *file, const struct module *module)
{
	const char *name = module ? module->name : "vmlinux";

	for (; *name; name++, file++) {
		if (*name != *file && !(*name == '_' && *file == '-'))
			return false;
	}
	return !module || !strcmp(file, ".ko") || !strcmp(file, ".ko.debug");
}

static struct elf_file *try_folder(const struct wanted *wanted, const struct module *module,
				   const char *folder)
{
	char * const roots[] = { (char *)folder, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	struct elf_file *file = NULL;
	FTSENT *entry;

	while (walk && !file && (entry = fts_read(walk))) {
		if (is_file_of(entry->fts_name, module))
			file = try_path(wanted, entry->fts_path);
	}
	if (walk)
		fts_close(walk);
	return file;
}

static struct elf_file *try_installed(const struct wanted *wanted, const struct module *module)
{
	static const struct { bool for_modules; const char *before, *after; } places[] = {
		{ false, "/usr/lib/debug/boot/vmlinux-", "" },
		{ false, "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ false, "/lib/modules/", "/build/vmlinux" },
		{ false, "/boot/vmlinux-", "" },
		{ true, "/usr/lib/debug/lib/modules/", "" },
		{ true, "/lib/modules/", "" },
	};
	const char *release = wanted->in->kernel.release;
	struct elf_file *file = NULL;

	if (!*release || *release == '.' || strchr(release, '/'))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(places) && !file; i++) {
		char *path = xasprintf("%s%s%s", places[i].before, release, places[i].after);

		if (places[i].for_modules == !!module)
			file = module ? try_folder(wanted, module, path) : try_path(wanted, path);
		free(path);
	}
	return file;
}

static struct elf_file *try_build_id(const struct wanted *wanted)
{
	char id[BUILD_ID_TEXT], *path;
	struct elf_file *file;

	build_id_text(id, wanted->build_id);
	path = xasprintf("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2);
	file = try_path(wanted, path);
	if (!file) {
		*strrchr(path, '.') = '\0';
		file = try_path(wanted, path);
	}
	free(path);
	return file;
}

static struct elf_file *try_debuginfod(const struct wanted *wanted)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = dwfl_build_id_find_elf };
	Dwfl *dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl_report_module(dwfl, "wanted", 0, 1);
	struct elf_file *file = NULL;
	char *name = NULL, *path;
	void *unused = NULL;
	Elf *elf = NULL;
	int fd = -1;

	if (module &&
	    !dwfl_module_report_build_id(module, wanted->build_id, PTLOG_BUILD_ID_SIZE, 0))
		fd = wanted->need == NEED_CODE ?
		     dwfl_build_id_find_elf(module, &unused, "wanted", 0, &name, &elf) :
		     dwfl_standard_find_debuginfo(module, &unused, "wanted", 0, NULL, NULL, 0,
						  &name);
	if (fd >= 0) {
		path = xasprintf("/proc/self/fd/%d", fd);
		file = try_path(wanted, path);
		free(path);
		close(fd);
	}
	elf_end(elf);
	free(name);
	dwfl_end(dwfl);
	return file;
}

struct elf_file *elf_file_find(struct input *in, const struct module *module, enum elf_need need)
{
	static const u8 none[PTLOG_BUILD_ID_SIZE];
	struct wanted wanted = { in, module ? module->build_id : in->kernel.build_id, need };
	struct input_store *store = in->store;
	const char *servers = getenv("DEBUGINFOD_URLS");
	struct elf_file *file = NULL;

	if (!memcmp(wanted.build_id, none, sizeof(none)))
		return NULL;
	for (size_t i = 0; i < store->nr_files; i++) {
		if (serves(&wanted, store->files[i]))
			return store->files[i];
	}
	for (size_t i = 0; i < store->folders.nr && !file; i++)
		file = try_folder(&wanted, module, store->folders.items[i]);
	file = file ?: try_installed(&wanted, module) ?: try_build_id(&wanted);
	/* Even with no server, elfutils would load its client, with curl and all that it needs. */
	return file || !servers || !*servers ? file : try_debuginfod(&wanted);
}
