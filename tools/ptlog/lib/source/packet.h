/* SPDX-License-Identifier: GPL-2.0 */
/* The packets of Intel PT, one at a time. */
#ifndef PTLOG_SOURCE_PACKET_H
#define PTLOG_SOURCE_PACKET_H

#include <string.h>

#include "lib/source/stream.h"

#define PSB_SIZE	16
#define PACKET_MAX	16
#define PACKET_ESCAPE	0x02	/* the first byte of the packets that have two of header */
#define PACKET_OVF_BYTE	0xf3	/* the second byte of OVF */
#define PACKET_MTC_BYTE	0x59	/* the first byte of MTC */

enum packet_type {
	PACKET_BAD,		/* the bytes are not a legal packet */
	PACKET_CUT,		/* the bytes end inside a packet */
	PACKET_PAD,
	PACKET_TNT8,
	PACKET_TNT64,
	PACKET_TIP,
	PACKET_TIP_PGE,
	PACKET_TIP_PGD,
	PACKET_FUP,
	PACKET_MODE_EXEC,
	PACKET_MODE_TSX,
	PACKET_PIP,
	PACKET_VMCS,
	PACKET_PSB,
	PACKET_PSBEND,
	PACKET_OVF,
	PACKET_STOP,
	PACKET_TSC,
	PACKET_TMA,
	PACKET_MTC,
	PACKET_CYC,
	PACKET_CBR,
	PACKET_MNT,
	PACKET_PTW,
	PACKET_EXSTOP,
	PACKET_MWAIT,
	PACKET_PWRE,
	PACKET_PWRX,
	PACKET_CFE,
	PACKET_EVD,
	PACKET_BBP,
	PACKET_BIP,
	PACKET_BEP,
	PACKET_TRIG,
	NR_PACKET_TYPES
};

/* The payload of MODE.Exec and MODE.TSX. */
#define MODE_CS_L	0x1
#define MODE_CS_D	0x2
#define MODE_IF		0x4
#define MODE_IN_TX	0x1
#define MODE_TX_ABORT	0x2

#define PIP_NON_ROOT	0x1
#define PIP_CR3(payload)	((payload) >> 1 << 5)
#define TMA_CTC(payload)	((payload) & 0xffff)
#define TMA_FAST(payload)	((payload) >> 24 & 0x1ff)
#define TMA_IS_SOUND(payload)	(!((payload) & ~0x1ff00ffffULL))
#define PWRE_STATE(payload)	((((payload) >> 12) + 1) & 0xf)
#define PWRX_REASON(payload)	((payload) >> 8 & 0xf)

enum cfe_type {
	CFE_INTR	= 0x1,
	CFE_IRET	= 0x2,
	CFE_SMI		= 0x3,
	CFE_RSM		= 0x4,
	CFE_SIPI	= 0x5,
	CFE_INIT	= 0x6,
	CFE_VMENTRY	= 0x7,
	CFE_VMEXIT	= 0x8,
	CFE_VMEXIT_INTR	= 0x9,
	CFE_SHUTDOWN	= 0xa,
	CFE_UINTR	= 0xc,
	CFE_UIRET	= 0xd,
	CFE_SWINTR	= 0xe,
	CFE_SYSCALL	= 0xf,
};

enum evd_type {
	EVD_FAULT_ADDRESS,
	EVD_EXIT_QUALIFICATION,
	EVD_EXIT_REASON,
};

/**
 * struct packet - one packet
 * @payload: the bytes after the header. For TNT, it is a stop bit and then the TNT
 *	bits, oldest highest. For CYC it is the count, for TIP and FUP the whole IP,
 *	and for CFE the vector.
 * @type: an &enum packet_type
 * @size: the length of the packet in bytes
 * @subtype: the IPBytes field of a TIP or FUP, the type of a CFE, EVD or BBP, or the
 *	id of a BIP
 * @has_ip: for TIP and FUP, the IP is not suppressed. For other packets, a FUP follows
 *	with the packet's IP.
 */
struct packet {
	u64 payload;
	u8 type;
	u8 size;
	u8 subtype;
	bool has_ip;
};

/**
 * struct packet_reader - a place in a stream, and what earlier packets mean for the next
 * @pos: the next packet
 * @end: the end of the bytes that may be read
 * @last_ip: the latest IP, which supplies the bytes that a compressed IP leaves out
 * @item_size: inside a block of PEBS items, the size of a BIP's payload; otherwise 0
 * @errata: the ERRATUM_* bits of the CPU that wrote the stream
 */
struct packet_reader {
	const u8 *pos;
	const u8 *end;
	u64 last_ip;
	unsigned int item_size;
	unsigned int errata;
};

/* The type and size of a packet, by its first byte. @size is 0 if that depends on later bytes. */
struct packet_shape {
	u8 type;
	u8 size;
};

extern const struct packet_shape packet_shapes[256];

/* Parse the packet at @reader->pos, and stay there. False if it is PACKET_BAD or PACKET_CUT. */
bool packet_peek(const struct packet_reader *reader, struct packet *packet);
/* Step over the packet that packet_peek() gave. */
void packet_skip(struct packet_reader *reader, const struct packet *packet);

static inline bool packet_next(struct packet_reader *reader, struct packet *packet)
{
	if (!packet_peek(reader, packet))
		return false;
	packet_skip(reader, packet);
	return true;
}

/* A word for JSON and listings, such as "tip_pge". */
const char *packet_name(enum packet_type type);

static inline bool packet_carries_ip(const struct packet *packet)
{
	return packet->type >= PACKET_TIP && packet->type <= PACKET_FUP;
}

/* Whether @packet is padding or timing, which may come anywhere and says nothing of the flow. */
static inline bool packet_is_filler(const struct packet *packet)
{
	return packet->type == PACKET_PAD ||
	       (packet->type >= PACKET_TSC && packet->type <= PACKET_MNT);
}

/* Returns 16, 32 or 64, from the payload of MODE.Exec. */
static inline unsigned int mode_bits(u64 payload)
{
	if (payload & MODE_CS_L)
		return 64;
	return payload & MODE_CS_D ? 32 : 16;
}

/* Decompress an IP. @raw is the 8 bytes after the header, and @ip_bytes says how many count. */
static inline u64 ip_expand(u64 last_ip, unsigned int ip_bytes, u64 raw)
{
	static const u64 given[8] = { 0, 0xffff, 0xffffffff, 0, 0xffffffffffff, 0, ~0ULL, 0 };

	if (ip_bytes == 3)
		return (s64)(raw << 16) >> 16;
	return (last_ip & ~given[ip_bytes]) | (raw & given[ip_bytes]);
}

/*
 * If @bytes, of which there are at least three, start a CYC of one or two bytes, store its
 * count in @cycles and return its size. Otherwise return 0, and leave it to packet_peek().
 */
static inline unsigned int packet_short_cyc(const u8 *bytes, unsigned int *cycles)
{
	/* The host cannot predict whether there is a second byte, so this does not branch on it. */
	unsigned int more = bytes[0] >> 2 & 1, second = bytes[1] & -more;

	/* With erratum SKD007, an OVF can begin inside a CYC. */
	if ((bytes[0] & 3) != 3 || (second & 1) || bytes[2] == PACKET_OVF_BYTE)
		return 0;
	*cycles = bytes[0] >> 3 | second >> 1 << 5;
	return 1 + more;
}

/* Load a little-endian number of up to 8 bytes. */
static inline u64 load_le(const u8 *bytes, size_t size)
{
	u64 value = 0;

	memcpy(&value, bytes, size);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
	value = __builtin_bswap64(value);
#endif
	return value;
}

#endif
