// SPDX-License-Identifier: GPL-2.0
/* Why a file or a folder that the user gave is of no use. */
#include "lib/program/elf_file.h"

/* "-e *.ko" must not crowd out the notes on damage, nor those on the few files that matter. */
#define MAX_UNUSED_NOTES	(MAX_NOTES / 2)
#define MAX_NOT_LOADED		4

void note_unused(struct input *in, const char *name, const char *why)
{
	size_t nr = 0;

	for (size_t i = 0; i < in->nr_notes; i++)
		nr += !strcmp(in->notes[i].code, "unused_file");
	if (nr < MAX_UNUSED_NOTES)
		input_note(in, "unused_file", "%s is not used: %s", name, why);
	else
		input_note(in, "unused_file", "further files are not used either");
}

const char *other_build_text(struct input *in, const struct elf_file *file,
			     const struct module *module)
{
	char given[BUILD_ID_TEXT], recorded[BUILD_ID_TEXT], *text;
	const char *kept;

	build_id_text(recorded, module ? module->build_id : in->kernel.build_id);
	text = xasprintf("it is of another build, with build id %s; the traced %s has %s",
			 has_build_id(file->build_id) ? build_id_text(given, file->build_id) :
							"none",
			 module ? module->name : "kernel", recorded);
	kept = arena_text(&in->arena, text, strlen(text));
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
static const char *why_no_module(struct input *in, const struct elf_file *file)
{
	const char *name = modinfo_name(file);

	for (size_t i = in->symbols.nr_modules; i--;) {
		const struct module *module = in->symbols.modules[i];

		if (module->file ||
		    (name ? strcmp(name, module->name) : !is_named_for(file->name, module)))
			continue;
		return has_build_id(module->build_id) ? other_build_text(in, file, module) :
		       "the module that was loaded has no build id to compare it with";
	}
	return NULL;
}

/* Returns false for a module that was not loaded, and leaves its note to the caller. */
static bool check_file(struct input *in, const struct elf_file *file)
{
	const struct module *module = NULL;
	bool belongs = elf_file_is_of(in, file, NULL);
	const char *why;

	for (size_t i = 0; i < in->symbols.nr_modules && !belongs; i++) {
		module = in->symbols.modules[i];
		belongs = elf_file_is_of(in, file, module);
	}
	/* A search that fails says what the file lacks. */
	if (belongs && !elf_file_holds(file, NEED_DWARF))
		elf_file_find(in, module, NEED_DWARF);
	if (belongs || file->header.e_type != ET_REL)
		return true;
	why = why_no_module(in, file);
	if (why)
		note_unused(in, file->name, why);
	return why;
}

static void check_files(struct input *in)
{
	size_t not_loaded = 0;

	for (size_t i = 0, nr = in->store->nr_files; i < nr; i++) {
		const struct elf_file *file = in->store->files[i];

		if (file->given && !file->used && !check_file(in, file) &&
		    ++not_loaded <= MAX_NOT_LOADED)
			note_unused(in, file->name, "no such module was loaded");
	}
	if (not_loaded > MAX_NOT_LOADED)
		input_note(in, "unused_file", "%zu more of the given modules were not loaded",
			   not_loaded - MAX_NOT_LOADED);
}

static bool has_any(struct input *in, struct elf_folder *folder, struct unused_file *other)
{
	struct module **modules = in->symbols.modules;

	for (size_t i = 0; i < in->symbols.nr_modules; i++) {
		/* A module's init code has an owner of its own. */
		if (i && same_build(modules[i]->build_id, modules[i - 1]->build_id))
			continue;
		if (elf_folder_has(in, folder, modules[i], other))
			return true;
	}
	return elf_folder_has(in, folder, NULL, other);
}

static void check_folder(struct input *in, struct elf_folder *folder)
{
	struct unused_file other = { };

	if (folder->used || has_any(in, folder, &other))
		return;
	/* A program may ask for a file of any name. */
	for (size_t i = 0; i < in->symbols.nr_modules && !folder->used; i++) {
		if (in->symbols.modules[i]->file)
			elf_file_find(in, in->symbols.modules[i], NEED_DWARF);
	}
	if (folder->used)
		return;
	note_unused(in, folder->path, "no file in it is of a build that was traced");
	if (other.name)
		note_unused(in, other.name, other.why);
}

void note_unused_elves(struct input *in, const struct input_spec *spec)
{
	if (spec->state_only) {
		for (size_t i = 0; i < spec->nr_elves; i++)
			note_unused(in, spec->elves[i].name ?: spec->elves[i].path,
				    "this command reads no code");
		return;
	}
	check_files(in);
	for (struct elf_folder *folder = in->store->elf_folders; folder; folder = folder->next) {
		if (folder->given)
			check_folder(in, folder);
	}
}
