# SPDX-License-Identifier: GPL-2.0
"""What the benchmarks of the tool share."""
