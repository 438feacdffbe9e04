# SPDX-License-Identifier: GPL-2.0
"""More bugs to develop the analysis with. They are model-labelled, from the source."""

from harness.bugs import Bug, commands, fault


def fxiio() -> dict[str, Bug]:
    modules = "fxiio fxadc"
    mask, enable, disable, trigger, gain, average = commands(6)
    scan = f"{trigger}200 sleep=1"
    start = f"open=/dev/fxadc {mask}3 {enable}0 {scan} {gain}1 read {mask}15 {scan} read +1M"
    return {
        # With five channels, the core puts the timestamp behind the client's scan, in a timer.
        "fxiio_1": Bug("overrun", "fxiio_push_with_timestamp", modules,
                       f"{start} {gain}2 {mask}31 elsewhere damage {trigger}500 sleep=2 damaged "
                       f"+2M {mask}7 {scan} {disable}0 read",
                       fault("fxadc_read"), "memory pipes"),
        # The core adds a buffer that is on the list already, so that its removal leaves it there.
        "fxiio_2": Bug("broken_list", "fxiio_enable_buffer", modules,
                       f"{start} {enable}2 {scan} {disable}2 {enable}1 {scan} damage {enable}1 "
                       f"+500k {enable}2 read elsewhere {disable}1 +1M {gain}0 {scan}",
                       fault("fxiio_push_with_timestamp"), "proc files"),
        # The client turns its filter off without the lock, while the other CPU is in a read.
        "fxiio_3": Bug("race", "fxadc_ioctl", modules,
                       f"{start} {average}4 read {average}0 read {average}16 elsewhere read "
                       f"meanwhile read sleep=3 damage {average}1 {scan}",
                       fault("fxadc_read"), "files tcp"),
    }


DRIVERS = (fxiio,)
BUGS = {name: bug for driver in DRIVERS for name, bug in driver().items()}
