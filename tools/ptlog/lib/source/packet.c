// SPDX-License-Identifier: GPL-2.0
/* The encodings of packets: Intel SDM vol. 3, "Trace Packets and Data Types". */
#include "lib/base/base.h"
#include "lib/source/errata.h"
#include "lib/source/packet.h"

#define CYC_MAX		9	/* bytes; they hold 61 bits */
#define MNT_LEAF	0x88
#define PSB_WORD	0x8202820282028202ULL

#define SHAPE(type, size)	{ PACKET_##type, size }
#define BAD			SHAPE(BAD, 0)
#define TNT8			SHAPE(TNT8, 1)
#define CYC			SHAPE(CYC, 1)
#define CYC_LONG		SHAPE(CYC, 0)

/*
 * By the first byte. A packet with an IP has its type in the low 5 bits, and IPBytes
 * above them. PACKET_ESCAPE counts as BAD here, since the next table is for it.
 */
const struct packet_shape packet_shapes[256] = {
	[0x00] = SHAPE(PAD, 1), SHAPE(TIP_PGD, 1), BAD, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0x08] = TNT8, BAD, TNT8, CYC, TNT8, SHAPE(TIP, 1), TNT8, CYC_LONG,
	[0x10] = TNT8, SHAPE(TIP_PGE, 1), TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0x18] = TNT8, SHAPE(TSC, 8), TNT8, CYC, TNT8, SHAPE(FUP, 1), TNT8, CYC_LONG,
	[0x20] = TNT8, SHAPE(TIP_PGD, 3), TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0x28] = TNT8, BAD, TNT8, CYC, TNT8, SHAPE(TIP, 3), TNT8, CYC_LONG,
	[0x30] = TNT8, SHAPE(TIP_PGE, 3), TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0x38] = TNT8, BAD, TNT8, CYC, TNT8, SHAPE(FUP, 3), TNT8, CYC_LONG,
	[0x40] = TNT8, SHAPE(TIP_PGD, 5), TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0x48] = TNT8, BAD, TNT8, CYC, TNT8, SHAPE(TIP, 5), TNT8, CYC_LONG,
	[0x50] = TNT8, SHAPE(TIP_PGE, 5), TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0x58] = TNT8, SHAPE(MTC, 2), TNT8, CYC, TNT8, SHAPE(FUP, 5), TNT8, CYC_LONG,
	[0x60] = TNT8, SHAPE(TIP_PGD, 7), TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0x68] = TNT8, BAD, TNT8, CYC, TNT8, SHAPE(TIP, 7), TNT8, CYC_LONG,
	[0x70] = TNT8, SHAPE(TIP_PGE, 7), TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0x78] = TNT8, BAD, TNT8, CYC, TNT8, SHAPE(FUP, 7), TNT8, CYC_LONG,
	[0x80] = TNT8, SHAPE(TIP_PGD, 7), TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0x88] = TNT8, BAD, TNT8, CYC, TNT8, SHAPE(TIP, 7), TNT8, CYC_LONG,
	[0x90] = TNT8, SHAPE(TIP_PGE, 7), TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0x98] = TNT8, SHAPE(MODE_EXEC, 0), TNT8, CYC, TNT8, SHAPE(FUP, 7), TNT8, CYC_LONG,
	[0xa0] = TNT8, BAD, TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0xa8] = TNT8, BAD, TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0xb0] = TNT8, BAD, TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0xb8] = TNT8, BAD, TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0xc0] = TNT8, SHAPE(TIP_PGD, 9), TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0xc8] = TNT8, BAD, TNT8, CYC, TNT8, SHAPE(TIP, 9), TNT8, CYC_LONG,
	[0xd0] = TNT8, SHAPE(TIP_PGE, 9), TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0xd8] = TNT8, SHAPE(TRIG, 0), TNT8, CYC, TNT8, SHAPE(FUP, 9), TNT8, CYC_LONG,
	[0xe0] = TNT8, BAD, TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0xe8] = TNT8, BAD, TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0xf0] = TNT8, BAD, TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
	[0xf8] = TNT8, BAD, TNT8, CYC, TNT8, BAD, TNT8, CYC_LONG,
};

/* The packets that start with PACKET_ESCAPE, by their second byte. */
static const struct packet_shape escaped_shapes[256] = {
	[0x03] = { PACKET_CBR, 4 },
	[0x12] = { PACKET_PTW, 6 },
	[0x13] = { PACKET_CFE, 4 },
	[0x22] = { PACKET_PWRE, 4 },
	[0x23] = { PACKET_PSBEND, 2 },
	[0x32] = { PACKET_PTW, 10 },
	[0x33] = { PACKET_BEP, 2 },
	[0x43] = { PACKET_PIP, 8 },
	[0x53] = { PACKET_EVD, 11 },
	[0x62] = { PACKET_EXSTOP, 2 },
	[0x63] = { PACKET_BBP, 3 },
	[0x73] = { PACKET_TMA, 7 },
	[0x82] = { PACKET_PSB, PSB_SIZE },
	[0x83] = { PACKET_STOP, 2 },
	[0x92] = { PACKET_PTW, 6 },
	[0xa2] = { PACKET_PWRX, 7 },
	[0xa3] = { PACKET_TNT64, 8 },
	[0xb2] = { PACKET_PTW, 10 },
	[0xb3] = { PACKET_BEP, 2 },
	[0xc2] = { PACKET_MWAIT, 10 },
	[0xc3] = { PACKET_MNT, 11 },
	[0xc8] = { PACKET_VMCS, 7 },
	[0xe2] = { PACKET_EXSTOP, 2 },
	[PACKET_OVF_BYTE] = { PACKET_OVF, 2 },
};

static const char *const names[NR_PACKET_TYPES] = {
	[PACKET_BAD] = "bad",		[PACKET_CUT] = "cut",
	[PACKET_PAD] = "pad",		[PACKET_TNT8] = "tnt8",
	[PACKET_TNT64] = "tnt64",	[PACKET_TIP] = "tip",
	[PACKET_TIP_PGE] = "tip_pge",	[PACKET_TIP_PGD] = "tip_pgd",
	[PACKET_FUP] = "fup",		[PACKET_MODE_EXEC] = "mode_exec",
	[PACKET_MODE_TSX] = "mode_tsx",	[PACKET_PIP] = "pip",
	[PACKET_VMCS] = "vmcs",		[PACKET_PSB] = "psb",
	[PACKET_PSBEND] = "psbend",	[PACKET_OVF] = "ovf",
	[PACKET_STOP] = "stop",		[PACKET_TSC] = "tsc",
	[PACKET_TMA] = "tma",		[PACKET_MTC] = "mtc",
	[PACKET_CYC] = "cyc",		[PACKET_CBR] = "cbr",
	[PACKET_MNT] = "mnt",		[PACKET_PTW] = "ptw",
	[PACKET_EXSTOP] = "exstop",	[PACKET_MWAIT] = "mwait",
	[PACKET_PWRE] = "pwre",		[PACKET_PWRX] = "pwrx",
	[PACKET_CFE] = "cfe",		[PACKET_EVD] = "evd",
	[PACKET_BBP] = "bbp",		[PACKET_BIP] = "bip",
	[PACKET_BEP] = "bep",		[PACKET_TRIG] = "trig",
};

const char *packet_name(enum packet_type type)
{
	return names[type];
}

/*
 * The parsers below may look at PACKET_MAX bytes. Each sets the size and
 * returns the type; whether the stream has that many bytes is checked once.
 */
static enum packet_type parse_cyc(const u8 *bytes, unsigned int errata, struct packet *packet)
{
	unsigned int size = 1, shift = 5;
	bool more = bytes[0] & 4;

	packet->payload = bytes[0] >> 3;
	for (; more; shift += 7) {
		if (size == CYC_MAX)
			return PACKET_BAD;
		if ((errata & ERRATUM_SKD007) && bytes[size] == PACKET_ESCAPE &&
		    bytes[size + 1] == PACKET_OVF_BYTE) {
			/* What is left of the CYC has no count, and becomes a part of the OVF. */
			*packet = (struct packet){ .size = size + 2 };
			return PACKET_OVF;
		}
		packet->payload |= (u64)(bytes[size] >> 1) << shift;
		more = bytes[size++] & 1;
	}
	packet->size = size;
	return PACKET_CYC;
}

static enum packet_type parse_mode(const u8 *bytes, struct packet *packet)
{
	packet->size = 2;
	packet->payload = bytes[1] & 0x1f;
	if ((bytes[1] & 3) == 3 || bytes[1] >> 5 > 1)
		return PACKET_BAD;
	return bytes[1] >> 5 ? PACKET_MODE_TSX : PACKET_MODE_EXEC;
}

/*
 * With erratum SKZ84, a TMA can be corrupt and have a stray byte after it. Either its
 * reserved bits are set, or a byte that is no padding or timing comes before the CBR.
 * The stray byte is added to the payload, where it marks the packet as corrupt.
 */
static void absorb_stray_byte(const u8 *bytes, struct packet *packet)
{
	const u8 *after = bytes + packet->size;
	bool filler = packet_is_filler(&(struct packet){ .type = packet_shapes[*after].type });

	if (TMA_IS_SOUND(packet->payload) &&
	    (filler || after[1] != PACKET_ESCAPE || escaped_shapes[after[2]].type != PACKET_CBR))
		return;
	packet->payload |= (u64)*after << 8 * (packet->size - 2);
	packet->size++;
}

static enum packet_type parse_escaped(const u8 *bytes, unsigned int errata, struct packet *packet)
{
	struct packet_shape shape = escaped_shapes[bytes[1]];

	packet->size = shape.size ?: 2;
	if (packet->size <= 10)
		packet->payload = load_le(bytes + 2, packet->size - 2);

	switch (shape.type) {
	case PACKET_PSB:
		if (load_le(bytes, 8) != PSB_WORD || load_le(bytes + 8, 8) != PSB_WORD)
			return PACKET_BAD;
		break;
	case PACKET_TNT64:
		return packet->payload ? PACKET_TNT64 : PACKET_BAD;
	case PACKET_TMA:
		if (errata & ERRATUM_SKZ84)
			absorb_stray_byte(bytes, packet);
		else if (!TMA_IS_SOUND(packet->payload))
			return PACKET_BAD;
		break;
	case PACKET_CBR:
		packet->payload = bytes[2];
		break;
	case PACKET_PTW:
	case PACKET_EXSTOP:
	case PACKET_BEP:
		packet->has_ip = bytes[1] & 0x80;
		break;
	case PACKET_CFE:
		packet->has_ip = bytes[2] & 0x80;
		packet->subtype = bytes[2] & 0x1f;
		packet->payload = bytes[3];
		break;
	case PACKET_EVD:
		packet->subtype = bytes[2] & 0x3f;
		packet->payload = load_le(bytes + 3, 8);
		break;
	case PACKET_BBP:
		packet->subtype = bytes[2] & 0x1f;
		break;
	case PACKET_MNT:
		packet->payload = load_le(bytes + 3, 8);
		return bytes[2] == MNT_LEAF ? PACKET_MNT : PACKET_BAD;
	}
	return shape.type;
}

static enum packet_type parse(const struct packet_reader *reader, const u8 *bytes,
			      struct packet *packet)
{
	struct packet_shape shape = packet_shapes[bytes[0]];

	*packet = (struct packet){ .size = shape.size ?: 1 };
	if (bytes[0] == PACKET_ESCAPE)
		return parse_escaped(bytes, reader->errata, packet);
	if (reader->item_size && (bytes[0] & 7) == 4) {
		packet->size = 1 + reader->item_size;
		packet->subtype = bytes[0] >> 3;
		packet->payload = load_le(bytes + 1, reader->item_size);
		return PACKET_BIP;
	}

	switch (shape.type) {
	case PACKET_TNT8:
		packet->payload = bytes[0] >> 1;
		break;
	case PACKET_TIP ... PACKET_FUP:
		packet->subtype = bytes[0] >> 5;
		packet->has_ip = packet->subtype;
		if (packet->has_ip)
			packet->payload = ip_expand(reader->last_ip, packet->subtype,
						    load_le(bytes + 1, 8));
		break;
	case PACKET_MTC:
		packet->payload = bytes[1];
		break;
	case PACKET_TSC:
		packet->payload = load_le(bytes + 1, 7);
		break;
	case PACKET_CYC:
		return parse_cyc(bytes, reader->errata, packet);
	case PACKET_MODE_EXEC:
		return parse_mode(bytes, packet);
	case PACKET_TRIG:
		packet->size = bytes[1] & 0x40 ? 5 : 3;
		packet->has_ip = bytes[1] & 0x80;
		packet->payload = load_le(bytes + 1, packet->size - 1);
		break;
	}
	return shape.type;
}

bool packet_peek(const struct packet_reader *reader, struct packet *packet)
{
	size_t left = reader->end - reader->pos;

	if (likely(left >= PACKET_MAX)) {
		packet->type = parse(reader, reader->pos, packet);
	} else {
		u8 padded[PACKET_MAX] = {};

		memcpy(padded, reader->pos, left);
		packet->type = parse(reader, padded, packet);
		if (packet->size > left)
			packet->type = PACKET_CUT;
	}
	return packet->type > PACKET_CUT;
}

static bool may_come_among_items(const struct packet *packet)
{
	return packet_is_filler(packet) || packet->type == PACKET_BIP ||
	       packet->type == PACKET_FUP || packet->type == PACKET_EVD ||
	       (packet->type >= PACKET_EXSTOP && packet->type <= PACKET_PWRX);
}

void packet_skip(struct packet_reader *reader, const struct packet *packet)
{
	reader->pos += packet->size;
	if (packet_carries_ip(packet) && packet->has_ip)
		reader->last_ip = packet->payload;
	else if (packet->type == PACKET_PSB)
		reader->last_ip = 0;

	if (packet->type == PACKET_BBP)
		reader->item_size = packet->payload & 0x80 ? 4 : 8;
	else if (reader->item_size && !may_come_among_items(packet))
		reader->item_size = 0;
}
