# SPDX-License-Identifier: GPL-2.0

obj-y += buffer_test.o config_test.o fixture.o unit_test.o
