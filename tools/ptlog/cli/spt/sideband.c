// SPDX-License-Identifier: GPL-2.0
/*
 * A sideband file of simple-pt has lines of two kinds:
 *
 *	meta NAME VALUE...
 *	SECONDS PID CR3 ADDRESS OFFSET [LENGTH] FILE
 *
 * The values of the first, the time and the pid are decimal; the rest is hexadecimal,
 * but for the exception that next_pages() describes.
 */
#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/output/message.h"
#include "cli/spt/spt.h"
#include "lib/base/file.h"
#include "lib/base/parse.h"

#define MAX_SIDEBAND	(256 << 20)
#define BLANKS		" \t"
#define BUS_KHZ		100000
#define CR3_PCID_MASK	0xfffULL
#define MAPPING_UNIT	4096
#define MAX_MTC_FREQ	16
/* The tracer does not say which privilege levels it recorded. */
#define CTL_OS_AND_USER	0xc

struct elf_spec *spt_add_elf(struct input_spec *spec, const char *word, struct arena *arena)
{
	struct elf_spec *elf = array_add(spec->elves, spec->nr_elves);
	char *path = arena_strdup(arena, word), *colon = strrchr(path, ':');

	elf->path = path;
	if (!colon || !access(path, F_OK))
		return elf;
	*colon++ = '\0';
	if (!access(colon, F_OK) || !parse_number(colon, 16, &elf->bias))
		elf->code_path = colon;
	return elf;
}

static char *next_word(char **line)
{
	char *word = *line + strspn(*line, BLANKS);

	*line = word + strcspn(word, BLANKS);
	if (**line)
		*(*line)++ = '\0';
	*line += strspn(*line, BLANKS);
	return word;
}

static bool next_number(char **line, int base, u64 *value)
{
	return parse_number(next_word(line), base, value);
}

/*
 * simple-pt's script writes the offset of a new mapping, and the length of an
 * old one, in decimal. Both are whole pages, which tells the bases apart.
 */
static bool next_pages(char **line, u64 *value)
{
	const char *word = next_word(line);

	if (*word != '0' && parse_number(word, 10, value) && *value % MAPPING_UNIT == 0)
		return true;
	return parse_number(word, 16, value);
}

/* These two return what the line lacks, or NULL if it is good. */
static const char *read_meta(char *line, struct input_spec *spec)
{
	struct pt_config *config = &spec->config;
	const char *name = next_word(&line);
	u64 value, second;

	if (!next_number(&line, 10, &value) || value > UINT32_MAX)
		return "a name and a decimal number after 'meta'";
	if (!strcmp(name, "family")) {
		config->family = value;
	} else if (!strcmp(name, "model")) {
		config->model = value;
	} else if (!strcmp(name, "nom_freq")) {
		if (value > UINT8_MAX)
			return "a ratio below 256";
		config->nonturbo_ratio = value;
		spec->tsc_khz = value * BUS_KHZ;
	} else if (!strcmp(name, "mtc_freq")) {
		if (value > MAX_MTC_FREQ)
			return "an MTC frequency from 0 to 16";
		/* One more than the field of the control register, so that 0 can mean off. */
		if (value)
			config->ctl = PT_CTL_BRANCH | PT_CTL_TSC | PT_CTL_MTC | CTL_OS_AND_USER |
				      (value - 1) << 14;
	} else if (!strcmp(name, "tsc_ratio")) {
		if (!next_number(&line, 10, &second) || second > UINT32_MAX)
			return "two decimal numbers after 'tsc_ratio'";
		config->tsc_ctc_den = value;
		config->tsc_ctc_num = second;
	} else if (strcmp(name, "stepping")) {
		notice("the sideband's 'meta %s' is not known, and is ignored", name);
	}
	return NULL;
}

static bool starts_with_length(const char *rest)
{
	size_t digits = strspn(rest, "0123456789abcdefABCDEFxX");

	return digits && rest[digits] && strchr(BLANKS, rest[digits]);
}

static const char *read_mapping(char *line, struct input_spec *spec, struct arena *arena)
{
	const char *seconds = next_word(&line);
	u64 pid, cr3, addr, offset, length = 0;
	struct elf_spec *elf;
	struct stat st;

	if (seconds[strspn(seconds, "0123456789.")] || !next_number(&line, 10, &pid))
		return "a time and a pid, in decimal";
	if (!next_number(&line, 16, &cr3) || !next_number(&line, 16, &addr) ||
	    !next_pages(&line, &offset) ||
	    (starts_with_length(line) && !next_pages(&line, &length)))
		return "a CR3, an address and a file offset, in hexadecimal";
	if (!*line)
		return "the name of a file";

	elf = spt_add_elf(spec, line, arena);
	elf->cr3 = cr3 & ~CR3_PCID_MASK;
	elf->optional = true;
	/* The line of an exec has no address: the program lies where it was linked. */
	if (!addr)
		return NULL;
	if (!length && !stat(elf->path, &st) && (u64)st.st_size > offset)
		length = st.st_size - offset;
	elf->map_start = addr;
	elf->map_offset = offset;
	elf->map_size = length ?: 1;
	return NULL;
}

static const char *read_line(char *line, struct input_spec *spec, struct arena *arena)
{
	size_t len;

	line += strspn(line, BLANKS);
	for (len = strlen(line); len && strchr(BLANKS, line[len - 1]);)
		line[--len] = '\0';
	if (!*line || *line == '#')
		return NULL;
	if (!strncmp(line, "meta", 4) && isblank((unsigned char)line[4]))
		return read_meta(line + 4, spec);
	return read_mapping(line, spec, arena);
}

/* A line ends in LF, CRLF or CR. */
static char *next_line(char **rest)
{
	char *end = strpbrk(*rest, "\r\n");
	bool pair = end && end[0] == '\r' && end[1] == '\n';
	char *line = strsep(rest, "\r\n");

	if (pair)
		++*rest;
	return line;
}

int sideband_read(const char *path, struct input_spec *spec, struct arena *arena)
{
	size_t size, number = 0;
	char *text = file_slurp_text(path, MAX_SIDEBAND, &size), *rest = text;
	const char *wanted = NULL;

	if (!text)
		return -1;
	if (strlen(text) < size) {
		free(text);
		fail("bad_sideband", "%s is not a sideband file: it is not plain text", path);
		return remedy("unpack it if it is packed, or save it as UTF-8");
	}
	if (!text[strspn(text, BLANKS "\r\n")])
		notice("%s is not used: it is empty", path);
	for (; rest && !wanted; number++)
		wanted = read_line(next_line(&rest), spec, arena);
	free(text);
	return wanted ? fail("bad_sideband", "%s:%zu: expected %s", path, number, wanted) : 0;
}
