// SPDX-License-Identifier: GPL-2.0
#include "lib/values/taint.h"

/* A link is an assumption. Unless the values agree, a store that was not seen may have won. */
static enum taint taint_of_link(const struct window *window, const struct node *load,
				const u8 *taints)
{
	const struct node *nodes = window->graph.nodes;
	struct ref data = access_data(nodes, load->c);
	u64 loaded, stored;

	if (taints[data.node] != TAINT_NONE)
		return taints[data.node];
	return window_value(window, ref_to(load - nodes), load->size, &loaded) &&
	       window_value(window, data, load->size, &stored) && loaded == stored ? TAINT_NONE :
										    TAINT_UNKNOWN;
}

static enum taint taint_of_pieces(const struct window *window, const struct node *load,
				  const u8 *taints)
{
	const struct piece *piece = &window->memory.pieces[load->b.offset];
	u8 taint = TAINT_UNKNOWN;

	do
		taint = max(taint, taints[access_data(window->graph.nodes,
						      node_of(piece->source)).node]);
	while (!piece++->is_last);
	return taint;
}

/* What is looked up by a user's value tells that value. */
static enum taint taint_of_load(const struct window *window, const struct node *load,
				const u8 *taints)
{
	u64 address;

	if (taints[load->a.node] == TAINT_USER)
		return TAINT_USER;
	if (load->c)
		return taint_of_link(window, load, taints);
	if (load->flags & NODE_F_PIECED)
		return taint_of_pieces(window, load, taints);
	if (!window_value(window, load->a, sizeof(address), &address))
		return TAINT_UNKNOWN;
	if (!is_kernel_address(address))
		return TAINT_USER;
	return later_is_read_only(&window->later, address) ? taints[load->a.node] : TAINT_UNKNOWN;
}

u8 *taint_nodes(const struct window *window)
{
	u8 *taints = memset(xmalloc(window->graph.nr), TAINT_UNKNOWN, window->graph.nr);

	for (u32 i = 0; i < window->graph.nr; i++) {
		const struct node *node = &window->graph.nodes[i];

		if (node->op == NODE_LEAF)
			taints[i] = node->aux == ORIGIN_CONSTANT ? TAINT_NONE :
				    node->aux == ORIGIN_USER ? TAINT_USER : TAINT_UNKNOWN;
		else if (node->op == NODE_LOAD)
			taints[i] = taint_of_load(window, node, taints);
		else
			taints[i] = max_t(u8, max(taints[node->a.node], taints[node->b.node]),
					  taints[node->c]);
	}
	return taints;
}
