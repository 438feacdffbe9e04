# SPDX-License-Identifier: GPL-2.0

obj-y += buffer_test.o config_test.o rig.o unit_test.o
