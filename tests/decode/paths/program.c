// SPDX-License-Identifier: GPL-2.0
#include "paths.h"

u64 random_state;

/* Far enough apart to need each form of IP. */
static const struct {
	u64 addr;
	unsigned int bits;
} places[NR_REGIONS] = {
	{ 0xffffffff8100fc00, 64 }, { 0x7f12fffffc00, 64 }, { 0xff11000000001000, 64 },
	{ 0x8048000, 32 }, { 0x1000, 16 },
};

/* @offset is the size of the displacement at the end; 4 means 2 in 16-bit code. */
static const struct form {
	enum action action;
	unsigned int bits;
	const char *bytes;
	unsigned int size;
	unsigned int offset;
} forms[] = {
	{ DO_PLAIN, 0, "\x90", 1 },
	{ DO_PLAIN, 0, "\xf3\xa4", 2 },
	{ DO_MOV_CR3, 0, "\x0f\x22\xd8", 3 },
	{ DO_PLAIN, 0, "\x0f\x01\xca", 3 },
	{ DO_PLAIN, 64, "\x48\xb8\xc3\xe8\xeb\x74\xcc\xc3\xff\xe0", 10 },
	{ DO_PLAIN, 64, "\xc5\xfd\x74\xc1", 4 },
	{ DO_PLAIN, 32, "\x48", 1 },
	{ DO_PLAIN, 32, "\xb8\xc3\xc3\xc3\xc3", 5 },
	{ DO_PLAIN, 16, "\xb8\xc3\xc3", 3 },
	{ DO_PLAIN, 16, "\x66\xb8\xc3\xc3\xc3\xc3", 6 },
	{ DO_CONDITIONAL, 0, "\x74", 1, 1 },
	{ DO_CONDITIONAL, 0, "\x3e\x7f", 2, 1 },
	{ DO_CONDITIONAL, 0, "\xe2", 1, 1 },
	{ DO_CONDITIONAL, 0, "\x0f\x85", 2, 4 },
	{ DO_JUMP, 0, "\xeb", 1, 1 },
	{ DO_JUMP, 0, "\xe9", 1, 4 },
	{ DO_CALL, 0, "\xe8", 1, 4 },
	{ DO_CALL, 64, "\x2e\xe8", 2, 4 },
	{ DO_INDIRECT_JUMP, 0, "\xff\xe0", 2 },
	{ DO_INDIRECT_CALL, 0, "\xff\xd0", 2 },
	{ DO_RETURN, 0, "\xc3", 1 },
	{ DO_RETURN, 0, "\xf3\xc3", 2 },
	{ DO_RETURN, 0, "\xc2\x08\x00", 3 },
	{ DO_FAR, 0, "\xcf", 1 },
	{ DO_FAR, 64, "\x0f\x05", 2 },
	{ DO_FAR, 64, "\xf3\x0f\x01\xca", 4 },
	{ DO_FAR, 32, "\xea\x00\x00\x00\x00\x10\x00", 7 },
	{ DO_INT3, 64, "\xcc", 1 },
	{ DO_SWITCH, 64, "\x0f\x1f\x44\x00\x00", PATCH_SIZE },
};

static const struct form *draw_form(unsigned int bits, unsigned int left, unsigned int plain)
{
	for (;;) {
		const struct form *form = &forms[below(ARRAY_SIZE(forms))];

		/* Nothing runs off the end of a region. */
		if ((!form->bits || form->bits == bits) && (left || form->action == DO_FAR) &&
		    (form->action == DO_PLAIN || !left || one_in(plain)))
			return form;
	}
}

static void put_offset(u8 *end, unsigned int size, const struct insn *insn, const struct insn *to)
{
	u64 offset = to->addr - insn->addr - insn->size;

	memcpy(end - size, &offset, size);
}

static void draw_region(struct insn *insns, struct region *region, unsigned int index)
{
	unsigned int bits = places[index].bits, first = index * REGION_INSNS;
	unsigned int plain = one_in(4) ? 30 : 1, offsets[REGION_INSNS];

	*region = (struct region){ .addr = places[index].addr };
	for (unsigned int i = 0; i < REGION_INSNS; i++) {
		unsigned int left = REGION_INSNS - 1 - i;
		const struct form *form = first + i == SITE ? forms : draw_form(bits, left, plain);
		struct insn *insn = &insns[first + i];

		offsets[i] = form->offset == 4 && bits == 16 ? 2 : form->offset;
		*insn = (struct insn){ region->addr + region->size, form->size + offsets[i], bits,
				       form->action };
		insn->target = first + i + 1 + below(min(left, 10U) ?: 1);
		if (form->action == DO_CONDITIONAL && one_in(2))
			insn->target = first + i - below(min(i, 10U) + 1);
		/* That is the way to read the IP, and the CPU takes it for no call. */
		if (form->action == DO_CALL && insn->target == first + i + 1)
			insn->action = DO_JUMP;
		memcpy(region->bytes + region->size, form->bytes, form->size);
		region->size += insn->size;
	}
	for (unsigned int i = 0; i < REGION_INSNS - 1; i++) {
		const struct insn *insn = &insns[first + i];

		put_offset(region->bytes + (insn->addr - region->addr) + insn->size, offsets[i],
			   insn, &insns[insn->target]);
	}
}

void program_draw(struct program *program)
{
	for (unsigned int i = 0; i < NR_REGIONS; i++)
		draw_region(program->insns, &program->regions[i], i);
}

size_t program_read(void *ctx, u64 cr3, u64 addr, void *buf, size_t size)
{
	const struct program *program = ctx;

	for (unsigned int i = 0; i < NR_REGIONS; i++) {
		const struct region *region = &program->regions[i];

		if (addr - region->addr < region->size) {
			size = min(size, region->addr + region->size - addr);
			memcpy(buf, region->bytes + (addr - region->addr), size);
			return size;
		}
	}
	return 0;
}

void program_flip(struct program *program, struct insn *insn)
{
	struct region *region = &program->regions[(insn - program->insns) / REGION_INSNS];
	u8 *bytes = region->bytes + (insn->addr - region->addr);

	insn->patched = !insn->patched;
	memcpy(bytes, insn->patched ? "\xe9...." : "\x0f\x1f\x44\x00\x00", PATCH_SIZE);
	if (insn->patched)
		put_offset(bytes + PATCH_SIZE, 4, insn, &program->insns[insn->target]);
}
