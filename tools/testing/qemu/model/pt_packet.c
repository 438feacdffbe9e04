// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns packets into bytes, in their order, and drops them during an overflow. */

#include "qemu/osdep.h"
#include "model.h"

#define SHORT_TNT_BITS		6
#define LONG_TNT_BITS		47
#define LONGEST_OVERFLOW	40

enum ip_form {
	IP_LOW_16 = 1,
	IP_LOW_32 = 2,
	IP_SIGNED_48 = 3,
	IP_LOW_48 = 4,
	IP_ALL = 6,
};

static const uint8_t ip_sizes[] = {
	[IP_LOW_16] = 2, [IP_LOW_32] = 4, [IP_SIGNED_48] = 6, [IP_LOW_48] = 6, [IP_ALL] = 8,
};

static inline void emit(struct pt *pt, const uint8_t *bytes, unsigned int size)
{
	struct pt_encoder *enc = &pt->encoder;

	if (unlikely(enc->until_overflow) && !--enc->until_overflow)
		enc->overflow_left = 1 + trace_random(pt_cpu(pt), LONGEST_OVERFLOW);
	if (unlikely(enc->overflow_left))
		return;

	pt->byte_count += size;
	pt_output(pt, bytes, size);
}

static void begin_tnt(struct pt *pt)
{
	struct x86_trace *t = pt_cpu(pt);
	int bits = SHORT_TNT_BITS;

	if (unlikely(t->options.vary))
		bits = 1 + trace_random(t, trace_random(t, 4) ? SHORT_TNT_BITS : LONG_TNT_BITS);
	pt->encoder.tnt = 1;
	pt->encoder.tnt_full = BIT_ULL(bits);
	pt->encoder.deferred_size = 0;
}

void pt_flush_tnt(struct pt *pt)
{
	struct pt_encoder *enc = &pt->encoder;
	uint8_t bytes[8];

	if (enc->tnt == 1)
		return;

	if (likely(enc->tnt < BIT(SHORT_TNT_BITS + 1))) {
		bytes[0] = enc->tnt << 1;
		emit(pt, bytes, 1);
	} else {
		stq_le_p(bytes, enc->tnt << 16 | 0xa302);
		emit(pt, bytes, 8);
	}
	if (unlikely(enc->deferred_size))
		emit(pt, enc->deferred, enc->deferred_size);
	begin_tnt(pt);
}

/* @header and @payload are little-endian: the packet 02 f3 has the header 0xf302. */
void pt_send(struct pt *pt, uint32_t header, unsigned int header_size, uint64_t payload,
	     unsigned int payload_size)
{
	uint8_t bytes[PT_MAX_PACKET];

	pt_flush_tnt(pt);
	stl_le_p(bytes, header);
	stq_le_p(bytes + header_size, payload);
	emit(pt, bytes, header_size + payload_size);
}

static enum ip_form choose_form(struct pt *pt, uint64_t ip)
{
	uint64_t change = pt->encoder.last_ip_unknown ? UINT64_MAX : ip ^ pt->encoder.last_ip;
	struct x86_trace *t = pt_cpu(pt);
	enum ip_form least = IP_LOW_16;

	if (unlikely(t->options.vary) && !trace_random(t, 4))
		least += trace_random(t, IP_ALL);

	if (least <= IP_LOW_16 && !(change >> 16))
		return IP_LOW_16;
	if (least <= IP_LOW_32 && !(change >> 32))
		return IP_LOW_32;
	if (least <= IP_SIGNED_48 && sextract64(ip, 0, 48) == ip)
		return IP_SIGNED_48;
	if (least <= IP_LOW_48 && !(change >> 48))
		return IP_LOW_48;
	return IP_ALL;
}

/* Returns the packet's size. */
static unsigned int encode_ip(struct pt *pt, uint8_t *bytes, enum pt_ip_packet packet, uint64_t ip)
{
	enum ip_form form = choose_form(pt, ip);

	pt->encoder.last_ip = ip;
	pt->encoder.last_ip_unknown = false;
	bytes[0] = form << 5 | packet;
	stq_le_p(bytes + 1, ip);
	return 1 + ip_sizes[form];
}

void pt_send_ip(struct pt *pt, enum pt_ip_packet packet, uint64_t ip)
{
	uint8_t bytes[PT_MAX_PACKET];

	pt_flush_tnt(pt);
	emit(pt, bytes, encode_ip(pt, bytes, packet, ip));
}

void pt_send_whole_ip(struct pt *pt, enum pt_ip_packet packet, uint64_t ip)
{
	pt->encoder.last_ip_unknown = true;
	pt_send_ip(pt, packet, ip);
}

/* Returns whether the TIP will follow the TNT that is being filled. */
bool pt_defer_tip(struct pt *pt, uint64_t ip)
{
	struct pt_encoder *enc = &pt->encoder;

	if (enc->tnt == 1 || enc->deferred_size + PT_MAX_PACKET > sizeof(enc->deferred) ||
	    !trace_random(pt_cpu(pt), 4))
		return false;

	enc->deferred_size += encode_ip(pt, enc->deferred + enc->deferred_size, PT_TIP, ip);
	return true;
}

void pt_send_psb(struct pt *pt)
{
	uint8_t bytes[16];

	pt_flush_tnt(pt);
	for (size_t i = 0; i < sizeof(bytes); i += 2)
		stw_le_p(bytes + i, 0x8202);
	emit(pt, bytes, sizeof(bytes));

	/* One that was dropped is still due. */
	if (!pt->encoder.overflow_left)
		pt->byte_count = sizeof(bytes);
	pt->encoder.last_ip_unknown = true;
	pt->encoder.return_depth = 0;
}

/* Forgets all that a decoder may not know. */
void pt_encoder_start(struct pt *pt)
{
	struct pt_encoder *enc = &pt->encoder;
	struct x86_trace *t = pt_cpu(pt);

	begin_tnt(pt);
	enc->last_ip_unknown = true;
	enc->return_depth = 0;
	enc->overflow_left = 0;
	/* At least 3, so that OVF and its FUP get through. */
	if (t->options.overflow && !enc->until_overflow)
		enc->until_overflow = 3 + trace_random(t, t->options.overflow) +
				      trace_random(t, t->options.overflow);
}

void pt_send_ovf(struct pt *pt)
{
	pt_encoder_start(pt);
	pt_send(pt, 0xf302, 2, 0, 0);
}

/* Now and then, packets that mean nothing. */
void pt_send_filler(struct pt *pt)
{
	struct x86_trace *t = pt_cpu(pt);
	uint32_t choice = trace_random(t, 1024);

	if (!choice)
		pt_send(pt, 0x88c302, 3, g_rand_int(t->random), 8);
	else if (choice < 16)
		pt_send(pt, 0, 1, 0, choice % 8);
}
