# SPDX-License-Identifier: GPL-2.0
"""Builds Linux, QEMU and perf with the project's series, and runs guests on them."""
