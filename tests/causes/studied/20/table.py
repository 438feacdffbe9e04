# SPDX-License-Identifier: GPL-2.0
"""Bugs written apart from the analysis, to judge it. They are model-labelled, from the source."""

from collections.abc import Callable

from harness.bugs import BLOCKED, HUNG_TASKS, Bug, commands, fault, fault_in

ALLOCATOR = r"\w*(kmalloc|slab_alloc|kmem_cache_alloc)\w*"


def ioctls(count: int) -> list[Callable[..., str]]:
    """Each makes a step from an object's id and a value, packed as ctldev.h expects."""
    def ioctl(command: str) -> Callable[..., str]:
        return lambda number=0, value=0: f"{command}{value * 16 + number}"

    return [ioctl(command) for command in commands(count)]


def write(size: int, head: str = "") -> str:
    return f"write={(head + 'slow-water-runs-under-the-mill-' * 30)[:size]}"


def axroute() -> dict[str, Bug]:
    neigh, add, delete, hear, send, down = ioctls(6)
    start = (f"open=/dev/axroute {neigh(1, 0)} {neigh(2, 1)} {neigh(3, 2)} {add(1, 1)} {add(2, 2)} "
             f"{add(3, 1)} {add(4, 3)} {send(1, 300)} {send(2, 40)} {delete(3)} {write(30)} +1M")
    return {
        # A route that changes its neighbour takes no reference to the new one.
        "axroute_1": Bug("broken_refcount", "axroute_add", "axroute",
                         f"{start} {neigh(5, 1)} damage {add(1, 5)} {send(1, 90)} +700k "
                         f"{delete(1)} {add(6, 2)} {send(6, 10)} +7M repeat=200 {write(70)} "
                         f"{add(7, 5)} {send(2, 64)} {send(7, 200)}",
                         fault_in("axroute_send"), "pipes files"),
        # The ageing timer leaves poison in an entry that is expected to be empty.
        "axroute_2": Bug("broken_list", "axroute_age", "axroute",
                         f"{start} {hear(2)} {hear(2)} +3M {hear(1)} {hear(3)} +1.5M damage +1.5M "
                         f"{hear(1)} {send(2, 100)} +1M {hear(3)} elsewhere {hear(2)}",
                         fault_in("axroute_hear"), "calls forks"),
        # A port goes down, and only the first route through each of its neighbours is removed.
        "axroute_3": Bug("bad_pointer", "axroute_port_down", "axroute",
                         f"{start} {add(8, 2)} {down(2)} damage {down(1)} +80M {neigh(6, 1)} "
                         f"{add(2, 6)} {send(2, 500)} {send(1, 20)} {send(8, 256)}",
                         fault_in("axroute_send"), "proc tcp"),
    }


def blkcache() -> dict[str, Bug]:
    resize, load, store, discard, sync = ioctls(5)
    start = (f"open=/dev/blkcache {resize(0, 100)} {load(0, 7)} {store(0, 9)} {resize(0, 2048)} "
             f"{store(0, 1900)} {load(0, 71)} {discard(0, 7)} {sync(0, 500)} +1M")
    return {
        # Longs are compared with bytes, so the bitmap stays small and a bit lands in a bucket.
        "blkcache_1": Bug("overrun", "blkcache_write_block|blkcache_resize", "blkcache",
                          f"{start} {resize(0, 4096)} {store(0, 300)} "
                          f"elsewhere damage {store(0, 2048 + 64 * 5 + 40)} {store(0, 12)} +4M "
                          f"{load(0, 71)} {discard(0, 71)} {load(0, 133)}",
                          fault("blkcache_read_block"), "files memory"),
        # A wait times out, and its barrier on the stack stays on the worker's list.
        "blkcache_2": Bug("broken_list", "blkcache_sync", "blkcache",
                          f"{start} {store(0, 40)} damage failing {sync(0, 4)} {load(0, 40)} "
                          f"{store(0, 41)}",
                          fault("blkcache_writeback"), "files pipes"),
        # Discarding a dirty block returns with the semaphore held for reading.
        "blkcache_3": Bug("lock_held", "blkcache_discard", "blkcache",
                          f"{start} {store(0, 50)} elsewhere damage failing {discard(0, 50)} "
                          f"{load(0, 51)} {discard(0, 51)} {sync(0, 500)} +2M {resize(0, 40000)}",
                          fault("blkcache_resize", BLOCKED), "calls files", HUNG_TASKS),
    }


def capicore() -> dict[str, Bug]:
    answer, reset = ioctls(2)
    modules = "capicore capifax capivoice"
    line, training = write(150, "1L"), f"write=1T{'0' * 148}"
    start = (f"open=/dev/capicore write=2C {training} repeat=3 {line} write=1P {write(80, '2D')} "
             f"sleep=1 {answer()} +1M")
    return {
        # The fax module is unloaded while the controller still owes it a confirmation.
        "capicore_1": Bug("unloaded_code", "capifax_recv|capifax_exit", modules,
                          f"{start} {line} write=2C write=1P sleep=1 damage unload=capifax +5M "
                          f"{write(80, '2D')} {answer()}",
                          fault("capicore_confirm"), "pipes proc"),
        # A bad training frame is freed by the fax module, and by the core for its error.
        "capicore_2": Bug("double_free", "capifax_recv capicore_deliver", modules,
                          f"{start} {line} sleep=1 damage {write(150, '1T000')} sleep=0.2 damaged "
                          f"{write(40, '2D')} +400k repeat=60 {line}",
                          fault_in(ALLOCATOR), "calls tcp"),
        # The voice module registers a profile that is in its init section.
        "capicore_3": Bug("bad_pointer", "capivoice_init", modules,
                          f"{start} unload=capivoice {reset()} "
                          "damage 'sh=insmod /modules/capivoice.ko' write=2C sleep=1 "
                          f"{answer()} {line} +9M {reset()}",
                          fault_in("capicore_reset"), "pipes files"),
    }


def efistore() -> dict[str, Bug]:
    select, delete, replace, strip, commit = ioctls(5)
    start = (f"open=/dev/efistore repeat=6 {write(40, 'Boot/')} {replace(2, 600)} {strip(2, 256)} "
             f"{select(0, 3)} read {delete(0, 5)} {commit()} +1M")
    return {
        # More characters are escaped than were counted, and the name runs into another variable.
        "efistore_1": Bug("overrun", "efistore_write", "efistore",
                          f"{start} repeat=150 {write(40, 'Dump')} {delete(0, 153)} "
                          f"damage write={'7.' * 20} {select(0, 2)} read +2.5M {commit()}",
                          fault_in("efistore_commit"), "calls memory"),
        # The image moves as it grows, and the selected record is left in the old one.
        "efistore_2": Bug("use_after_free", "efistore_append", "efistore",
                          f"{start} elsewhere damage {replace(4, 9000)} {commit()} "
                          f"{write(20, 'Lang')} +800k read",
                          fault_in("efistore_read"), "pipes forks"),
        # A size wraps around, long before a checksum runs off the end of the image.
        "efistore_3": Bug("bad_value", "efistore_strip", "efistore",
                          f"{start} damage {strip(4, 36)} +250M {strip(1, 8)} {select(0, 1)} read "
                          f"{replace(6, 100)} {commit()}",
                          fault("efistore_commit"), "files tcp"),
    }


def ffsep() -> dict[str, Bug]:
    enable, disable, submit, halt, suspend, reset = ioctls(6)
    describe = write(90, "FFS2")
    start = (f"open=/dev/ffsep {describe} {enable(1, 0)} {enable(2, 1)} {submit(1, 1024)} "
             f"{submit(2, 8)} +6M {halt(2, 1)} {halt(2, 0)} {suspend(0, 1)} {suspend(0, 0)} "
             f"{disable(2)} {reset()} +500k")
    return {
        # Refused descriptors are freed again at a reset, when the memory is a queued request.
        "ffsep_1": Bug("double_free", "ffsep_write ffsep_reset", "ffsep",
                       f"{start} failing {write(90, 'FFS1')} repeat=3 {submit(1, 512)} +300k "
                       f"damage {reset()} {describe} {submit(1, 31)}",
                       fault_in("ffsep_giveback"), "pipes memory"),
        # An endpoint is disabled while a task on another CPU waits to halt it.
        "ffsep_2": Bug("race", "ffsep_disable|ffsep_halt", "ffsep",
                       f"{start} {describe} {enable(3, 0)} meanwhile {halt(3, 1)} +1M "
                       f"damage {disable(3)} repeat=50 {submit(1, 4096)}",
                       fault_in("ffsep_halt"), "calls proc"),
        # Suspending waits for the worker, and holds the mutex that the worker needs.
        "ffsep_3": Bug("deadlock", "ffsep_suspend ffsep_giveback", "ffsep",
                       f"{start} {describe} {submit(1, 64)} meanwhile damage {suspend(0, 1)} +1M "
                       f"{enable(4, 2)}",
                       fault("ffsep_suspend|ffsep_giveback|ffsep_enable", BLOCKED), "tcp memory",
                       HUNG_TASKS),
    }


def hidff() -> dict[str, Bug]:
    constant, custom, rumble, envelope, play, gain = ioctls(6)
    start = (f"open=/dev/hidff {write(20, 'XYG')} {gain(0, 40000)} {custom(1, 100)} "
             f"{rumble(2, 0x20004000)} {envelope(2, 0x10000003)} {play(1, 3)} {play(2, 30)} +3M "
             "read")
    return {
        # Magnitudes are stored in a custom effect, over half of its pointer to the samples.
        "hidff_1": Bug("bad_pointer", "hidff_set_rumble", "hidff",
                       f"{start} {rumble(2, 0x10001000)} damage {rumble(1, 0xb0008000)} "
                       f"{rumble(3, 0x800)} {play(3, 5)} +5M {envelope(1, 0x20000002)} "
                       f"{play(1, 20)}",
                       fault("hidff_tick"), "tcp calls files"),
        # A constant effect's envelope is not initialised, and has bytes of an old descriptor.
        "hidff_2": Bug("bad_pointer", "hidff_new_constant", "hidff",
                       f"{start} {write(60, 'XG')} damage {constant(4, 9000)} {custom(5, 16)} "
                       f"{play(5, 4)} {gain(0, 30000)} +1.5M {play(4, 10)}",
                       fault("hidff_tick"), "memory proc"),
        # The gain is set on a device that has no field for it.
        "hidff_3": Bug("bad_pointer", "hidff_set_gain", "hidff",
                       f"{start} {write(250, 'XY')} {play(1, 8)} +1M read damage {gain(0, 65535)}",
                       fault_in("hidff_set_gain"), "forks files"),
    }


def busfreq() -> dict[str, Bug]:
    level, govern, suspend, vote = ioctls(4)
    start = (f"open=/dev/busfreq {level(1, 200000)} {level(1, 400000)} {level(2, 100000)} "
             f"{govern(1, 1)} {govern(2, 1)} {vote(0, 300000)} +2M")
    return {
        # A governor is unloaded, and a suspended bus keeps it until long afterwards.
        "busfreq_1": Bug("unloaded_code", "busfreq_set_governor|busfreq_del_governor",
                         "busfreq bwgov",
                         f"{start} {suspend(2, 1)} damage unload=bwgov {vote(0, 100000)} +60M "
                         f"{level(1, 800000)} {suspend(2, 0)} {vote(0, 500000)}",
                         fault_in("busfreq_monitor"), "pipes tcp"),
        # Two CPUs add a level at the same index, and both count it.
        "busfreq_2": Bug("race", "busfreq_add_level", "busfreq bwgov",
                         f"{start} meanwhile {level(2, 533000)} +400k damage {level(2, 666000)} "
                         f"+3M {level(1, 933000)} {vote(0, 600000)}",
                         fault_in("bwgov_target"), "files calls"),
    }


DRIVERS = (axroute, blkcache, capicore, efistore, ffsep, hidff, busfreq)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
