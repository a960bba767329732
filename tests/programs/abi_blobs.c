/*
 * usage: abi_blobs MAJOR. A provider as LTTng-UST 2.16 lays it out, with a blob of each kind, put
 * together from the headers of 2.13.
 */
#include <lttng/tracepoint-types.h>
#include <lttng/ust-events.h>
#include <lttng/ust-ringbuffer-context.h>
#include <stdlib.h>

int lttng_ust_tracepoint_module_register(struct lttng_ust_tracepoint *const *sites, int count);
int lttng_ust_tracepoint_module_unregister(struct lttng_ust_tracepoint *const *sites);

struct blob_type {
	int kind;
	uint32_t struct_size;
	unsigned long size;
	const char *media_type;
};

static void probe(struct lttng_ust_event_common *event)
{
	struct lttng_ust_event_recorder *recorder = event->child;
	const struct lttng_ust_channel_buffer_ops *operations = recorder->chan->ops;
	struct lttng_ust_probe_ctx origin = { sizeof(origin), NULL };
	struct lttng_ust_ring_buffer_ctx record;

	lttng_ust_ring_buffer_ctx_init(&record, recorder, 6, 1, &origin);
	if (event->type != LTTNG_UST_EVENT_TYPE_RECORDER || operations->event_reserve(&record))
		abort();
	operations->event_write(&record, "\xff\0", 2, 1);
	operations->event_write(&record, "\3", 1, 1);
	operations->event_write(&record, "\1\0\2", 3, 1);
	operations->event_commit(&record);
}

int main(int argc, char **argv)
{
	const struct blob_type fixed = { 8, sizeof(fixed), 2, "image/png" };
	const struct blob_type variable = { 9, sizeof(variable), 0, NULL };
	const struct lttng_ust_type_integer length = {
		{ lttng_ust_type_integer }, sizeof(length), .size = 8, .base = 10
	};
	const struct lttng_ust_event_field *const fields[] = {
		&(struct lttng_ust_event_field){ .name = "fixed", .type = (const void *)&fixed },
		&(struct lttng_ust_event_field){
			.name = "_rest_length", .type = &length.parent, .nofilter = 1 },
		&(struct lttng_ust_event_field){ .name = "rest", .type = (const void *)&variable },
	};
	struct lttng_ust_probe_desc provider = { .provider_name = "later",
						 .nr_events = 1,
						 .major = atoi(argv[argc - 1]) };
	const struct lttng_ust_tracepoint_class class = { .fields = fields,
							  .nr_fields = 3,
							  .probe_callback = (void (*)(void))probe,
							  .signature = "" };
	const struct lttng_ust_event_desc *const event =
		&(struct lttng_ust_event_desc){ .event_name = "blobs",
						.probe_desc = &provider,
						.tp_class = &class };
	struct lttng_ust_tracepoint site = { sizeof(site), "later", "blobs", .signature = "" };
	struct lttng_ust_tracepoint *const sites = &site;

	provider.event_desc = &event;
	lttng_ust_tracepoint_module_register(&sites, 1);

	struct lttng_ust_registered_probe *handle = lttng_ust_probe_register(&provider);
	if (site.state)
		((void (*)(void *))site.probes->func)(site.probes->data);
	lttng_ust_probe_unregister(handle);
	lttng_ust_tracepoint_module_unregister(&sites);
	return !handle;
}
