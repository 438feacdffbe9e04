// SPDX-License-Identifier: GPL-2.0
/*
 * /proc/registry keeps named entries, and takes lines of "COMMAND NAME". Its bugs are
 * in the lifetimes of objects, and several strike inside the kernel's own helpers.
 */
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/kref.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/xarray.h>

struct owner {
	char *name;
	atomic_t entries;
};

struct entry {
	struct hlist_node node;
	struct kref users;
	u32 id;
	struct owner *owner;
	char name[24];
	struct rcu_head rcu;
};

static DEFINE_MUTEX(registry_lock);
static DEFINE_HASHTABLE(by_name, 4);
static DEFINE_XARRAY_ALLOC(by_id);
static struct kmem_cache *entries;
static struct entry *selected;
static unsigned int count;

static u32 hash_name(const char *name)
{
	return jhash(name, strlen(name), 0);
}

static struct entry *registry_find(const char *name)
{
	struct entry *entry;

	hash_for_each_possible(by_name, entry, node, hash_name(name)) {
		if (!strcmp(entry->name, name))
			return entry;
	}
	return NULL;
}

static noinline int registry_add(const char *name)
{
	struct entry *entry = kmem_cache_zalloc(entries, GFP_KERNEL | __GFP_NOFAIL);

	entry->owner = kzalloc(sizeof(*entry->owner), GFP_KERNEL | __GFP_NOFAIL);
	entry->owner->name = kasprintf(GFP_KERNEL, "%s/%d", current->comm, current->pid);
	atomic_inc(&entry->owner->entries);
	kref_init(&entry->users);
	strscpy(entry->name, name);
	hash_add(by_name, &entry->node, hash_name(entry->name));
	count++;
	return xa_alloc(&by_id, &entry->id, entry, xa_limit_16b, GFP_KERNEL);
}

static int registry_fill(const char *prefix)
{
	char name[24];
	int err = 0;

	for (int i = 0; i < 150 && !err; i++) {
		snprintf(name, sizeof(name), "%s-%x", prefix, hash_32(i, 16));
		err = registry_add(name);
	}
	return err;
}

static void registry_free(struct kref *users)
{
	struct entry *entry = container_of(users, struct entry, users);

	if (atomic_dec_and_test(&entry->owner->entries)) {
		kfree(entry->owner->name);
		kfree(entry->owner);
	}
	kmem_cache_free(entries, entry);
}

static void registry_unlink(struct entry *entry)
{
	hash_del(&entry->node);
	xa_erase(&by_id, entry->id);
	count--;
}

/* The bug: it may be the selected entry, which holds no reference. */
static noinline void registry_remove(struct entry *entry)
{
	registry_unlink(entry);
	kref_put(&entry->users, registry_free);
}

static void registry_after_readers(struct rcu_head *rcu)
{
	kref_put(&container_of(rcu, struct entry, rcu)->users, registry_free);
}

static void registry_retire(struct entry *entry)
{
	registry_unlink(entry);
	call_rcu(&entry->rcu, registry_after_readers);
}

/* The bug: the other functions need an owner. */
static noinline void registry_disown(struct entry *entry)
{
	kfree(entry->owner->name);
	kfree(entry->owner);
	entry->owner = NULL;
}

/* The bug: they need the owner's name too. */
static noinline void registry_anonymize(struct entry *entry)
{
	kfree(entry->owner->name);
	entry->owner->name = NULL;
}

/* The bug: an id need not be in use. */
static noinline int registry_hold(const char *text)
{
	struct entry *entry;
	unsigned int id;

	if (kstrtouint(text, 10, &id))
		return -EINVAL;
	entry = xa_load(&by_id, id);
	kref_get(&entry->users);
	return 0;
}

static int compare_owners(const void *a, const void *b)
{
	const struct entry *first = *(struct entry **)a, *second = *(struct entry **)b;

	return strcmp(first->name, second->name) ?: strcmp(first->owner->name, second->owner->name);
}

/* The bug: hidden entries are counted, but leave their places empty. */
static noinline int registry_renumber(void)
{
	struct entry **sorted __free(kfree) = kcalloc(count, sizeof(*sorted), GFP_KERNEL);
	struct entry *entry;
	unsigned long id;
	unsigned int i = 0;

	if (!sorted)
		return -ENOMEM;
	xa_for_each(&by_id, id, entry) {
		if (entry->name[0] != '.')
			sorted[i] = entry;
		i++;
	}
	sort(sorted, count, sizeof(*sorted), compare_owners, NULL);
	for (i = 0; i < count; i++) {
		sorted[i]->id = i;
		xa_store(&by_id, i, sorted[i], GFP_KERNEL);
	}
	return 0;
}

static int registry_run(const char *command, const char *name)
{
	struct entry *entry;

	if (!strcmp(command, "add"))
		return registry_add(name);
	if (!strcmp(command, "fill"))
		return registry_fill(name);
	if (!strcmp(command, "hold"))
		return registry_hold(name);
	if (!strcmp(command, "renumber"))
		return registry_renumber();

	entry = registry_find(name);
	if (!entry)
		return -ENOENT;
	if (!strcmp(command, "select"))
		selected = entry;
	else if (!strcmp(command, "remove"))
		registry_remove(entry);
	else if (!strcmp(command, "retire"))
		registry_retire(entry);
	else if (!strcmp(command, "disown"))
		registry_disown(entry);
	else if (!strcmp(command, "anonymize"))
		registry_anonymize(entry);
	else
		return -EINVAL;
	return 0;
}

static ssize_t registry_write(struct file *file, const char __user *from, size_t length, loff_t *at)
{
	char *line = memdup_user_nul(from, min_t(size_t, length, 80)), *rest, *command;
	int err;

	if (IS_ERR(line))
		return PTR_ERR(line);
	rest = strim(line);
	command = strsep(&rest, " ");
	scoped_guard(mutex, &registry_lock)
		err = registry_run(command, rest ?: "");
	kfree(line);
	return err ?: length;
}

static int registry_show(struct seq_file *file, void *unused)
{
	struct entry *entry;
	unsigned long id;

	guard(mutex)(&registry_lock);
	seq_printf(file, "%u entries\n", count);
	if (selected)
		seq_printf(file, "selected by %s\n", selected->owner->name);
	xa_for_each(&by_id, id, entry) {
		seq_printf(file, "%4lu %-12s ", id, entry->name);
		seq_puts(file, entry->owner->name);
		seq_putc(file, '\n');
	}
	return 0;
}

static int registry_open(struct inode *inode, struct file *file)
{
	return single_open(file, registry_show, NULL);
}

static const struct proc_ops registry_operations = {
	.proc_open = registry_open,
	.proc_read = seq_read,
	.proc_write = registry_write,
	.proc_release = single_release,
};

static int __init registry_init(void)
{
	entries = KMEM_CACHE(entry, SLAB_POISON);
	return entries && proc_create("registry", 0600, NULL, &registry_operations) ? 0 : -ENOMEM;
}
module_init(registry_init);

MODULE_DESCRIPTION("A table of names with bugs");
MODULE_LICENSE("GPL");
