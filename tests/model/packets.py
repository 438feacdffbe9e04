# SPDX-License-Identifier: GPL-2.0
"""Splits a trace into (name, value) pairs, for tests of the exact order of packets."""

# By their first bytes: the name, and the size of the payload.
FIXED = {"00": ("PAD", 0), "19": ("TSC", 7), "59": ("MTC", 1), "99": ("MODE", 1),
         "0282": ("PSB", 14), "0223": ("PSBEND", 0), "02f3": ("OVF", 0), "0283": ("STOP", 0),
         "0243": ("PIP", 6), "0273": ("TMA", 5), "0203": ("CBR", 2), "02a3": ("TNT64", 6),
         "02c3": ("MNT", 9), "0212": ("PTW", 4), "0232": ("PTW", 8), "0292": ("PTW+", 4),
         "02b2": ("PTW+", 8), "0262": ("EXSTOP", 0), "02e2": ("EXSTOP+", 0), "02c2": ("MWAIT", 8),
         "0222": ("PWRE", 2), "02a2": ("PWRX", 5), "0213": ("CFE", 2), "0253": ("EVD", 9),
         "02c8": ("VMCS", 5)}
WITH_IP = {0x01: "PGD", 0x0d: "TIP", 0x11: "PGE", 0x1d: "FUP"}
IP_SIZES = {0: 0, 1: 2, 2: 4, 3: 6, 4: 6, 6: 8}


def _number(data, at, size):
    return int.from_bytes(data[at:at + size], "little")


def _cyc(data, at):
    value, more, size = data[at] >> 3, data[at] & 4, 1
    while more:
        value |= data[at + size] >> 1 << 7 * size - 2
        more, size = data[at + size] & 1, size + 1
    return value, size


def parse(data):
    """IPs, which are all below 4 GiB here, come whole; a TNT is a string such as "TTN"."""
    packets, at, last_ip = [], 0, 0
    while at < len(data):
        header = data[at:at + (2 if data[at] == 2 else 1)]
        if header.hex() in FIXED:
            name, size = FIXED[header.hex()]
            value, size = _number(data, at + len(header), size), len(header) + size
        elif not data[at] & 1:
            name, value, size = "TNT", bin(data[at])[3:-1].translate({48: "N", 49: "T"}), 1
        elif data[at] & 3 == 3:
            name, (value, size) = "CYC", _cyc(data, at)
        else:
            name, size = WITH_IP[data[at] & 0x1f], IP_SIZES[data[at] >> 5]
            last_ip = last_ip >> 8 * size << 8 * size | _number(data, at + 1, size)
            value, size = last_ip if size else None, size + 1
        packets.append((name, value))
        at += size
    return packets


def names(packets):
    return " ".join(name for name, _ in packets)


def values(packets, wanted):
    return [value for name, value in packets if name == wanted]


def after_psb(result):
    """The packets of a bare run that follow its first PSB+."""
    packets = parse(result.trace)
    return packets[packets.index(("PSBEND", 0)) + 1:]
