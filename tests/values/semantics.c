// SPDX-License-Identifier: GPL-2.0
/*
 * semantics SEED ROUNDS < CASES
 *
 * Runs each case on this CPU, one step at a time, on ROUNDS sets of random operands. Then it
 * tells the solver a part of what happened, and compares all that the solver concludes with
 * what the CPU did. It prints "ok" for each case, or what went wrong. A case is a line of
 *
 *	POINTERS COUNTS GRAIN BLIND FORWARDS BACK-PLACE BACK-BITS INSTRUCTION...
 *
 * in hexadecimal, as in &struct test. No case may use R15.
 */
#include <err.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include "lib/values/window.h"
#include "scoped.h"

#define GENERAL		16
#define WORDS		16
/* A place is a general register, or a word of the data. */
#define PLACES		(GENERAL + WORDS)
#define MAX_STEPS	32
#define DATA		0x10000000UL
#define CODE		0x20000000UL
#define CODE_BYTES	(16 << 20)
#define TRAP_FLAG	0x100
#define ARITHMETIC	0x8d5
#define RSP		4
#define R15		15

/**
 * struct test - a case
 * @pointers: a bit for each register that has to point into the data
 * @counts: a bit for each register that has to be small
 * @grain: the size of its narrowest access
 * @blind: the solver need not find the address of its store, so it may assume wrongly
 * @forwards: what has to follow from the state before: 1 for the registers, 2 for the data too
 * @back_place: a register whose value before has to follow from the state after, or GENERAL
 *		for all of the data
 * @back_bits: the bits of it that have to
 * @start: the address of its code
 * @end: where that ends
 * @insns: by their offsets
 * @lengths: likewise
 */
struct test {
	unsigned int pointers, counts, grain, blind, forwards, back_place;
	unsigned long back_bits;
	u64 start, end;
	const struct insn *insns[256];
	u8 lengths[256];
};

/* Before each step, and after the last. Only the first and the last have the data. */
static struct {
	u64 ip;
	u64 places[PLACES];
	struct ref refs[PLACES];
} states[MAX_STEPS + 1];

static unsigned int steps;
static bool faulted, aligned;
static struct test test;
static struct window *window;
static const struct insn *peeks[8 + 1][WORDS];
static u64 seed;

static u64 random_bits(void)
{
	u64 bits = seed += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

static u64 below(u64 limit)
{
	return random_bits() % limit;
}

/* Mostly at the edge of some size, or close to @other, since that is where flags change. */
static u64 random_operand(u64 other)
{
	u64 low = ~0ULL >> (64 - (8 << below(4))), value;

	switch (below(8)) {
	case 0:
		return random_bits();
	case 1:
		return below(2) ? below(70) : 1ULL << below(64);
	case 2:
		return 0;
	case 3:
		value = below(2) ? other : -other;
		break;
	case 4:
		value = other + below(3) - 1;
		break;
	case 5:
		value = low / 2 + below(4) - 1;
		break;
	default:
		value = below(9) - 2;
	}
	return below(2) ? value : (value & low) | (below(2) ? random_bits() & ~low : 0);
}

static void choose_operands(u64 *places)
{
	u64 other = random_operand(random_bits());

	places[0] = other;
	for (int i = 1; i < GENERAL; i++)
		places[i] = random_operand(other);
	for (int i = 0; i < WORDS; i++)
		((u64 *)DATA)[i] = random_operand(other);
	aligned = !test.pointers || below(2);
	for (int i = 0; i < GENERAL; i++) {
		u64 offset = i == RSP || aligned || below(2) ? 8 * below(4) : below(24);

		if (test.pointers >> i & 1)
			places[i] = DATA + 40 + offset;
		if (test.counts >> i & 1)
			places[i] = below(4);
	}
}

/* The context that the signal will return to is the machine on which the case runs. */
static void on_signal(int number, siginfo_t *info, void *context)
{
	static const int order[GENERAL] = {
		REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
		REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
	};
	greg_t *machine = ((ucontext_t *)context)->uc_mcontext.gregs;
	static gregset_t caller;

	if (number == SIGUSR1) {
		memcpy(caller, machine, sizeof(caller));
		for (int i = 0; i < GENERAL; i++)
			machine[order[i]] = states[0].places[i];
		machine[REG_RIP] = test.start;
		machine[REG_EFL] &= ~ARITHMETIC;
		machine[REG_EFL] |= TRAP_FLAG | (random_bits() & ARITHMETIC);
		return;
	}

	/* A REP instruction traps after each of its rounds. */
	faulted = number != SIGTRAP || steps == MAX_STEPS;
	if (!faulted && (u64)machine[REG_RIP] != states[steps].ip) {
		states[++steps].ip = machine[REG_RIP];
		for (int i = 0; i < GENERAL; i++)
			states[steps].places[i] = machine[order[i]];
	}
	if (faulted || (u64)machine[REG_RIP] == test.end)
		memcpy(machine, caller, sizeof(caller));
}

static int words(void)
{
	return test.pointers ? WORDS : 0;
}

/*
 * The solver does not join the bytes of several accesses, nor follow one across two words.
 * So it has to recover values only from aligned operands, and as much of each word as the
 * case accesses. With other operands, it must only not be wrong about any of a word.
 */
static unsigned int grain(void)
{
	return aligned ? test.grain : 8;
}

static void read_words(u64 *places)
{
	for (int i = 0; i < words(); i++) {
		places[GENERAL + i] = 0;
		memcpy(&places[GENERAL + i], (u64 *)DATA + i, grain());
	}
}

static bool run_natively(void)
{
	choose_operands(states[0].places);
	read_words(states[0].places);
	states[0].ip = test.start;
	steps = 0;
	atomic_signal_fence(memory_order_seq_cst);
	raise(SIGUSR1);
	atomic_signal_fence(memory_order_seq_cst);
	read_words(states[steps].places);
	return !faulted;
}

/* The solver knows memory only by its accesses, so each word is loaded into R15. */
static void peek_at_data(struct cpu *cpu, struct ref *refs)
{
	for (int i = 0; i < words(); i++) {
		window_insn(window, 0, cpu, peeks[grain()][i], &(struct outcome){});
		refs[GENERAL + i] = cpu->regs[R15];
	}
}

static void feed_instructions(void)
{
	struct cpu cpu = {};

	window_begin(window, MAX_STEPS + 2 * words());
	window_unknown(window, 0, &cpu, ORIGIN_OLDER);
	peek_at_data(&cpu, states[0].refs);
	memcpy(states[0].refs, cpu.regs, GENERAL * sizeof(struct ref));
	for (unsigned int i = 0; i < steps; i++) {
		u64 offset = states[i].ip - test.start, next = states[i + 1].ip;
		struct outcome outcome = {
			.is_known = true,
			.taken = next != states[i].ip + test.lengths[offset],
			.target = next,
		};

		window_insn(window, 0, &cpu, test.insns[offset], &outcome);
		memcpy(states[i + 1].refs, cpu.regs, GENERAL * sizeof(struct ref));
	}
	peek_at_data(&cpu, states[steps].refs);
}

static bool exists(unsigned int state, int place)
{
	return place < GENERAL ? place != R15 : !state || state == steps;
}

static void tell(unsigned int state, int place, u64 mask)
{
	graph_make_room(&window->graph);
	graph_fact(&window->graph, states[state].refs[place],
		   (struct bits){ states[state].places[place] & mask, mask }, TRUST_RECORD);
}

static void tell_state(unsigned int state)
{
	for (int place = 0; place < GENERAL + words(); place++) {
		if (exists(state, place))
			tell(state, place, ~0ULL);
	}
}

static void tell_some(void)
{
	u64 masks[] = { ~0ULL, ~0ULL, ~0ULL, 0xffffffff, 0xffff, 0xff, 0xff00, ~0xffffffffULL,
			random_bits() };
	u64 rarity = 2 + below(3);

	for (unsigned int state = 0; state <= steps; state++) {
		for (int place = 0; place < GENERAL + words(); place++) {
			if (exists(state, place) && !below(rarity))
				tell(state, place, masks[below(ARRAY_SIZE(masks))]);
		}
	}
}

static void tell_addresses(void)
{
	for (int place = 0; place < GENERAL; place++) {
		if ((test.pointers | test.counts) >> place & 1)
			tell(0, place, ~0ULL);
	}
}

static struct bits found(unsigned int state, int place)
{
	return bits_of(window->graph.nodes, states[state].refs[place]);
}

static bool complain(const char *problem, const char *given, unsigned int state, int place)
{
	static const char * const names[] = {
		"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
	};
	struct bits bits = found(state, place);

	printf("%s, given %s: after %u steps, ", problem, given, state);
	if (place < 8)
		printf("%s", names[place]);
	else
		printf(place < GENERAL ? "r%d" : "word %d", place % GENERAL);
	printf(" is %#llx, found %#llx under the mask %#llx; at first",
	       (unsigned long long)states[state].places[place], (unsigned long long)bits.value,
	       (unsigned long long)bits.known);
	for (int i = 0; i < 8; i++)
		printf(" %s=%#llx", names[i], (unsigned long long)states[0].places[i]);
	return false;
}

/* What is only assumed may be wrong if a store could have gone anywhere. */
static bool is_right(const char *given, unsigned int state, int place, bool knows_addresses)
{
	u64 real = states[state].places[place], value;
	struct bits bits = found(state, place);

	for (unsigned int size = 1; size <= 8; size *= 2) {
		if (window_value(window, states[state].refs[place], size, &value) == VALUE_PROVEN &&
		    value != (real & ~0ULL >> (64 - 8 * size)))
			return complain("wrong though proven", given, state, place);
	}
	if ((bits.value ^ real) & bits.known && !test.blind && (knows_addresses || !test.pointers))
		return complain("wrong", given, state, place);
	return true;
}

static bool solves_rightly(const char *given, bool knows_addresses)
{
	window_solve(window);
	for (unsigned int state = 0; state <= steps; state++) {
		for (int place = 0; place < GENERAL + words(); place++) {
			if (exists(state, place) && !is_right(given, state, place, knows_addresses))
				return false;
		}
	}
	return true;
}

static bool has_found(const char *given, unsigned int state, int place, u64 mask)
{
	struct bits bits = found(state, place);

	if (aligned && exists(state, place) &&
	    (~bits.known | (bits.value ^ states[state].places[place])) & mask)
		return complain("not recovered", given, state, place);
	return true;
}

static bool holds_forwards(void)
{
	int last = GENERAL + (test.forwards > 1 ? words() : 0);

	feed_instructions();
	tell_state(0);
	if (!solves_rightly("the state before", true))
		return false;
	for (int place = 0; test.forwards && place < last; place++) {
		if (!has_found("the state before", steps, place, ~0ULL))
			return false;
	}
	return true;
}

static bool holds_backwards(void)
{
	int last = test.back_place == GENERAL ? GENERAL + words() - 1 : test.back_place;

	feed_instructions();
	tell_state(steps);
	if (!solves_rightly("the state after", false))
		return false;
	for (int place = test.back_place; place <= last; place++) {
		if (!has_found("the state after", 0, place, test.back_bits))
			return false;
	}
	return true;
}

static bool holds_in_part(bool with_addresses)
{
	feed_instructions();
	tell_some();
	if (with_addresses)
		tell_addresses();
	return solves_rightly("random parts", with_addresses);
}

/* Operands on which the CPU faults, as in a division, do not count. */
static bool holds(unsigned int rounds)
{
	for (unsigned int done = 0, tried = 0; done < rounds; tried++) {
		if (tried > 100 * rounds) {
			printf("it faults on this CPU");
			return false;
		}
		if (!run_natively())
			continue;
		done++;
		if (!holds_forwards() || !holds_backwards() || !holds_in_part(true) ||
		    !holds_in_part(false) || !holds_in_part(false))
			return false;
	}
	return true;
}

static void read_case(char *line)
{
	int used;

	if (sscanf(line, "%x %x %x %x %x %x %lx%n", &test.pointers, &test.counts, &test.grain,
		   &test.blind, &test.forwards, &test.back_place, &test.back_bits, &used) != 7)
		errx(1, "not a case: %s", line);
	test.start = test.end;
	for (char *word = strtok(line + used, "\n "); word; word = strtok(NULL, "\n ")) {
		size_t length = strlen(word) / 2, offset = test.end - test.start;
		u8 *code = (u8 *)test.end;

		if (offset >= ARRAY_SIZE(test.insns) || test.end + length > CODE + CODE_BYTES)
			errx(1, "too much code");
		for (size_t i = 0; i < length; i++) {
			if (sscanf(word + 2 * i, "%2hhx", &code[i]) != 1)
				errx(1, "not an instruction: %s", word);
		}
		test.insns[offset] = insn_new(&window->insns, code, length, test.end, 0);
		test.lengths[offset] = length;
		test.end += length;
	}
}

static void map(u64 address, size_t size)
{
	if (mmap((void *)address, size, PROT_READ | PROT_WRITE | PROT_EXEC,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
		err(1, "mmap");
}

/* The three bytes of @opcode load @size bytes into R15, and clear the rest of that. */
static void make_peeks(unsigned int size, const char *opcode)
{
	static u64 ip = CODE + CODE_BYTES;

	for (unsigned int i = 0; i < WORDS; i++) {
		u8 code[] = { opcode[0], opcode[1], opcode[2], 0x3c, 0x25,
			      8 * i, 0, 0, DATA >> 24 };

		peeks[size][i] = insn_new(&window->insns, code, sizeof(code), ip, 0);
		ip += sizeof(code);
	}
}

static void prepare(void)
{
	static const int signals[] = { SIGUSR1, SIGTRAP, SIGFPE };
	struct sigaction action = {
		.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK,
	};
	static char stack[1 << 16];

	map(DATA, 8 * WORDS);
	map(CODE, CODE_BYTES);
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &action, NULL);

	window = window_new();
	window->memory.is_program = true;
	test.end = CODE;
	make_peeks(1, "\x44\x0f\xb6");
	make_peeks(2, "\x44\x0f\xb7");
	make_peeks(4, "\x3e\x44\x8b");
	make_peeks(8, "\x3e\x4c\x8b");
}

static int run(int argc, char **argv)
{
	char line[1024];

	if (argc != 3)
		errx(2, "usage: semantics SEED ROUNDS < CASES");
	seed = strtoull(argv[1], NULL, 0);
	setlinebuf(stdout);
	prepare();
	while (fgets(line, sizeof(line), stdin)) {
		read_case(line);
		puts(holds(atoi(argv[2])) ? "ok" : "");
	}
	return 0;
}

int main(int argc, char **argv)
{
	return run_in_scope(run, argc, argv);
}
