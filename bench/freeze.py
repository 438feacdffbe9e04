# SPDX-License-Identifier: GPL-2.0
"""The bytes of trace between each kind of fault and the freeze of its CPU, in QEMU."""

import sys
import tempfile
from pathlib import Path

from harness.failures import FAILURES, crash

LIMIT = 16 * 1024


def main() -> None:
    print(f"{'path':16} {'bytes':>6}  of the limit of {LIMIT}")
    for name in sys.argv[1:] or FAILURES:
        with tempfile.TemporaryDirectory() as directory:
            delay = crash(Path(directory), FAILURES[name], mem=256).delay()
        print(f"{name:16} {delay:6}  {delay / LIMIT:.3f}", flush=True)


if __name__ == "__main__":
    main()
