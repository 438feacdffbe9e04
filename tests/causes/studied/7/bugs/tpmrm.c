// SPDX-License-Identifier: GPL-2.0
/* A resource manager for a TPM. */
#include "front.h"

#define NR_SLOTS	8
#define CONTEXT_SIZE	1400
#define HEADER_SIZE	10

struct tpm_bank {
	unsigned int digest_size;
	u8 pcr[8][32];
};

struct tpmrm {
	struct mutex lock;	/* for the chip and all below */
	struct work_struct async_work;
	unsigned int wanted, locality, response_len;
	u8 response[128];
	struct tpm_bank *bank;
	void *contexts[NR_SLOTS];
	unsigned int saved_in[NR_SLOTS], epoch;
	u8 fifo[512];
	struct backlog log;
};

static void tpm_async_work(struct work_struct *work)
{
	struct tpmrm *chip = container_of(work, struct tpmrm, async_work);

	guard(mutex)(&chip->lock);
	chip->response_len = HEADER_SIZE + chip->wanted;
	memcpy(chip->response, chip->fifo, chip->response_len);
}

static long tpm_get_random(struct tpmrm *chip, unsigned long bytes)
{
	if (bytes > sizeof(chip->response))
		return -E2BIG;
	guard(mutex)(&chip->lock);
	chip->wanted = bytes;
	schedule_work(&chip->async_work);
	return 0;
}

static long tpm_extend(struct tpmrm *chip, unsigned long index)
{
	guard(mutex)(&chip->lock);
	for (int i = 0; i < chip->bank->digest_size; i++)
		chip->bank->pcr[index % 8][i] ^= chip->response[i];
	return 0;
}

static long tpm_save_context(struct tpmrm *chip, unsigned long slot)
{
	guard(mutex)(&chip->lock);
	if (slot >= NR_SLOTS || chip->contexts[slot])
		return -EINVAL;
	chip->contexts[slot] = kmalloc(CONTEXT_SIZE, GFP_KERNEL);
	if (!chip->contexts[slot])
		return -ENOMEM;
	memcpy_and_pad(chip->contexts[slot], CONTEXT_SIZE, chip->fifo, sizeof(chip->fifo), 0);
	chip->saved_in[slot] = chip->epoch;
	return 0;
}

static long tpm_load_context(struct tpmrm *chip, unsigned long slot)
{
	guard(mutex)(&chip->lock);
	if (slot >= NR_SLOTS || !chip->contexts[slot])
		return -ENOENT;
	if (chip->saved_in[slot] != chip->epoch) {
		kfree(chip->contexts[slot]);
		return -ESTALE;
	}
	memcpy(chip->fifo, chip->contexts[slot], sizeof(chip->fifo));
	return 0;
}

static long tpm_flush_space(struct tpmrm *chip, unsigned long unused)
{
	guard(mutex)(&chip->lock);
	for (int i = 0; i < NR_SLOTS; i++) {
		kfree(chip->contexts[i]);
		chip->contexts[i] = NULL;
	}
	return 0;
}

static long tpm_startup(struct tpmrm *chip, unsigned long unused)
{
	guard(mutex)(&chip->lock);
	chip->epoch++;
	backlog_drop(&chip->log);
	return 0;
}

static long tpm_request_locality(struct tpmrm *chip, unsigned long locality)
{
	if (locality > 4)
		return -EINVAL;
	mutex_lock(&chip->lock);
	if (locality != chip->locality) {
		usleep_range(100, 200);
		if (locality == 4)
			return -EACCES;
		chip->locality = locality;
	}
	mutex_unlock(&chip->lock);
	return 0;
}

static ssize_t tpm_log_event(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct tpmrm *chip = file->private_data;

	guard(mutex)(&chip->lock);
	return backlog_add(&chip->log, buf, len);
}

static int tpmrm_probe(struct tpmrm *chip)
{
	mutex_init(&chip->lock);
	INIT_WORK(&chip->async_work, tpm_async_work);
	for (int i = 0; i < sizeof(chip->fifo); i++)
		chip->fifo[i] = i * 167 + 13;
	chip->bank = kzalloc(sizeof(*chip->bank), GFP_KERNEL);
	if (!chip->bank)
		return -ENOMEM;
	chip->bank->digest_size = 32;
	return 0;
}

module_front(tpmrm, tpm_log_event, tpm_get_random, tpm_extend, tpm_save_context, tpm_load_context,
	     tpm_flush_space, tpm_startup, tpm_request_locality);

MODULE_DESCRIPTION("A resource manager for a TPM");
MODULE_LICENSE("GPL");
