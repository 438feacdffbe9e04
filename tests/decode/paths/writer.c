// SPDX-License-Identifier: GPL-2.0
#include <assert.h>

#include "writer.h"

static const u8 our_types[] = {
	[ppt_pad] = PACKET_PAD, [ppt_psb] = PACKET_PSB, [ppt_psbend] = PACKET_PSBEND,
	[ppt_fup] = PACKET_FUP, [ppt_tip] = PACKET_TIP, [ppt_tip_pge] = PACKET_TIP_PGE,
	[ppt_tip_pgd] = PACKET_TIP_PGD, [ppt_tnt_8] = PACKET_TNT8, [ppt_tnt_64] = PACKET_TNT64,
	[ppt_mode] = PACKET_MODE_EXEC, [ppt_pip] = PACKET_PIP, [ppt_vmcs] = PACKET_VMCS,
	[ppt_cbr] = PACKET_CBR, [ppt_tsc] = PACKET_TSC, [ppt_tma] = PACKET_TMA,
	[ppt_mtc] = PACKET_MTC, [ppt_cyc] = PACKET_CYC, [ppt_stop] = PACKET_STOP,
	[ppt_ovf] = PACKET_OVF, [ppt_mnt] = PACKET_MNT, [ppt_exstop] = PACKET_EXSTOP,
	[ppt_mwait] = PACKET_MWAIT, [ppt_pwre] = PACKET_PWRE, [ppt_pwrx] = PACKET_PWRX,
	[ppt_ptw] = PACKET_PTW, [ppt_cfe] = PACKET_CFE, [ppt_evd] = PACKET_EVD,
};

static void encode(struct writer *w, const struct pt_packet *packet)
{
	bool tsx = packet->type == ppt_mode && packet->payload.mode.leaf == pt_mol_tsx;
	int size = pt_enc_next(w->encoder, packet);

	assert(size > 0);
	w->trace->stream.size += size;
	w->trace->packets[tsx ? PACKET_MODE_TSX : our_types[packet->type]]++;
}

static void encode_noise(struct writer *w)
{
	while (w->trace->stream.size && one_in(w->noise)) {
		if (one_in(2))
			encode(w, PACKET(pad));
		else if (one_in(8))
			encode(w, PACKET(mnt, .mnt = { 0x8202820282028202 }));
		else
			encode(w, PACKET(cyc, .cyc = { below(1ULL << below(30)) }));
	}
}

static void encode_ip(struct writer *w, enum pt_packet_type type, u64 ip)
{
	enum pt_ip_compression forms[5] = { pt_ipc_full };
	struct pt_packet packet = { .type = type, .payload.ip.ip = ip };
	unsigned int nr = 1;

	if ((s64)(ip << 16) >> 16 == (s64)ip)
		forms[nr++] = pt_ipc_sext_48;
	if (ip >> 48 == w->last_ip >> 48)
		forms[nr++] = pt_ipc_update_48;
	if (ip >> 32 == w->last_ip >> 32)
		forms[nr++] = pt_ipc_update_32;
	if (ip >> 16 == w->last_ip >> 16)
		forms[nr++] = pt_ipc_update_16;
	packet.payload.ip.ipc = ip ? forms[one_in(3) ? below(nr) : nr - 1] : pt_ipc_suppressed;
	w->last_ip = ip ?: w->last_ip;
	encode_noise(w);
	encode(w, &packet);
}

void flush(struct writer *w)
{
	struct pt_packet tnt = { .payload.tnt = { w->nr_results, w->results } };

	if (!w->nr_results)
		return;
	tnt.type = w->nr_results > 6 || one_in(50) ? ppt_tnt_64 : ppt_tnt_8;
	encode_noise(w);
	encode(w, &tnt);
	for (unsigned int i = 0; i < w->nr_deferred; i++)
		encode_ip(w, ppt_tip, w->deferred[i]);
	w->results = 0;
	w->nr_results = 0;
	w->nr_deferred = 0;
	w->proven_steps = w->pending_steps;
}

void put(struct writer *w, const struct pt_packet *packet)
{
	flush(w);
	encode_noise(w);
	encode(w, packet);
}

void put_ip(struct writer *w, enum pt_packet_type type, u64 ip)
{
	flush(w);
	encode_ip(w, type, ip);
	w->proven_steps = w->trace->nr_steps;
}

void put_mode(struct writer *w, unsigned int bits)
{
	put(w, PACKET(mode, .mode = { pt_mol_exec, .bits.exec = { bits == 64, bits == 32 } }));
}

void put_time(struct writer *w)
{
	put(w, PACKET(tsc, .tsc = { w->tsc & ((1ULL << 56) - 1) }));
	encode(w, PACKET(tma, .tma = { w->tsc / CTC_TICKS, w->tsc % CTC_TICKS }));
	put(w, PACKET(cbr, .cbr = { 20 + below(2) }));
	w->mtc = w->tsc / CTC_TICKS >> MTC_FREQ;
}

/* libipt does not know PEBS blocks. Their items begin with bytes that are TNTs elsewhere. */
void put_pebs(struct writer *w)
{
	struct pt_stream *stream = &w->trace->stream;
	unsigned int item_size = one_in(2) ? 4 : 8, nr = below(4);
	u8 *pos;

	flush(w);
	pos = mempcpy((u8 *)stream->data + stream->size, "\x02\x63", 2);
	*pos++ = (item_size == 4) << 7 | 1;
	for (unsigned int i = 0; i < nr; i++) {
		*pos++ = below(32) << 3 | 4;
		pos = mempcpy(pos, "\x2d\x06\x02\xf3\x0d\x99\x19\xff", item_size);
	}
	pos = mempcpy(pos, "\x02\xb3", 2);
	stream->size = pos - stream->data;
	pt_enc_sync_set(w->encoder, stream->size);
	w->trace->packets[PACKET_BBP]++;
	w->trace->packets[PACKET_BIP] += nr;
	w->trace->packets[PACKET_BEP]++;
}

void put_result(struct writer *w, bool taken)
{
	w->results = w->results << 1 | taken;
	w->pending_steps = w->trace->nr_steps;
	if (++w->nr_results == w->max_results || one_in(20))
		flush(w);
}

void defer_tip(struct writer *w, u64 ip)
{
	if (!w->nr_results || w->nr_deferred == ARRAY_SIZE(w->deferred)) {
		put_ip(w, ppt_tip, ip);
		return;
	}
	w->deferred[w->nr_deferred++] = ip;
	w->pending_steps = w->trace->nr_steps;
}

void tick(struct writer *w, u64 ticks)
{
	w->tsc += ticks;
	if (w->tsc / CTC_TICKS >> MTC_FREQ == w->mtc)
		return;
	w->mtc = w->tsc / CTC_TICKS >> MTC_FREQ;
	put(w, PACKET(mtc, .mtc = { w->mtc }));
}
