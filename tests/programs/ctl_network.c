/* usage: ctl_network URL. Makes networked sessions through liblttng-ctl, and lists them. */
#include <lttng/lttng.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) \
	do { \
		const int status = (call); \
		if (status < 0) { \
			fprintf(stderr, "%s: %s\n", #call, lttng_strerror(status)); \
			exit(1); \
		} \
	} while (0)

static void show_snapshot_output(const char *url)
{
	struct lttng_snapshot_output *output = lttng_snapshot_output_create();
	struct lttng_snapshot_output_list *list;

	CHECK(lttng_create_session_snapshot("flight", NULL));
	CHECK(lttng_snapshot_output_set_network_url(url, output));
	CHECK(lttng_snapshot_add_output("flight", output));
	lttng_snapshot_output_destroy(output);
	CHECK(lttng_snapshot_list_output("flight", &list));
	output = lttng_snapshot_output_list_get_next(list);
	printf("%s %s\n", lttng_snapshot_output_get_ctrl_url(output),
	       lttng_snapshot_output_get_data_url(output));
	lttng_snapshot_output_list_destroy(list);
}

int main(int argc, char **argv)
{
	struct lttng_session_descriptor *descriptor;
	struct lttng_session *sessions;

	if (argc != 2)
		return 2;
	CHECK(lttng_create_session("far", argv[1]));
	CHECK(lttng_create_session_live("live", argv[1], 2000));
	descriptor = lttng_session_descriptor_live_network_create("described", argv[1], NULL, 3000);
	CHECK(lttng_create_session_ext(descriptor) == LTTNG_OK ? 0 : -LTTNG_ERR_UNK);
	lttng_session_descriptor_destroy(descriptor);

	const int count = lttng_list_sessions(&sessions);
	for (int i = 0; i < count; i++)
		printf("%s %s %u\n", sessions[i].name, sessions[i].path,
		       sessions[i].live_timer_interval);
	free(sessions);
	show_snapshot_output(argv[1]);
	return 0;
}
