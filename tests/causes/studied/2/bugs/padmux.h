/* SPDX-License-Identifier: GPL-2.0 */
/* What the pin controller offers to its clients. */
void padmux_claim(unsigned int pin, const char *const *names, void (*handler)(unsigned int));
void padmux_unclaim(unsigned int pin);
