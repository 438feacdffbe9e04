// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>

#include "lib/base/base.h"
#include "lib/base/relay.h"

struct relay {
	size_t nr;
	size_t taken;
	relay_fn *make;
	void *ctx;
	bool *made;
};

/* False if no item is left. */
static bool make_next(struct relay *relay)
{
	size_t index = __atomic_fetch_add(&relay->taken, 1, __ATOMIC_RELAXED);

	if (index >= relay->nr)
		return false;
	relay->make(relay->ctx, index);
	__atomic_store_n(&relay->made[index], true, __ATOMIC_RELEASE);
	return true;
}

static void *make_all(void *relay)
{
	while (make_next(relay))
		;
	return NULL;
}

void relay_run(size_t nr, unsigned int threads, relay_fn *make, relay_fn *use, void *ctx)
{
	struct relay relay = { nr, 0, make, ctx, xcalloc(nr, sizeof(bool)) };
	pthread_t *helpers = xcalloc(threads, sizeof(*helpers));
	unsigned int running = 0;
	size_t used = 0;

	while (running + 1 < threads && !pthread_create(&helpers[running], NULL, make_all, &relay))
		running++;
	while (make_next(&relay))
		while (used < nr && __atomic_load_n(&relay.made[used], __ATOMIC_ACQUIRE))
			use(ctx, used++);
	while (running)
		pthread_join(helpers[--running], NULL);
	while (used < nr)
		use(ctx, used++);
	free(helpers);
	free(relay.made);
}
