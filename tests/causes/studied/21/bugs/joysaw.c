// SPDX-License-Identifier: GPL-2.0
/* A sawtooth waveform for force feedback. */
#include "joyff.h"

static int joysaw_level(unsigned int phase, int magnitude)
{
	return magnitude * ((int)(phase % 16) - 8) / 8;
}

static const struct joyff_wave joysaw_wave = {
	.owner = THIS_MODULE,
	.id = 1,
	.level = joysaw_level,
};

static int __init joysaw_init(void)
{
	return joyff_register_wave(&joysaw_wave);
}
module_init(joysaw_init);

static void __exit joysaw_exit(void)
{
	joyff_unregister_wave(&joysaw_wave);
}
module_exit(joysaw_exit);

MODULE_DESCRIPTION("Sawtooth force feedback");
MODULE_LICENSE("GPL");
