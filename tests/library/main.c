// SPDX-License-Identifier: GPL-2.0
/*
 * main MODE PARTS [-p STREAM] [-e ELF] [-c CPUS] [-f FAILURE] [-l LIMIT] [-s SIZE] [INPUT]...
 *
 * list		print the PARTS of the input, or the error
 * threads	use each input in a thread of its own, all at once, and compare with a use alone
 * cancel	cancel at the first call of the progress function, then at the second, and so on
 * starve	fail the first allocation, then the second, and so on; this needs allocators.c
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client.h"

#define MAX_WORDS	16

#define expect(condition) do {							\
	if (!(condition)) {							\
		fprintf(stderr, "line %d: not %s\n", __LINE__, #condition);	\
		abort();							\
	}									\
} while (0)

long allocations_left = -1;

/* What @use prints, on @input or else on one of its own; NULL if it fails. */
static char *output_of(struct use *use, struct ptlog_input *input)
{
	char *text;
	size_t size;
	int result;

	use->out = open_memstream(&text, &size);
	result = input ? list_parts(use, input) : use_library(use);
	fclose(use->out);
	if (result)
		free(text);
	return result ? NULL : text;
}

static void expect_output(char *text, const char *expected)
{
	expect(text && expected && !strcmp(text, expected));
	free(text);
}

struct racer {
	pthread_t thread;
	struct use use;
	char *expected;
};

static void *race(void *arg)
{
	struct racer *racer = arg;

	for (int round = 0; round < 4; round++)
		expect_output(output_of(&racer->use, NULL), racer->expected);
	return NULL;
}

static void run_threads(const struct use *use, char **paths, int nr)
{
	struct racer racers[MAX_WORDS];

	for (int i = 0; i < nr; i++) {
		racers[i].use = *use;
		racers[i].use.path = paths[i];
		racers[i].expected = output_of(&racers[i].use, NULL);
	}
	for (int i = 0; i < nr; i++)
		expect(!pthread_create(&racers[i].thread, NULL, race, &racers[i]));
	for (int i = 0; i < nr; i++) {
		pthread_join(racers[i].thread, NULL);
		free(racers[i].expected);
	}
	printf("%d\n", nr);
}

struct canceller {
	pthread_t thread;
	long calls_left;
};

static int cancel_in_time(void *context, const char *stage, uint64_t done, uint64_t total)
{
	struct canceller *canceller = context;

	expect(pthread_equal(canceller->thread, pthread_self()) && done <= total);
	return stage && !--canceller->calls_left;
}

/* Each of the first hundred or so, and then fewer and fewer. */
static long next_round(long round)
{
	return round + 1 + round / 100;
}

static void run_cancel(struct use *use)
{
	struct canceller canceller = { pthread_self() };
	char *expected = output_of(use, NULL), *text = NULL;
	long opens = 0, others = 0;

	use->options.progress = cancel_in_time;
	use->options.context = &canceller;
	for (long round = 1; !text; round += 1 + round / 2) {
		struct ptlog_input *input;

		canceller.calls_left = round;
		input = ptlog_open(use->path, &use->options, &use->error);
		text = input ? output_of(use, input) : NULL;
		expect(text ? canceller.calls_left > 0 : !strcmp(use->error.code, "cancelled"));
		opens += !input;
		others += input && !text;
		if (input && !text)
			expect_output(output_of(use, input), expected);
		ptlog_close(input);
	}
	expect_output(text, expected);
	free(expected);
	printf("%ld %ld\n", opens, others);
}

static void run_starve(struct use *use)
{
	char *expected = output_of(use, NULL), *text = NULL;
	long failures = 0;

	for (long round = 1; !text; round = next_round(round)) {
		allocations_left = round;
		text = output_of(use, NULL);
		expect(text || !strcmp(use->error.code, "no_memory"));
		failures += !text;
	}
	allocations_left = -1;
	expect_output(text, expected);
	printf("%ld\n", failures);
	/* A call that runs out of memory does not free all it was using, so seek no leaks. */
	fflush(stdout);
	_exit(0);
}

int main(int argc, char **argv)
{
	const char *streams[MAX_WORDS] = { }, *code[MAX_WORDS] = { }, *mode = argv[1];
	struct use use = {
		.options = { sizeof(use.options), .streams = streams, .code = code, .threads = 2 },
		.parts = argv[2],
		.out = stdout,
	};
	int nr_streams = 0, nr_code = 0, option;

	optind = 3;
	while ((option = getopt(argc, argv, "p:e:c:f:l:s:")) > 0) {
		if (option == 'p')
			streams[nr_streams++] = optarg;
		else if (option == 'e')
			code[nr_code++] = optarg;
		else if (option == 'c')
			use.options.cpus = optarg;
		else if (option == 'f')
			use.options.failure = optarg;
		else if (option == 'l')
			use.limit = atol(optarg);
		else if (option == 's')
			use.options.size = atol(optarg);
	}
	use.path = argv[optind];
	if (!strcmp(mode, "threads"))
		run_threads(&use, argv + optind, argc - optind);
	else if (!strcmp(mode, "cancel"))
		run_cancel(&use);
	else if (!strcmp(mode, "starve"))
		run_starve(&use);
	else if (use_library(&use))
		printf("error\t%s\t%s\t%s\n", use.error.code, use.error.message, use.error.remedy);
	return 0;
}
