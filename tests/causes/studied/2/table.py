# SPDX-License-Identifier: GPL-2.0
"""More bugs to develop the analysis with. They are model-labelled, from the source."""

from harness.bugs import SOFT_LOCKUPS, Bug, commands, fault


def lidsw() -> dict[str, Bug]:
    edge, resume, mask = commands(3)
    wakeup, tablet, keymap, report = commands(4)
    start = (f"open=/dev/padmux {edge}0 {resume} {mask}1 {edge}1 {mask}1 open=/dev/lidsw "
             f"{keymap}0x00420 {report}")
    return {
        # The module leaves the handler of a pin that it claimed on request.
        "lidsw_1": Bug("unloaded_code", "lidsw_enable_wakeup|lidsw_exit", "padmux lidsw",
                       f"{start} {wakeup} close use=1 {edge}2 damage unload=lidsw +12M {edge}0 "
                       f"{resume} {edge}2", fault("padmux_raise"), "proc pipes"),
        # The controller is given a table on the stack of a task, which then ends.
        "lidsw_2": Bug("bad_pointer", "lidsw_enable_tablet", "padmux lidsw",
                       f"{start} elsewhere damage {tablet}0 {report} use=1 {edge}3 +6M {edge}0 "
                       f"repeat=2000 {resume}", fault("padmux_resume"), "calls forks"),
        # The start and the count of a range are each checked, but not their sum.
        "lidsw_3": Bug("overrun", "lidsw_map", "padmux lidsw",
                       f"{start} damage {keymap}0x30440 +800k {keymap}0x00210 use=1 {resume} "
                       f"{edge}1", fault("lidsw_edge"), "tcp calls"),
    }


def tsdemux() -> dict[str, Bug]:
    add, begin, stop, packet, buffer, section = commands(6)
    indexes = range(8)
    start = (f"open=/dev/tsdemux {' '.join(f'{add}{256 + index}' for index in indexes)} {begin}0 "
             f"{begin}1 {begin}2 {buffer}0x201 write=1program {packet}257 {stop}0 {section}1")
    sections = " ".join(f"failing {section}{index}" for index in indexes)
    return {
        # A feed that is running is added to the list again, which makes a cycle.
        "tsdemux_1": Bug("endless_loop", "tsdemux_start", "tsdemux",
                         f"{start} elsewhere damage {begin}1 +1M {section}1 {packet}258",
                         fault("tsdemux_packet", "soft lockup"), "files calls", SOFT_LOCKUPS),
        # A buffer is replaced without the mutex, while the other CPU is about to fill it.
        "tsdemux_2": Bug("race", "tsdemux_set_buffer", "tsdemux",
                         f"{start} meanwhile {section}1 +1M damage {buffer}0x801",
                         fault("tsdemux_section"), "calls tcp"),
        # A count of words is checked against a size in bytes, so the next object is overwritten.
        "tsdemux_3": Bug("overrun", "tsdemux_write", "tsdemux",
                         f"{start} elsewhere damage write=4{'pattern_' * 6} +2M write=2news "
                         f"{packet}258 {sections}", fault("tsdemux_section"), "calls pipes"),
    }


DRIVERS = (lidsw, tsdemux)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
