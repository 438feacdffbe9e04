# SPDX-License-Identifier: GPL-2.0
"""What the tests of the control files share. The guest needs record.guest_program()."""

from harness import vm
from harness.record import Record

PRELUDE = """set -e
P=/sys/kernel/ptlog
snap() { /share/snapshot /share/$1.snap > /tmp/ring; read base size head < /tmp/ring; }
arm() { echo arm > $P/state; }
set_option() { echo "$2" > $P/options/$1; }
await() { until [ "$(cat $P/state)" = $1 ]; do sleep 0.1; done; }
# Prints the name of the error that a write meets.
fails() { echo "$1" | LC_ALL=C /usr/bin/tee $2 2>&1 > /dev/null | sed 's/.*: //'; }
work() { taskset -c 0 dd if=/dev/zero of=/dev/null bs=1 count=$1 2> /dev/null; }
[ -d /sys/module/ptlog_crash ] || insmod /opt/kernel/ptlog_crash.ko
"""


def snap(guest: vm.Run, name: str) -> Record:
    return Record.of_snapshot(guest.directory / f"{name}.snap")


def lines(guest: vm.Run, name: str) -> list[str]:
    return guest.output(name).splitlines()
