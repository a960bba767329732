/* furrow-crash-helper: reports on the crashed program that started it. See crash/request.h. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "base/util.h"
#include "crash/helper/output.h"
#include "crash/helper/report.h"
#include "crash/helper/stand_in.h"

/* A full stack of 8 MiB holds at most half as many. */
#define MOST_FRAMES ((size_t)1 << 20)

/* When each step gives up, in percent of the time that the handler allows. */
enum {
	STOPPING_ENDS = 15,
	TURN_ENDS = 25,
	SETTLING_ENDS = 40,
	THREADS_END = 65,
	OUTPUT_ENDS = 75
};

struct reporter {
	struct crash_report report;
	struct crash_output output;
	uint64_t start_ns;
	bool settled;
};

static uint64_t deadline(const struct reporter *reporter, unsigned percent)
{
	const uint64_t start = reporter->start_ns;

	return start + (LARGER(reporter->report.program.request.deadline_ns, start) - start) / 100 *
			       percent;
}

static void settle(struct reporter *reporter)
{
	struct crash_program *program = &reporter->report.program;

	if (TAKE(reporter->settled, true))
		return;
	crash_threads_settle(&reporter->report.threads, deadline(reporter, SETTLING_ENDS));

	/* Only now has every thread that stands in the handler said so. */
	crash_program_read(program,
			   program->request_address + offsetof(struct crash_request, others),
			   program->request.others, sizeof(program->request.others));
}

/* The unwinder knows this helper's registers only, so a 32-bit handler walks its own stack. */
static void take_handlers_frames(const struct crash_report *report, struct crash_thread *thread)
{
	const struct crash_reply *given = &report->program.request.reply;
	const size_t count = SMALLER(given->frame_count, CRASH_REPLY_FRAMES);
	struct unwind_stack *stack = &thread->stack.walk;

	if (thread != report->threads.first || !count) {
		crash_thread_complain(thread, "it is in a 32-bit program");
		return;
	}
	stack->frames = calloc(count, sizeof(*stack->frames));
	if (!stack->frames) {
		crash_thread_complain(thread, "out of memory");
		return;
	}
	for (size_t i = 0; i < count; i++)
		stack->frames[i] = (struct unwind_frame){ given->frames[i], i > 0 };
	stack->count = count;
	stack->broken = count == CRASH_REPLY_FRAMES || count == 1;
}

/* False if there is no time left for it. */
static bool walk(struct reporter *reporter, struct crash_thread *thread)
{
	struct crash_report *report = &reporter->report;
	struct error error;
	mcontext_t registers;

	if (thread->walked)
		return true;
	if (thread != report->threads.first && os_monotonic_ns() >= deadline(reporter, THREADS_END))
		return false;
	thread->walked = true;
	crash_task_text(report->program.pid, thread->tid, "comm", thread->name,
			sizeof(thread->name));
	if (crash_threads_registers(&report->threads, thread, &registers) &&
	    !unwind_context(report->process, &registers, MOST_FRAMES, &thread->stack.walk, &error))
		crash_thread_complain(thread, "%s", error.message);
	if (crash_program_is_narrow(&report->program))
		take_handlers_frames(report, thread);
	return true;
}

/* Standard error is full, and its reader may be one of the threads that are held. */
static void let_go_early(void *context)
{
	struct reporter *reporter = context;

	settle(reporter);
	LIST_FOR_EACH(thread, reporter->report.threads.first)
		walk(reporter, thread);
	crash_threads_release(&reporter->report.threads);
}

static void add_heading(struct reporter *reporter)
{
	const struct crash_program *program = &reporter->report.program;
	const struct crash_thread *crashed = reporter->report.threads.first;
	char cause[CRASH_CAUSE_SIZE], line[2048];
	struct crash_text text = crash_text_start(line, sizeof(line));

	crash_cause_describe(&crashed->cause, cause);
	crash_format_heading(&text, program->name, (uint64_t)program->pid, (uint64_t)crashed->tid,
			     cause);
	buffer_append(&reporter->output.pending, line, text.length);
}

static void add_thread(struct reporter *reporter, struct crash_thread *thread)
{
	struct crash_output *output = &reporter->output;
	char cause[CRASH_CAUSE_SIZE], line[256];
	struct crash_text text = crash_text_start(line, sizeof(line));

	crash_format_thread(&text, (uint64_t)thread->tid, thread->name, thread->cause.signal);
	buffer_append(&output->pending, line, text.length);
	if (thread->cause.signal && thread != reporter->report.threads.first) {
		crash_cause_describe(&thread->cause, cause);
		crash_output_line(output, "  also crashed: ", "%s", cause);
	}
	crash_stack_resolve(&thread->stack, reporter->report.process,
			    deadline(reporter, THREADS_END));
	crash_stack_print(&thread->stack, &output->pending, SIZE_MAX);
	if (*thread->problem)
		crash_output_line(output, "  ... its frames are not shown: ", "%s",
				  thread->problem);
	thread->shown = true;
}

static void send_reply(struct crash_report *report, bool printed)
{
	const struct crash_stack *stack = &report->threads.first->stack;
	struct crash_program *program = &report->program;
	struct crash_reply *reply = &program->request.reply;
	AUTO_BUFFER struct buffer text = { 0 };

	reply->printed = printed;
	crash_cause_describe(&report->threads.first->cause, reply->cause);
	reply->frame_count = (uint32_t)SMALLER(stack->walk.count, (size_t)CRASH_REPLY_FRAMES);
	for (size_t i = 0; i < reply->frame_count; i++)
		reply->frames[i] = stack->walk.frames[i].address;
	crash_stack_print(stack, &text, sizeof(reply->text));
	snprintf(reply->text, sizeof(reply->text), "%s", text.data ? text.data : "");
	crash_program_write(program,
			    program->request_address + offsetof(struct crash_request, reply), reply,
			    sizeof(*reply));
}

static void print_crashed_thread(struct reporter *reporter)
{
	struct crash_report *report = &reporter->report;

	walk(reporter, report->threads.first);
	/* Should reading debug data take until the deadline, the handler has the addresses. */
	send_reply(report, false);
	add_heading(reporter);
	add_thread(reporter, report->threads.first);
	crash_output_take_turn(deadline(reporter, TURN_ENDS));
	crash_output_flush(&reporter->output);
	send_reply(report, true);
}

static void print_other_threads(struct reporter *reporter)
{
	struct crash_report *report = &reporter->report;
	struct crash_output *output = &reporter->output;

	settle(reporter);
	LIST_FOR_EACH(thread, report->threads.first->next) {
		if (thread->hold == CRASH_HOLD_ENDED)
			continue;
		if (os_monotonic_ns() >= deadline(reporter, THREADS_END) ||
		    !walk(reporter, thread)) {
			report->threads_omitted++;
			continue;
		}
		add_thread(reporter, thread);
		crash_output_flush(output);
	}
	if (report->threads_omitted)
		crash_output_line(output, "... ", "%zu more threads are not shown: time ran out",
				  report->threads_omitted);
	if (*report->threads.problem)
		crash_output_line(output, "", "%s", report->threads.problem);
	crash_output_flush(output);
}

static void print_events(struct reporter *reporter)
{
	const struct crash_program *program = &reporter->report.program;
	struct crash_events *events = &reporter->report.events;
	struct buffer *out = &reporter->output.pending;

	if (program->request.recent)
		crash_events_read(events, program->reachable, program->request.recent);
	if (events->count)
		buffer_printf(out, "%s\n", crash_events_heading(events));
	for (size_t i = 0; i < events->count; i++) {
		const struct crash_event *event = &events->events[i];

		buffer_printf(out, "  -%" PRIu64 ".%09" PRIu64 " s %s: %s\n",
			      event->age_ns / NS_PER_S, event->age_ns % NS_PER_S, event->name,
			      event->fields);
	}
	crash_output_flush(&reporter->output);
}

static void store(struct reporter *reporter)
{
	AUTO_BUFFER struct buffer path = { 0 };
	struct error error;

	if (crash_report_store(&reporter->report, &path, &error))
		crash_output_line(&reporter->output, "JSON report: ", "%s", path.data);
	else
		crash_output_line(&reporter->output, "No JSON report: ", "%s", error.message);
	crash_output_flush(&reporter->output);
}

static bool run(struct reporter *reporter, struct error *error)
{
	struct crash_report *report = &reporter->report;

	if (report->program.request.task == CRASH_TASK_EVENT)
		return crash_stand_in(&report->program, error);
	if (!crash_threads_interrupt(&report->threads, &report->program,
				     deadline(reporter, STOPPING_ENDS)))
		return fail_memory(error);

	AUTO_SYMBOLS struct symbols *symbols = symbols_new(NULL, error);
	if (symbols)
		report->process = symbols_process_open(symbols, report->program.reachable, error);
	if (!report->process)
		return false;

	reporter->output = (struct crash_output){
		.deadline_ns = deadline(reporter, OUTPUT_ENDS),
		.stalled = let_go_early,
		.context = reporter,
	};
	print_crashed_thread(reporter);
	print_other_threads(reporter);
	print_events(reporter);
	if (*report->program.request.folder)
		store(reporter);
	crash_events_free(&report->events);
	symbols_process_close(report->process);
	return true;
}

static bool parse_number(const char *word, uint64_t most, uint64_t *number)
{
	char *end;

	*number = strtoull(word, &end, 0);
	return !*end && *number && *number <= most;
}

int main(int count, char **words)
{
	static struct reporter reporter;
	uint64_t pid, address;
	struct error error;

	if (count != 3 || !parse_number(words[1], INT32_MAX, &pid) ||
	    !parse_number(words[2], UINTPTR_MAX, &address)) {
		fputs(CRASH_HELPER_NAME ": only a crashed program's handler starts this\n", stderr);
		return 2;
	}

	/* What befalls standard error must not cost the JSON report and the reply. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGTTOU, SIG_IGN);

	reporter.start_ns = os_monotonic_ns();
	const bool done =
		crash_program_open(&reporter.report.program, (pid_t)pid, address, &error) &&
		run(&reporter, &error);
	if (!done)
		fprintf(stderr, CRASH_HELPER_NAME ": %s\n", error.message);
	crash_threads_free(&reporter.report.threads);
	return !done;
}
