/*
 * Drives sessions through liblttng-ctl, traces itself, and prints what each call returned.
 * usage: ctl_calls [lttng | absent | refusals | threads] FOLDER
 */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <lttng/lttng.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define TRACEPOINT_DEFINE
#define TRACEPOINT_CREATE_PROBES
#include "ctl_tp.h"

#define SHOW(call) printf("%s = %lld\n", #call, (long long)(call))

static struct lttng_domain ust = { .type = LTTNG_DOMAIN_UST, .buf_type = LTTNG_BUFFER_PER_UID };
static const char *folder;

static const char *place(const char *scheme, const char *name)
{
	static char path[4096];

	snprintf(path, sizeof(path), "%s%s/%s", scheme, folder, name);
	return path;
}

static const char *relative(const char *path)
{
	return strncmp(path, folder, strlen(folder)) ? path : path + strlen(folder);
}

static void emit(int from, int to)
{
	for (int i = from; i < to; i++) {
		tracepoint(ctl, plain, i, "plain");
		tracepoint(ctl, filtered, i, "filtered");
		tracepoint(ctl, warning, i, "warning");
	}
}

static int enable(struct lttng_handle *handle, const char *name, const char *channel,
		  const char *filter)
{
	struct lttng_event *event = lttng_event_create();

	snprintf(event->name, sizeof(event->name), "%s", name);
	event->type = LTTNG_EVENT_TRACEPOINT;

	const int status = filter ? lttng_enable_event_with_filter(handle, event, channel, filter)
				  : lttng_enable_event(handle, event, channel);
	lttng_event_destroy(event);
	return status;
}

/* Listing such a rule ends Debian's daemon, so only furrow is asked to. */
static int enable_all_but_two(struct lttng_handle *handle)
{
	char first[LTTNG_SYMBOL_NAME_LEN] = "ctl:filtered",
	     second[LTTNG_SYMBOL_NAME_LEN] = "ctl:w*";
	char *exclusions[] = { first, second };
	struct lttng_event all = { .name = "ctl:*", .loglevel = -1 };

	return lttng_enable_event_with_exclusions(handle, &all, NULL, NULL, 2, exclusions);
}

static int add_context(struct lttng_handle *handle, enum lttng_event_context_type type,
		       const char *channel)
{
	struct lttng_event_context context = { .ctx = type };

	return lttng_add_context(handle, &context, NULL, channel);
}

static void show_channel(struct lttng_channel *channel)
{
	const struct lttng_channel_attr *attr = &channel->attr;
	uint64_t monitor = 1, discarded = 1, lost = 1;
	int64_t blocking = 1;

	lttng_channel_get_monitor_timer_interval(channel, &monitor);
	lttng_channel_get_blocking_timeout(channel, &blocking);
	lttng_channel_get_discarded_event_count(channel, &discarded);
	lttng_channel_get_lost_packet_count(channel, &lost);
	printf("channel '%s' %u: %d %" PRIu64 "x%" PRIu64 " %u %u %d %" PRIu64 " %" PRId64
	       " %" PRIu64 " %" PRIu64 "\n",
	       channel->name, channel->enabled, attr->overwrite, attr->subbuf_size,
	       attr->num_subbuf, attr->switch_timer_interval, attr->read_timer_interval,
	       attr->output, monitor, blocking, discarded, lost);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct lttng_event *)a)->name, ((const struct lttng_event *)b)->name);
}

static void show_rules(struct lttng_handle *handle, const char *channel)
{
	struct lttng_event *rules = NULL;
	const int count = lttng_list_events(handle, channel, &rules);

	if (count > 0)
		qsort(rules, (size_t)count, sizeof(*rules), by_name);
	for (int i = 0; i < count; i++) {
		struct lttng_event *rule = &rules[i];
		const char *text = NULL;

		lttng_event_get_filter_expression(rule, &text);
		printf("rule %s %d: %d %d %d %d %d '%s'", rule->name, rule->enabled, rule->type,
		       rule->loglevel_type, rule->loglevel, rule->filter, rule->exclusion,
		       text ? text : "");
		for (int j = 0; j < lttng_event_get_exclusion_name_count(rule); j++)
			if (!lttng_event_get_exclusion_name(rule, (size_t)j, &text))
				printf(" -%s", text);
		puts("");
	}
	free(rules);
}

static void show_sessions(void)
{
	struct lttng_session *sessions = NULL;
	const int count = lttng_list_sessions(&sessions);

	SHOW(count);
	for (int i = 0; i < count; i++) {
		uint64_t created = 0;

		SHOW(lttng_session_get_creation_time(&sessions[i], &created));
		printf("session %s '%s' %u %u %d\n", sessions[i].name, relative(sessions[i].path),
		       sessions[i].enabled, sessions[i].snapshot_mode,
		       created + 600 > (uint64_t)time(NULL));
	}
	free(sessions);
}

static void show_offered(void)
{
	struct lttng_handle *handle = lttng_create_handle(NULL, &ust);
	struct lttng_event_field *fields = NULL;
	struct lttng_event *events = NULL;
	int count = lttng_list_tracepoints(handle, &events);

	if (count > 0)
		qsort(events, (size_t)count, sizeof(*events), by_name);
	for (int i = 0; i < count; i++)
		if (!strncmp(events[i].name, "ctl:", 4))
			printf("offered %s %d %d %d %d\n", events[i].name, events[i].type,
			       events[i].loglevel, events[i].enabled, events[i].pid == getpid());
	count = lttng_list_tracepoint_fields(handle, &fields);
	for (int type = LTTNG_EVENT_FIELD_OTHER; type <= LTTNG_EVENT_FIELD_STRING; type++)
		for (int i = 0; i < count; i++)
			if (!strcmp(fields[i].event.name, "ctl:plain") &&
			    (int)fields[i].type == type)
				printf("field %s %d %d\n", fields[i].field_name, type,
				       fields[i].nowrite);
	free(fields);
	free(events);
	lttng_destroy_handle(handle);
}

static void configure(struct lttng_handle *handle)
{
	struct lttng_channel *channel = lttng_channel_create(&ust);
	struct lttng_event warnings = { .name = "ctl:*",
					.loglevel_type = LTTNG_EVENT_LOGLEVEL_RANGE,
					.loglevel = LTTNG_LOGLEVEL_WARNING };

	show_channel(channel);
	snprintf(channel->name, sizeof(channel->name), "ros2");
	channel->attr.overwrite = 0;
	channel->attr.subbuf_size = 32768;
	channel->attr.num_subbuf = 2;
	channel->attr.read_timer_interval = 200;
	SHOW(lttng_channel_set_monitor_timer_interval(channel, 500000));
	SHOW(lttng_channel_set_blocking_timeout(channel, -2));
	SHOW(lttng_enable_channel(handle, channel));
	SHOW(lttng_enable_channel(handle, channel));
	SHOW(lttng_disable_channel(handle, "ros2"));
	SHOW(lttng_enable_channel(handle, channel));
	SHOW(lttng_disable_channel(handle, "missing"));
	lttng_channel_destroy(channel);

	SHOW(enable(handle, "ctl:plain", "ros2", NULL));
	SHOW(enable(handle, "ctl:plain", "ros2", NULL));
	SHOW(enable(handle, "ctl:filtered", "ros2", "number >"));
	SHOW(enable(handle, "ctl:filtered", "ros2", "number > 4"));
	SHOW(lttng_enable_event(handle, &warnings, "ros2"));
	SHOW(lttng_disable_event(handle, "ctl:missing", "ros2"));
	SHOW(lttng_disable_event(handle, "ctl:plain", "missing"));
	SHOW(add_context(handle, LTTNG_EVENT_CONTEXT_PROCNAME, "ros2"));
	SHOW(add_context(handle, LTTNG_EVENT_CONTEXT_PROCNAME, "ros2"));
	SHOW(add_context(handle, LTTNG_EVENT_CONTEXT_VUID, NULL));
	SHOW(add_context(handle, LTTNG_EVENT_CONTEXT_NICE, "ros2"));
	SHOW(add_context(handle, LTTNG_EVENT_CONTEXT_VPID, "missing"));
}

static void clear(const char *session)
{
	struct lttng_clear_handle *handle = NULL;
	enum lttng_error_code result = LTTNG_ERR_UNK;

	SHOW(lttng_clear_session(session, &handle));
	if (!handle)
		return;
	SHOW(lttng_clear_handle_wait_for_completion(handle, -1));
	SHOW(lttng_clear_handle_get_result(handle, &result));
	SHOW(result);
	lttng_clear_handle_destroy(handle);
}

static void record(void)
{
	struct lttng_handle *handle = lttng_create_handle("one", &ust);
	struct lttng_channel *channels = NULL;
	struct lttng_domain *domains = NULL;

	SHOW(enable(handle, "ctl:plain", NULL, NULL));
	SHOW(lttng_create_session("a/b", place("", "one")));
	SHOW(lttng_create_session("one", "relative"));
	SHOW(lttng_create_session("one", place("", "one")));
	SHOW(lttng_create_session("one", place("", "one")));
	SHOW(lttng_start_tracing("one"));
	SHOW(lttng_stop_tracing("one"));
	configure(handle);
	clear("one");
	SHOW(lttng_regenerate_statedump("one"));
	SHOW(lttng_start_tracing("one"));
	SHOW(lttng_start_tracing("one"));
	emit(0, 3);
	clear("one");
	emit(3, 6);
	SHOW(lttng_disable_event(handle, "ctl:plain", "ros2"));
	emit(6, 8);
	SHOW(lttng_regenerate_statedump("one"));
	SHOW(lttng_snapshot_record("one", NULL, 0));
	show_sessions();
	show_rules(handle, "ros2");
	SHOW(lttng_list_domains("one", &domains));
	printf("domain %d %d\n", domains->type, domains->buf_type);
	SHOW(lttng_stop_tracing("one"));
	SHOW(lttng_stop_tracing_no_wait("one"));
	SHOW(lttng_data_pending("one"));
	SHOW(lttng_list_channels(handle, &channels));
	show_channel(channels);
	SHOW(lttng_disable_event(handle, NULL, "ros2"));
	show_rules(handle, "ros2");
	SHOW(lttng_destroy_session("one"));
	SHOW(lttng_destroy_session("one"));
	clear("one");
	free(channels);
	free(domains);
	lttng_destroy_handle(handle);
}

static void show_outputs(const char *session)
{
	struct lttng_snapshot_output_list *list = NULL;

	SHOW(lttng_snapshot_list_output(session, &list));
	for (struct lttng_snapshot_output *each;
	     (each = lttng_snapshot_output_list_get_next(list));)
		printf("output %u %s %s %" PRIu64 "\n", lttng_snapshot_output_get_id(each),
		       lttng_snapshot_output_get_name(each),
		       relative(lttng_snapshot_output_get_ctrl_url(each)),
		       lttng_snapshot_output_get_maxsize(each));
	lttng_snapshot_output_list_destroy(list);
}

static void take_snapshot(void)
{
	struct lttng_handle *handle = lttng_create_handle("two", &ust);
	struct lttng_snapshot_output *output = lttng_snapshot_output_create();

	SHOW(lttng_create_session_snapshot("two", NULL));
	SHOW(enable_all_but_two(handle));
	SHOW(lttng_snapshot_output_get_maxsize(output));
	SHOW(lttng_snapshot_output_set_name("shot", output));
	SHOW(lttng_snapshot_output_set_size(0, output));
	SHOW(lttng_snapshot_output_set_local_path("relative", output));
	SHOW(lttng_snapshot_output_set_ctrl_url(place("file://", "two"), output));
	SHOW(lttng_snapshot_add_output("two", output));
	SHOW(lttng_snapshot_add_output("two", output));
	show_outputs("two");
	show_sessions();
	SHOW(lttng_snapshot_record("two", NULL, 0));
	SHOW(lttng_start_tracing("two"));
	emit(10, 13);
	SHOW(lttng_snapshot_record("two", NULL, 0));
	SHOW(lttng_snapshot_del_output("two", output));
	SHOW(lttng_snapshot_del_output("two", output));
	show_outputs("two");
	SHOW(lttng_stop_tracing_no_wait("two"));
	SHOW(lttng_destroy_session_no_wait("two"));
	lttng_snapshot_output_destroy(output);
	lttng_destroy_handle(handle);
}

static void use_descriptor(void)
{
	struct lttng_session_descriptor *descriptor =
		lttng_session_descriptor_local_create(NULL, place("", "three"));
	struct lttng_domain zeroed = { .type = LTTNG_DOMAIN_UST }, *domains = NULL;
	struct lttng_destruction_handle *outcome = NULL;
	enum lttng_error_code result = LTTNG_ERR_UNK;
	const char *name = NULL;

	SHOW(lttng_session_descriptor_get_session_name(descriptor, &name));
	SHOW(lttng_create_session_ext(descriptor));
	SHOW(lttng_session_descriptor_get_session_name(descriptor, &name));
	SHOW(strncmp(name, "auto-", 5));

	struct lttng_handle *handle = lttng_create_handle(name, &zeroed);
	SHOW(enable(handle, "ctl:plain", NULL, NULL));
	SHOW(lttng_list_domains(name, &domains));
	printf("domain %d %d\n", domains->type, domains->buf_type);
	for (int attempt = 0; attempt < 2; attempt++) {
		SHOW(lttng_destroy_session_ext(name, &outcome));
		SHOW(lttng_destruction_handle_wait_for_completion(outcome, -1));
		SHOW(lttng_destruction_handle_get_result(outcome, &result));
		SHOW(result);
		lttng_destruction_handle_destroy(outcome);
	}
	free(domains);
	lttng_destroy_handle(handle);
	lttng_session_descriptor_destroy(descriptor);
}

static void use_logging(void)
{
	struct lttng_domain python = { .type = LTTNG_DOMAIN_PYTHON,
				       .buf_type = LTTNG_BUFFER_PER_UID },
			    *domains = NULL;
	struct lttng_handle *handle = lttng_create_handle("five", &python);
	struct lttng_event errors = { .name = "shop",
				      .loglevel_type = LTTNG_EVENT_LOGLEVEL_RANGE,
				      .loglevel = LTTNG_LOGLEVEL_PYTHON_ERROR };
	struct lttng_event *rules = NULL;

	SHOW(lttng_create_session("five", NULL));
	SHOW(lttng_enable_event(handle, &errors, NULL));
	SHOW(lttng_disable_event(handle, "shop", NULL));
	SHOW(lttng_list_events(handle, "", &rules));
	printf("rule %s %d %d\n", rules->name, rules->enabled, rules->loglevel);
	SHOW(lttng_list_domains("five", &domains));
	SHOW(domains[1].type);
	SHOW(lttng_destroy_session("five"));
	free(rules);
	free(domains);
	lttng_destroy_handle(handle);
}

static void use_kernel(void)
{
	struct lttng_domain kernel = { .type = LTTNG_DOMAIN_KERNEL,
				       .buf_type = LTTNG_BUFFER_GLOBAL };
	struct lttng_handle *handle = lttng_create_handle("four", &kernel);
	struct lttng_channel *channel = lttng_channel_create(&kernel);
	struct lttng_event *events = NULL;

	SHOW(lttng_create_session("four", NULL));
	SHOW(lttng_enable_channel(handle, channel));
	SHOW(enable(handle, "sched_switch", NULL, NULL));
	SHOW(lttng_list_tracepoints(handle, &events));
	SHOW(lttng_destroy_session("four"));
	lttng_channel_destroy(channel);
	lttng_destroy_handle(handle);
}

static void show_layouts(void)
{
	SHOW(sizeof(struct lttng_domain));
	SHOW(sizeof(struct lttng_handle));
	SHOW(sizeof(struct lttng_session));
	SHOW(sizeof(struct lttng_channel));
	SHOW(sizeof(struct lttng_event));
	SHOW(sizeof(struct lttng_event_field));
	SHOW(sizeof(struct lttng_event_context));
	SHOW(offsetof(struct lttng_event_context, u.perf_counter.name));
	SHOW(offsetof(struct lttng_event, attr.probe.symbol_name));
	SHOW(offsetof(struct lttng_channel, attr.tracefile_count));
	SHOW(LTTNG_ERR_NR);
}

/* Where furrow answers in its own way. Leaves the session "kept". */
static void try_refusals(void)
{
	struct lttng_handle *handle = lttng_create_handle("kept", &ust);
	struct lttng_event_context counter = { .ctx = LTTNG_EVENT_CONTEXT_PERF_THREAD_COUNTER,
					       .u.perf_counter = { PERF_TYPE_SOFTWARE,
								   PERF_COUNT_SW_PAGE_FAULTS,
								   "perf_thread_faults", "" } };
	struct lttng_event unterminated = { 0 };

	memset(unterminated.name, 'x', sizeof(unterminated.name));
	SHOW(lttng_create_session_live("live", "/here", 1000));
	SHOW(lttng_create_session("far", "net://"));
	SHOW(lttng_list_syscalls(NULL) < 0);
	SHOW(lttng_create_session("nowhere", "/dev/null/trace"));
	SHOW(lttng_create_session("kept", place("file://", "kept")));
	SHOW(lttng_enable_event(handle, &unterminated, NULL));
	SHOW(enable(handle, "\xff", NULL, NULL));
	SHOW(lttng_start_tracing(NULL));
	SHOW(lttng_destroy_session(NULL));
	SHOW(lttng_add_context(handle, &counter, NULL, NULL));
	SHOW(lttng_start_tracing("kept"));
	SHOW(lttng_data_pending("kept"));
	SHOW(enable_all_but_two(handle));
	show_rules(handle, "channel0");
	lttng_destroy_handle(handle);
}

static void *cycle(void *name)
{
	struct lttng_handle *handle = lttng_create_handle(name, &ust);

	for (int i = 0; i < 5; i++)
		if (lttng_create_session(name, NULL) || enable(handle, "none:*", NULL, NULL) ||
		    lttng_start_tracing(name) || lttng_destroy_session(name))
			abort();
	lttng_destroy_handle(handle);
	return NULL;
}

static void use_threads(void)
{
	static char names[][2] = { "a", "b", "c", "d" };
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		if (pthread_create(&threads[i], NULL, cycle, names[i]))
			abort();
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	show_sessions();
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	folder = argv[2];
	setvbuf(stdout, NULL, _IOLBF, 0);
	SHOW(lttng_session_daemon_alive());
	if (!strcmp(argv[1], "absent")) {
		puts(lttng_strerror(lttng_create_session("one", NULL)));
	} else if (!strcmp(argv[1], "refusals")) {
		try_refusals();
	} else if (!strcmp(argv[1], "kernel")) {
		use_kernel();
	} else if (!strcmp(argv[1], "threads")) {
		use_threads();
	} else {
		show_layouts();
		record();
		show_offered();
		take_snapshot();
		use_descriptor();
		use_logging();
	}
	return 0;
}
