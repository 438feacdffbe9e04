// SPDX-License-Identifier: GPL-2.0
/* Why a file or a folder that the user gave is of no use. */
#include "lib/program/elf_file.h"

/* "-e *.ko" must not crowd out the notes on damage, nor those on the few files that matter. */
#define MAX_UNUSED_NOTES	(MAX_NOTES / 2)
#define MAX_NOT_LOADED		4

void note_unused(struct program *prog, const char *name, const char *why)
{
	size_t nr = 0;

	for (size_t i = 0; i < notes_count(prog->notes); i++)
		nr += !strcmp(prog->notes->all[i].code, "unused_file");
	if (nr < MAX_UNUSED_NOTES)
		note_add(prog->notes, "unused_file", "%s is not used: %s", name, why);
	else
		note_add(prog->notes, "unused_file", "further files are not used either");
}

const char *other_build_text(struct program *prog, const struct elf_file *file,
			     const struct module *module)
{
	char given[BUILD_ID_TEXT], recorded[BUILD_ID_TEXT], *text;
	const char *kept;

	build_id_text(recorded, module ? module->build_id : prog->kernel->build_id);
	text = xasprintf("it is of another build, with build id %s; the traced %s has %s",
			 has_build_id(file->build_id) ? build_id_text(given, file->build_id) :
							"none",
			 module ? module->name : "kernel", recorded);
	kept = arena_text(&prog->arena, text, strlen(text));
	free(text);
	return kept;
}

/* The name by which the kernel knows the module in @file, or NULL. */
static const char *modinfo_name(const struct elf_file *file)
{
	Elf_Data *info = elf_getdata(elf_file_section(file, SHT_PROGBITS, ".modinfo"), NULL);
	const char *field = info ? info->d_buf : NULL, *end;

	for (; field && (end = memchr(field, '\0', info->d_buf + info->d_size - (void *)field));
	     field = end + 1) {
		if (!strncmp(field, "name=", strlen("name=")))
			return field + strlen("name=");
	}
	return NULL;
}

/* Why @file is not that of the module of its name; NULL if there was none. */
static const char *why_no_module(struct program *prog, const struct elf_file *file)
{
	const char *name = modinfo_name(file);

	for (size_t i = prog->symbols.nr_modules; i--;) {
		const struct module *module = prog->symbols.modules[i];

		if (module->file ||
		    (name ? strcmp(name, module->name) : !is_named_for(file->name, module)))
			continue;
		return has_build_id(module->build_id) ? other_build_text(prog, file, module) :
		       "the module that was loaded has no build id to compare it with";
	}
	return NULL;
}

/* Returns false for a module that was not loaded, and leaves its note to the caller. */
static bool check_file(struct program *prog, const struct elf_file *file)
{
	const struct module *module = NULL;
	bool belongs = elf_file_is_of(prog, file, NULL);
	const char *why;

	for (size_t i = 0; i < prog->symbols.nr_modules && !belongs; i++) {
		module = prog->symbols.modules[i];
		belongs = elf_file_is_of(prog, file, module);
	}
	/* A search that fails says what the file lacks. */
	if (belongs && !elf_file_holds(file, NEED_DWARF))
		elf_file_find(prog, module, NEED_DWARF);
	if (belongs || file->header.e_type != ET_REL)
		return true;
	why = why_no_module(prog, file);
	if (why)
		note_unused(prog, file->name, why);
	return why;
}

static void check_files(struct program *prog)
{
	size_t not_loaded = 0;

	for (size_t i = 0, nr = prog->nr_files; i < nr; i++) {
		const struct elf_file *file = prog->files[i];

		if (file->given && !file->used && !check_file(prog, file) &&
		    ++not_loaded <= MAX_NOT_LOADED)
			note_unused(prog, file->name, "no such module was loaded");
	}
	if (not_loaded > MAX_NOT_LOADED)
		note_add(prog->notes, "unused_file",
			 "%zu more of the given modules were not loaded",
			 not_loaded - MAX_NOT_LOADED);
}

static bool has_any(struct program *prog, struct elf_folder *folder, struct unused_file *other)
{
	struct module **modules = prog->symbols.modules;

	for (size_t i = 0; i < prog->symbols.nr_modules; i++) {
		/* A module's init code has an owner of its own. */
		if (i && same_build(modules[i]->build_id, modules[i - 1]->build_id))
			continue;
		if (elf_folder_has(prog, folder, modules[i], other))
			return true;
	}
	return elf_folder_has(prog, folder, NULL, other);
}

static void check_folder(struct program *prog, struct elf_folder *folder)
{
	struct unused_file other = { };

	if (folder->used || has_any(prog, folder, &other))
		return;
	/* A program may ask for a file of any name. */
	for (size_t i = 0; i < prog->symbols.nr_modules && !folder->used; i++) {
		if (prog->symbols.modules[i]->file)
			elf_file_find(prog, prog->symbols.modules[i], NEED_DWARF);
	}
	if (folder->used)
		return;
	note_unused(prog, folder->path, "no file in it is of a build that was traced");
	if (other.name)
		note_unused(prog, other.name, other.why);
}

void program_note_unused(struct program *prog)
{
	check_files(prog);
	for (struct elf_folder *folder = prog->folders; folder; folder = folder->next) {
		if (folder->given)
			check_folder(prog, folder);
	}
}
