// SPDX-License-Identifier: GPL-2.0
/*
 * The file of a kernel, a module or a program. Names only say where to look: a
 * file is taken only if its build id is the recorded one.
 *
 * elfutils' own search by name is for the running kernel, takes the first file
 * of any build, and in Debian 12 passes over modules that end in .zst.
 */
#include <fts.h>
#include <glob.h>
#include <sys/stat.h>

#include "lib/program/elf_file.h"

struct folder_entry {
	struct folder_entry *next;
	char path[];
};

static const u8 *build_id_of(const struct program *prog, const struct module *module)
{
	return module ? module->build_id : prog->kernel->build_id;
}

bool elf_file_is_of(const struct program *prog, const struct elf_file *file,
		    const struct module *module)
{
	return file == (module ? module->file : prog->vmlinux) ||
	       same_build(file->build_id, build_id_of(prog, module));
}

/* The file of module "a_b" may be called "a-b.ko", with any further suffixes. */
bool is_named_for(const char *path, const struct module *module)
{
	const char *file = basename(path), *name;

	if (!module)
		return !strncmp(file, "vmlinu", strlen("vmlinu")) || !strcmp(file, "bzImage");
	for (name = module->name; *name; name++, file++) {
		if (*name != *file && !(*name == '_' && *file == '-'))
			return false;
	}
	return !*file || *file == '.';
}

static struct elf_folder *folder_at(struct program *prog, const char *path)
{
	struct elf_folder **link = &prog->folders;
	char *real = realpath(path, NULL);

	if (!real)
		return NULL;
	while (*link && strcmp((*link)->real_path, real))
		link = &(*link)->next;
	if (!*link) {
		*link = arena_alloc(&prog->arena, sizeof(**link));
		(*link)->path = arena_strdup(&prog->arena, path);
		(*link)->real_path = arena_strdup(&prog->arena, real);
	}
	free(real);
	return *link;
}

void elf_search_add_folder(struct program *prog, const char *path)
{
	struct elf_folder *folder = folder_at(prog, path);

	if (!folder)
		return;
	folder->given = true;
	elf_debug_add_folder(prog, folder->real_path);
}

/* Files come first: a build tree has its vmlinux at the top, and packed copies further down. */
static int by_name(const FTSENT **a, const FTSENT **b)
{
	return ((*a)->fts_info == FTS_D) - ((*b)->fts_info == FTS_D) ?:
	       strcmp((*a)->fts_name, (*b)->fts_name);
}

static void list_folder(struct program *prog, struct elf_folder *folder)
{
	char * const roots[] = { (char *)folder->path, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT,
			     by_name);
	struct folder_entry **link = &folder->files;
	FTSENT *entry;

	folder->listed = true;
	while (walk && (entry = fts_read(walk))) {
		if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP)
			continue;
		*link = arena_alloc(&prog->arena, sizeof(**link) + strlen(entry->fts_path) + 1);
		strcpy((*link)->path, entry->fts_path);
		link = &(*link)->next;
	}
	if (walk)
		fts_close(walk);
}

/**
 * struct search - one search for a file
 * @prog: whose it is to be
 * @module: whose file it is; NULL for vmlinux
 * @need: what is wanted of it
 * @any: a file of the right build will do, whatever it holds
 * @other: the first file of another build in a given folder
 */
struct search {
	struct program *prog;
	const struct module *module;
	enum elf_need need;
	bool any;
	struct unused_file other;
};

/* Whether @file has what is needed, or libdwfl finds that from it. */
static bool leads_on(const struct search *search, struct elf_file *file)
{
	Dwarf_Addr bias;

	if (search->need == NEED_CODE)
		return elf_file_holds(file, NEED_CODE);
	if (search->need == NEED_SYMBOLS)
		return dwfl_module_getsymtab(elf_file_module(search->prog, file)) > 0;
	return dwfl_module_getdwarf(elf_file_module(search->prog, file), &bias);
}

static bool serves(const struct search *search, struct elf_file *file)
{
	return search->any || (elf_file_holds(file, search->need) && leads_on(search, file));
}

static struct elf_file *try_open_files(const struct search *search,
				       bool (*good)(const struct search *, struct elf_file *))
{
	for (size_t i = 0; i < search->prog->nr_files; i++) {
		struct elf_file *file = search->prog->files[i];

		if (elf_file_is_of(search->prog, file, search->module) && good(search, file))
			return file;
	}
	return NULL;
}

/* A file of the right build stays open even if it does not serve: it may lead to one that does. */
static struct elf_file *try_path(struct search *search, const char *path, bool given)
{
	struct program *prog = search->prog;
	struct elf_file *file = NULL;

	for (size_t i = 0; i < prog->nr_files && !file; i++) {
		if (!strcmp(prog->files[i]->path, path))
			file = prog->files[i];
	}
	if (file && elf_file_is_of(prog, file, search->module) && serves(search, file))
		return file;
	if (file)
		return NULL;
	file = elf_file_open(prog, path, NULL);
	if (!file)
		return NULL;
	if (elf_file_is_of(prog, file, search->module)) {
		file->given = given;
		return serves(search, file) ? file : NULL;
	}
	if (given && !search->other.name && has_build_id(file->build_id))
		search->other = (struct unused_file){
			file->name, other_build_text(prog, file, search->module) };
	prog->nr_files--;
	elf_file_close(file);
	return NULL;
}

static struct elf_file *try_folder(struct search *search, struct elf_folder *folder)
{
	struct elf_file *file = NULL;

	if (!folder->listed)
		list_folder(search->prog, folder);
	for (struct folder_entry *entry = folder->files; entry && !file; entry = entry->next) {
		if (is_named_for(entry->path, search->module))
			file = try_path(search, entry->path, folder->given);
	}
	return file;
}

static struct elf_file *try_given_folders(struct search *search)
{
	struct elf_folder *folder = search->prog->folders;
	struct elf_file *file = NULL;

	for (; folder && !file; folder = folder->next)
		file = folder->given ? try_folder(search, folder) : NULL;
	return file;
}

static struct elf_file *try_installed_kernel(struct search *search, const char *release)
{
	/* A vmlinuz has nothing but code, and is slow to unpack. */
	const char *name = search->need == NEED_CODE ? "vmlinu[xz]" : "vmlinux";
	struct elf_file *file = NULL;
	glob_t found = { };
	char *pattern;

	pattern = xasprintf("{/usr/lib/debug,}/{boot/%s-%s,lib/modules/%s/{,build/}%s}%s", name,
			    release, release, name, "{,.debug,.gz,.bz2,.xz,.zst}");
	glob(pattern, GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && !file; i++)
		file = try_path(search, found.gl_pathv[i], false);
	globfree(&found);
	free(pattern);
	return file;
}

static struct elf_file *try_installed(struct search *search)
{
	static const char * const roots[] = { "/usr/lib/debug/lib/modules", "/lib/modules" };
	const char *release = search->prog->kernel->release;
	struct elf_file *file = NULL;

	/* It comes from the dump. */
	if (!*release || *release == '.' || strpbrk(release, "/\\*?[{,}"))
		return NULL;
	if (!search->module)
		return try_installed_kernel(search, release);
	for (size_t i = 0; i < ARRAY_SIZE(roots) && !file && !search->module->file; i++) {
		char *path = xasprintf("%s/%s", roots[i], release);
		struct elf_folder *folder = folder_at(search->prog, path);

		file = folder ? try_folder(search, folder) : NULL;
		free(path);
	}
	return file;
}

/* A saved trace of a program says where its files were. */
static struct elf_file *try_mapped(struct search *search)
{
	const struct process *process = search->prog->process;
	struct elf_file *file = NULL;

	for (size_t i = 0; i < process->nr_mappings && search->module && !file; i++) {
		const char *path = process->mappings[i].path;
		struct stat st;

		if (!strcmp(basename(path), search->module->name) && !stat(path, &st) &&
		    S_ISREG(st.st_mode))
			file = try_path(search, path, false);
	}
	return file;
}

static bool is_any(const struct search *search, struct elf_file *file)
{
	return true;
}

/* elfutils goes on from a file of the right build, if there is one, or else from the build id. */
static struct elf_file *try_elfutils(const struct search *search)
{
	const u8 *build_id = build_id_of(search->prog, search->module);
	struct elf_file *file;

	if (search->need != NEED_CODE && try_open_files(search, is_any))
		return try_open_files(search, leads_on);
	if (!has_build_id(build_id))
		return NULL;
	file = elf_file_by_build_id(search->prog, build_id, search->need, NULL);
	return file && leads_on(search, file) ? file : NULL;
}

static void explain_failure(const struct search *search)
{
	struct program *prog = search->prog;

	if (search->other.name && !try_open_files(search, is_any))
		note_unused(prog, search->other.name, search->other.why);
	for (size_t i = 0; i < prog->nr_files && search->need == NEED_DWARF; i++) {
		const struct elf_file *file = prog->files[i];

		if (!file->given || !elf_file_is_of(prog, file, search->module))
			continue;
		if (elf_file_holds(file, NEED_DWARF))
			note_add(prog->notes, "unused_file",
				 "%s gives no source lines: elfutils %s cannot read its debug information",
				 file->name, dwfl_version(NULL));
		else if (!file->used)
			note_unused(prog, file->name, "it has no debug information");
	}
}

struct elf_file *elf_file_find(struct program *prog, const struct module *module,
			       enum elf_need need)
{
	struct search search = { .prog = prog, .module = module, .need = need };
	struct elf_file *file = try_open_files(&search, serves);

	if (!file && has_build_id(build_id_of(prog, module)))
		file = try_given_folders(&search) ?: try_installed(&search) ?: try_mapped(&search);
	file = file ?: try_elfutils(&search);
	if (!file)
		explain_failure(&search);
	return file;
}

bool elf_folder_has(struct program *prog, struct elf_folder *folder, const struct module *module,
		    struct unused_file *other)
{
	struct search search = { .prog = prog, .module = module, .any = true, .other = *other };
	const u8 *build_id = build_id_of(prog, module);
	bool found = has_build_id(build_id) &&
		     (try_folder(&search, folder) ||
		      elf_file_by_build_id(prog, build_id, NEED_DWARF, folder->real_path));

	*other = search.other;
	return found;
}
