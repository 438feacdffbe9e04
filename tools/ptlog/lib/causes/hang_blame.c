// SPDX-License-Identifier: GPL-2.0
/* Who is to blame if the waits end at a lock that was kept, an event that never came, or a loop. */
#include "lib/causes/hang_parts.h"

#define MAX_TOLD	3
#define MAX_BLAMED	6

void verdict_blame(struct verdict *verdict, enum confidence confidence,
		   const struct evidence *evidence)
{
	if (evidence->text)
		cause_blame(verdict->cause, verdict->hang->in, confidence, evidence);
}

void blame_caller(struct verdict *verdict, enum confidence confidence, struct party *party,
		  size_t frame, size_t inner)
{
	const struct function *fn = party->frames[inner].fn;
	const char *verb = party->frames[frame].interrupted ? "was interrupted by" : "led to";
	struct evidence evidence = {
		.kind = EVIDENCE_CALLER,
		.act = party_act(verdict->hang, party, frame),
		.text = xasprintf("%s %s", verb, fn ? fn->whole->name : "it"),
	};
	verdict_blame(verdict, confidence, &evidence);
	free(evidence.text);
}

static const struct link *last_link(const struct verdict *verdict)
{
	return &verdict->hang->links[verdict->hang->nr_links - 1];
}

/* The last resort: all that hold and wait, from the end of the chain back to the victim. */
static void blame_chain(struct verdict *verdict)
{
	for (size_t i = verdict->hang->nr_links; i--;) {
		verdict_blame(verdict, CONFIDENCE_POSSIBLE, &verdict->holds[i]);
		verdict_blame(verdict, CONFIDENCE_POSSIBLE, &verdict->waits[i]);
	}
}

static void summarize_leak(struct verdict *verdict)
{
	const struct link *link = last_link(verdict);
	char name[TASK_LABEL_MAX];

	if (link->holder)
		cause_say(verdict->cause, "%s holds the lock, but is in no function that took it.",
			  party_text(link->holder, name));
	else if (link->owner)
		cause_say(verdict->cause, "The task that took the lock has exited.");
	else
		cause_say(verdict->cause, "No task is in a function that holds the lock.");
}

static enum confidence leak_confidence(const struct verdict *verdict, const struct user *users,
				       size_t nr)
{
	const struct party *holder = last_link(verdict)->holder;
	bool is_same = users->match > MATCH_UNKNOWN;
	bool is_unbalanced = users->fault >= FAULT_UNBALANCED;

	if (users->seen && (is_same || is_unbalanced))
		return verdict->confidence;
	if (!is_same || !is_unbalanced || (holder && !holder->whole))
		return CONFIDENCE_POSSIBLE;
	for (size_t i = 1; i < nr; i++) {
		if (users[i].fault >= FAULT_UNBALANCED &&
		    users[i].site->routine != users->site->routine)
			return CONFIDENCE_POSSIBLE;
	}
	return verdict->confidence;
}

static const char *taker_text(const struct user *user)
{
	if (user->seen)
		return "took it, and returned without releasing it";
	if (user->match == MATCH_UNKNOWN)
		return "takes such a lock, and can return without releasing it";
	return user->fault ? "takes it, and can return without releasing it" : "takes it";
}

void blame_leak(struct verdict *verdict, const struct user *users, size_t nr)
{
	struct cause *cause = verdict->cause;

	cause->kind = CAUSE_LOCK_HELD;
	summarize_leak(verdict);
	for (size_t i = 0; i < min_t(size_t, nr, MAX_BLAMED); i++) {
		const struct user *user = &users[i];

		if (i < MAX_TOLD &&
		    (i ? user->fault >= FAULT_UNBALANCED && !users->seen : user->fault))
			verdict_blame(verdict,
				      i ? CONFIDENCE_POSSIBLE : leak_confidence(verdict, users, nr),
				      cause_tell(cause, EVIDENCE_HOLD, &user->act, "%s",
						 taker_text(user)));
		else
			cause_suspect(cause, verdict->hang->in, EVIDENCE_HOLD, &user->act, "%s",
				      taker_text(user));
	}
	blame_chain(verdict);
}

static const char *waker_text(const struct user *user)
{
	if (!user->site)
		return "writes what the waiter tests, and can return with no wake-up";
	if (user->seen)
		return "last returned without ending the wait";
	if (user->match == MATCH_UNKNOWN)
		return "ends such a wait";
	return user->fault ? "would end the wait, but can return without doing so" :
			     "would end the wait";
}

/* The waiter comes first, unless the trace shows a waker that has passed it by. */
static void blame_waiter(struct verdict *verdict, const struct link *link, size_t caller)
{
	enum sync_kind kind = link->wait.what.kind;
	struct hang *hang = verdict->hang;
	struct act callback = { .address = callback_of(hang->in, kind, link->wait.object),
				.cpu = -1 };
	struct user *users = NULL;
	size_t nr = 0;

	if (sync_is_event(kind) || kind == SYNC_SEMAPHORE)
		nr = wakers_find(hang, link, &users);
	if (nr && users->seen && users->match > MATCH_UNKNOWN)
		verdict_blame(verdict, CONFIDENCE_POSSIBLE,
			      cause_tell(verdict->cause, EVIDENCE_WRITER, &users->act, "%s",
					 waker_text(users)));
	if (caller != link->wait.frame)
		blame_caller(verdict, CONFIDENCE_POSSIBLE, link->waiter, caller, link->wait.frame);
	verdict_blame(verdict, CONFIDENCE_POSSIBLE, &verdict->waits[link - hang->links]);
	cause_suspect(verdict->cause, hang->in, EVIDENCE_WRITER, &callback, "is what it waits for");
	for (size_t i = 0; i < min_t(size_t, nr, MAX_BLAMED); i++)
		cause_suspect(verdict->cause, hang->in, EVIDENCE_WRITER, &users[i].act, "%s",
			      waker_text(&users[i]));
	free(users);
}

/* The link by which the waiter of the last link holds something, or NULL. */
static const struct link *link_before(const struct verdict *verdict)
{
	return verdict->hang->nr_links > 1 ? last_link(verdict) - 1 : NULL;
}

void blame_wait(struct verdict *verdict)
{
	const struct link *link = last_link(verdict), *held = link_before(verdict);
	size_t index = verdict->hang->nr_links - 1;
	size_t caller = module_frame(link->waiter, link->wait.frame, NO_FRAME);
	struct cause *cause = verdict->cause;
	char name[TASK_LABEL_MAX];

	party_text(link->waiter, name);
	if (held && held->site && sync_is_atomic(held->wait.what.kind) && link->waiter->cpu < 0) {
		cause->kind = CAUSE_LOCK_HELD;
		cause_say(cause, "%s sleeps where it must not.", name);
		verdict_blame(verdict,
			      held->frame == caller ? verdict->confidence : CONFIDENCE_POSSIBLE,
			      &verdict->holds[index - 1]);
	} else {
		cause->kind = CAUSE_NO_WAKEUP;
		cause_say(cause, "%s waits, and nothing was found that is about to end its wait.",
			  name);
	}
	blame_waiter(verdict, link, caller);
	blame_chain(verdict);
}

/* The core goes on for as long as a timer, a tasklet or an interrupt keeps coming back. */
static bool blame_callback(struct verdict *verdict, struct party *party)
{
	struct act act = party_act(verdict->hang, party, NO_FRAME);

	act.address = busiest_callback(verdict->hang, party);
	if (!act.address)
		return false;
	verdict_blame(verdict, CONFIDENCE_POSSIBLE,
		      cause_tell(verdict->cause, EVIDENCE_RAN, &act, "is called again and again"));
	return true;
}

static void blame_loop_frame(struct verdict *verdict, struct party *party, size_t frame)
{
	struct hang *hang = verdict->hang;
	struct act act = party_act(hang, party, frame);
	size_t outer = module_frame(party, frame, NO_FRAME);
	char name[TASK_LABEL_MAX];

	verdict->cause->kind = CAUSE_ENDLESS_LOOP;
	cause_say(verdict->cause, "%s does not leave a loop.", party_text(party, name));
	if (!party->frames[frame].fn->module)
		blame_callback(verdict, party);
	/* Who has stored what keeps the loop going may be at fault instead. */
	verdict_blame(verdict, CONFIDENCE_POSSIBLE,
		      cause_tell(verdict->cause, EVIDENCE_LOOP, &act, "goes round a loop"));
	if (outer != frame)
		blame_caller(verdict, CONFIDENCE_POSSIBLE, party, outer, frame);
	outer = loop_frame(hang, party, frame + 1);
	if (outer != NO_FRAME &&
	    party->frames[outer].fn->module == party->frames[frame].fn->module) {
		act = party_act(hang, party, outer);
		cause_suspect(verdict->cause, hang->in, EVIDENCE_LOOP, &act,
			      "calls that from a loop");
	}
}

void blame_loop(struct verdict *verdict, struct party *party)
{
	struct hang *hang = verdict->hang;
	size_t frame = loop_frame(hang, party, 0), end = NO_FRAME;
	char name[TASK_LABEL_MAX];

	/* A loop further out would let go in each lap. */
	for (size_t i = 0; i < hang->nr_links; i++) {
		if (hang->links[i].holder == party && hang->links[i].waiter && party->cpu < 0)
			end = hang->links[i].frame;
	}
	if (frame != NO_FRAME && frame <= end) {
		blame_loop_frame(verdict, party, frame);
	} else if (blame_callback(verdict, party)) {
		verdict->cause->kind = CAUSE_ENDLESS_LOOP;
		cause_say(verdict->cause, "%s gets no time to run.", party_text(party, name));
	} else if (hang->nr_links) {
		verdict->cause->kind = CAUSE_LOCK_HELD;
		cause_say(verdict->cause, "The waits end at %s, which is in no loop.",
			  party_text(party, name));
	}
	blame_chain(verdict);
}
