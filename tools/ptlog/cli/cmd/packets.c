// SPDX-License-Identifier: GPL-2.0
/* ptlog packets */
#include "cli/cmd/command.h"
#include "cli/listing/lister.h"
#include "lib/source/scan.h"
#include "lib/source/zeros.h"

#define NAME_WIDTH	10

static struct lister_options listing;

static const struct command_option options[] = {
	{ 0, "last", OPTION_COUNT, &listing.last, "N", "only each CPU's last N packets" },
	{ 0, "reverse", OPTION_FLAG, &listing.reverse, NULL, "the newest first" },
	{ }
};

/* A field is "key=value" in text, and a member in JSON. */
static void put_word(struct lister *lister, const char *key, const char *word)
{
	if (lister->options.json) {
		json_string(&lister->json, key, word);
		return;
	}
	out_char(lister->out, ' ');
	out_str(lister->out, key);
	out_char(lister->out, '=');
	out_str(lister->out, word);
}

static void put_number(struct lister *lister, const char *key, u64 value)
{
	if (lister->options.json) {
		json_uint(&lister->json, key, value);
		return;
	}
	put_word(lister, key, "");
	out_dec(lister->out, value, 0);
}

static void put_bits(struct lister *lister, const char *key, u64 value)
{
	if (lister->options.json) {
		json_hex(&lister->json, key, value);
		return;
	}
	put_word(lister, key, "0x");
	out_hex(lister->out, value, 0);
}

static void put_results(struct lister *lister, u64 payload)
{
	char text[64], *end = text;

	for (int bit = 63 - __builtin_clzll(payload); bit--;)
		*end++ = payload >> bit & 1 ? 'T' : 'N';
	*end = '\0';
	put_word(lister, "branches", text);
}

static void put_fields(struct lister *lister, const struct packet *packet)
{
	u64 payload = packet->payload;

	switch (packet->type) {
	case PACKET_TNT8:
	case PACKET_TNT64:
		return put_results(lister, payload);
	case PACKET_TIP ... PACKET_FUP:
		if (packet->has_ip)
			put_bits(lister, "ip", payload);
		return put_number(lister, "ip_bytes", packet->subtype);
	case PACKET_MODE_EXEC:
		put_number(lister, "bits", mode_bits(payload));
		return put_number(lister, "if", !!(payload & MODE_IF));
	case PACKET_MODE_TSX:
		put_number(lister, "in_tx", !!(payload & MODE_IN_TX));
		return put_number(lister, "abort", !!(payload & MODE_TX_ABORT));
	case PACKET_PIP:
		put_bits(lister, "cr3", PIP_CR3(payload));
		return put_number(lister, "non_root", payload & PIP_NON_ROOT);
	case PACKET_VMCS:
		return put_bits(lister, "vmcs", payload << 12);
	case PACKET_TMA:
		if (!TMA_IS_SOUND(payload))
			put_number(lister, "invalid", 1);
		put_number(lister, "ctc", TMA_CTC(payload));
		return put_number(lister, "fast_counter", TMA_FAST(payload));
	case PACKET_MTC:
		return put_number(lister, "ctc", payload);
	case PACKET_CYC:
		return put_number(lister, "cycles", payload);
	case PACKET_CBR:
		return put_number(lister, "ratio", payload);
	case PACKET_PWRE:
		put_number(lister, "c_state", PWRE_STATE(payload));
		return put_bits(lister, "payload", payload);
	case PACKET_CFE:
		put_number(lister, "cfe", packet->subtype);
		return put_number(lister, "vector", payload);
	case PACKET_EVD:
	case PACKET_BBP:
	case PACKET_BIP:
		put_number(lister, "id", packet->subtype);
		return put_bits(lister, "payload", payload);
	case PACKET_TSC:
	case PACKET_MNT:
	case PACKET_PTW:
	case PACKET_MWAIT:
	case PACKET_PWRX:
	case PACKET_TRIG:
		return put_bits(lister, "payload", payload);
	}
}

static bool has_fields(const struct packet *packet)
{
	return packet->type != PACKET_PAD &&
	       (packet->type < PACKET_PSB || packet->type > PACKET_STOP) &&
	       (packet->has_ip || (packet->type != PACKET_EXSTOP && packet->type != PACKET_BEP));
}

static void begin_line(struct lister *lister, const char *name, const struct scan_item *item)
{
	struct json *json = lister_begin_line(lister, name, item->tsc);

	if (json) {
		json_uint(json, "offset", item->offset);
		json_uint(json, "bytes", item->size);
		return;
	}
	out_hex(lister->out, item->offset, 8);
	out_spaces(lister->out, 2);
	out_str(lister->out, name);
	if (item->cause || has_fields(&item->packet))
		out_spaces(lister->out, NAME_WIDTH - strlen(name));
}

static void put_item(struct lister *lister, const struct scan_item *item)
{
	const struct packet *packet = &item->packet;

	begin_line(lister, item->cause ? "gap" : packet_name(packet->type), item);
	if (!item->cause) {
		put_fields(lister, packet);
		if (packet->has_ip && !packet_carries_ip(packet))
			put_number(lister, "fup", 1);
	} else if (lister->options.json) {
		put_word(lister, "cause", gap_cause_name(item->cause));
	} else {
		out_printf(lister->out, " %s: %" PRIu64 " bytes skipped",
			   gap_cause_text(item->cause), item->size);
	}
	lister_end_line(lister);
}

static void put_record(struct lister *lister, u64 offset)
{
	const u8 *record = lister->stream->pt.data + offset;

	if (!(load_le(record, 8) | load_le(record + 8, 8)) || lister_skips(lister, 1))
		return;
	begin_line(lister, "bts", &(struct scan_item){ .offset = offset, .size = BTS_RECORD_SIZE });
	put_bits(lister, "from", load_le(record, 8));
	put_bits(lister, "to", load_le(record + 8, 8));
	put_bits(lister, "flags", load_le(record + 16, 8));
	lister_end_line(lister);
}

static void list_records(struct lister *lister, u64 begin, u64 end)
{
	while (end - begin >= BTS_RECORD_SIZE) {
		struct scan_item gap = { .offset = begin, .cause = GAP_ZEROS };
		struct bts_zeros zeros;

		while (begin < end && (zeros = zeros_in_bts(&lister->stream->pt, begin)).lost)
			begin = min(zeros.end, end);
		gap.size = begin - gap.offset;
		if (!gap.size) {
			put_record(lister, begin);
			begin += BTS_RECORD_SIZE;
		} else if (!lister_skips(lister, 0)) {
			put_item(lister, &gap);
		}
	}
}

static void list(struct lister *lister, u64 begin, u64 end, bool resume)
{
	struct scan_item item;
	struct scan scan;

	if (lister->stream->pt.format == STREAM_BTS) {
		list_records(lister, begin, end);
		return;
	}
	scan_init(&scan, &lister->stream->pt, begin, end);
	while (scan_next(&scan, &item))
		if (!lister_skips(lister, !item.cause))
			put_item(lister, &item);
}

static int run(struct input *in, const struct args *args)
{
	static const struct lister_type type = { "packets", "offset    packet", list };

	listing.json = args->json;
	lister_run(in, &type, &listing, NULL, args->out);
	return 0;
}

const struct command cmd_packets = {
	.name = "packets",
	.summary = "list the packets of each CPU's trace",
	.description = "It needs no code. IPs are shown whole, however they were compressed.",
	.example = "ptlog packets --pt ptout.0 --last 100",
	.flags = CMD_INPUT | CMD_JSON | CMD_PAGER,
	.options = options,
	.run = run,
};
