// SPDX-License-Identifier: GPL-2.0
/* The files of /sys/bus/event_source/devices/intel_pt, from which perf learns the ABI. */

#include <linux/device.h>
#include <linux/sysfs.h>

#include "config.h"
#include "pmu.h"

/**
 * struct row_attribute - a file that shows one row of a table
 * @attr: the file
 * @row: an &enum pt_capabilities, or an index into pt_terms
 */
struct row_attribute {
	struct device_attribute attr;
	unsigned int row;
};

static unsigned int row_of(struct device_attribute *attr)
{
	return container_of(attr, struct row_attribute, attr)->row;
}

static ssize_t cap_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%x\n", pt_cap(&pt_common_caps, row_of(attr)));
}

static ssize_t format_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	u64 mask = pt_terms[row_of(attr)].mask;
	unsigned int low = __ffs64(mask), high = fls64(mask) - 1;

	if (low == high)
		return sysfs_emit(buf, "config:%u\n", low);
	return sysfs_emit(buf, "config:%u-%u\n", low, high);
}

static struct pt_clock pt_clock __ro_after_init;

static ssize_t max_nonturbo_ratio_show(struct device *dev, struct device_attribute *attr,
				       char *buf)
{
	return sysfs_emit(buf, "%u\n", pt_clock.max_nonturbo_ratio);
}
static DEVICE_ATTR_RO(max_nonturbo_ratio);

static ssize_t tsc_art_ratio_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u:%u\n", pt_clock.tsc_art_numerator,
			  pt_clock.tsc_art_denominator);
}
static DEVICE_ATTR_RO(tsc_art_ratio);

static struct attribute *clock_attrs[] = {
	&dev_attr_max_nonturbo_ratio.attr,
	&dev_attr_tsc_art_ratio.attr,
	NULL
};

static struct row_attribute cap_files[PT_NR_CAPS], format_files[PT_NR_TERMS];
static struct attribute *cap_attrs[PT_NR_CAPS + 1], *format_attrs[PT_NR_TERMS + 1];

static const struct attribute_group clock_group = { .attrs = clock_attrs };
static const struct attribute_group cap_group = { .name = "caps", .attrs = cap_attrs };
static const struct attribute_group format_group = { .name = "format", .attrs = format_attrs };

static const struct attribute_group *pt_groups[] = {
	&clock_group, &cap_group, &format_group, NULL
};

static struct attribute *__init row_file(struct row_attribute *file, unsigned int row,
					 const char *name, typeof(cap_show) *show)
{
	sysfs_attr_init(&file->attr.attr);
	file->attr.attr.name = name;
	file->attr.attr.mode = 0444;
	file->attr.show = show;
	file->row = row;
	return &file->attr.attr;
}

const struct attribute_group **__init pt_sysfs_groups(void)
{
	unsigned int i;

	pt_clock_probe(&pt_clock);
	for (i = 0; i < PT_NR_CAPS; i++)
		cap_attrs[i] = row_file(&cap_files[i], i, pt_cap_name(i), cap_show);
	for (i = 0; i < PT_NR_TERMS; i++)
		format_attrs[i] = row_file(&format_files[i], i, pt_terms[i].name, format_show);
	return pt_groups;
}
