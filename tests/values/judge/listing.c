// SPDX-License-Identifier: GPL-2.0
/* Reads ptlog's JSON Lines. A general parser would take many times as long as ptlog does. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include "judge.h"

/* A JSON value as it stands in the line; a string is without its quotes. */
struct token {
	const char *text;
	size_t length;
};

static const char *at;

static inline bool is(struct token token, const char *word)
{
	return token.length == strlen(word) && !memcmp(token.text, word, strlen(word));
}

static void expect(char character)
{
	if (*at++ != character)
		errx(1, "the listing lacks a '%c' before: %.60s", character, at - 1);
}

static struct token string(void)
{
	const char *start;

	expect('"');
	for (start = at; *at && *at != '"'; at++)
		at += *at == '\\';
	expect('"');
	return (struct token){ start, at - 1 - start };
}

static uint64_t hex(struct token token)
{
	uint64_t value = 0;

	if (token.length < 3 || token.length > 18 || token.text[1] != 'x')
		errx(1, "the listing has '%.*s' for a number", (int)token.length, token.text);
	for (size_t i = 2; i < token.length; i++)
		value = value << 4 | ((token.text[i] & 0xf) + (token.text[i] > '9' ? 9 : 0));
	return value;
}

/* Steps into an object or an array, or to its next element. Returns false at its end. */
static bool more(void)
{
	if (*at == '{' || *at == '[')
		at++;
	else if (*at != '}' && *at != ']')
		expect(',');
	if (*at != '}' && *at != ']')
		return true;
	at++;
	return false;
}

static bool next_key(struct token *key)
{
	if (!more())
		return false;
	*key = string();
	expect(':');
	return true;
}

static struct token value(void)
{
	const char *start = at;
	struct token key;

	if (*at == '"')
		return string();
	if (*at == '{') {
		while (next_key(&key))
			value();
	} else if (*at == '[') {
		while (more())
			value();
	} else {
		while (*at && *at != ',' && *at != '}' && *at != ']')
			at++;
	}
	return (struct token){ start, at - start };
}

static void read_claim(struct listing *listing, struct claim claim)
{
	struct token key;

	while (next_key(&key)) {
		struct token found = value();

		if (is(key, "value"))
			claim.value = hex(found);
		else if (is(key, "certainty"))
			claim.proven = !is(found, "assumed");
		else if (is(key, "size"))
			claim.size = atoi(found.text);
		else if (is(key, "address"))
			claim.address = hex(found);
		else if (is(key, "access"))
			claim.is_store = is(found, "write");
	}
	listing->claims = grow(listing->claims, listing->claim_count, sizeof(claim));
	listing->claims[listing->claim_count++] = claim;
}

static void read_values(struct listing *listing, bool written)
{
	struct token key;

	while (next_key(&key)) {
		struct claim claim = { .is_store = written };

		if (key.text[0] == '0') {
			claim.kind = MEMORY_VALUE;
			claim.address = hex(key);
		} else {
			claim.kind = written ? REGISTER_WRITE : REGISTER_READ;
			claim.part = part_named(key.text, key.length);
			if (claim.part.number == NO_REGISTER)
				errx(1, "'%.*s' is no register", (int)key.length, key.text);
		}
		read_claim(listing, claim);
	}
}

static void read_place(struct listed *insn)
{
	struct token key, function = { "", 0 }, offset = { "", 0 };

	while (next_key(&key)) {
		struct token found = value();

		if (is(key, "address"))
			insn->address = hex(found);
		else if (is(key, "function"))
			function = found;
		else if (is(key, "offset"))
			offset = found;
	}
	insn->site = site_at(insn->address);
	if (!insn->site->function) {
		insn->site->function = strndup(function.text, function.length);
		insn->site->offset = strndup(offset.text, offset.length);
	}
}

static void read_insn(struct listing *listing)
{
	struct listed insn = { .first_claim = listing->claim_count };
	struct token key;

	while (next_key(&key)) {
		if (is(key, "at")) {
			read_place(&insn);
		} else if (is(key, "reads") || is(key, "writes")) {
			read_values(listing, is(key, "writes"));
		} else if (is(key, "accesses")) {
			while (more())
				read_claim(listing, (struct claim){ .kind = ADDRESS });
		} else {
			value();
		}
	}
	insn.claims = listing->claim_count - insn.first_claim;
	listing->insns = grow(listing->insns, listing->count, sizeof(insn));
	listing->insns[listing->count++] = insn;
}

struct listing listing_read(FILE *file)
{
	static const char start[] = "{\"type\":\"insn\"";
	struct listing listing = {};
	char *line = NULL;
	size_t room = 0;

	setvbuf(file, NULL, _IOFBF, 1 << 16);
	while (getline(&line, &room, file) > 0) {
		at = line;
		if (!strncmp(line, start, sizeof(start) - 1))
			read_insn(&listing);
	}
	free(line);
	return listing;
}
