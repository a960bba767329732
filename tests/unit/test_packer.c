#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/os.h"
#include "ctf/packer.h"
#include "unit.h"

static struct ctf_packer packer;

struct contents {
	uint64_t events;
	uint64_t discarded;
};

/* Each event of these tests starts with its size. */
static uint64_t count_events(const char *at, const char *end)
{
	uint64_t count = 0;

	for (uint32_t size; at < end; at += size, count++) {
		const uint8_t id = (uint8_t)*at;

		at += id == CTF_ID_EXTENDED ? CTF_EXTENDED_HEADER
		      : id == CTF_ID_MEDIUM ? CTF_MEDIUM_HEADER
					    : CTF_COMPACT_HEADER;
		memcpy(&size, at, sizeof(size));
	}
	assert_ptr_equal(at, end);
	return count;
}

static struct contents check_file(const struct ctf_stream *stream)
{
	AUTO_CLOSE int directory = os_open_directory(AT_FDCWD, stream->trace->folder.path);
	AUTO_CLOSE int fd = openat(directory, stream->name, O_RDONLY);
	AUTO_FREE char *data = malloc(stream->size + 1);
	struct ctf_packet_header header, previous = { .sequence = UINT64_MAX };
	struct contents contents = { 0 };
	uint64_t at = 0;

	assert_int_equal(read(fd, data, stream->size + 1), stream->size);
	for (; at < stream->size; at += header.packet_bits / 8, previous = header) {
		memcpy(&header, data + at, sizeof(header));
		assert_int_equal(header.magic, CTF_MAGIC);
		assert_int_equal(header.sequence, previous.sequence + 1);
		assert_true(previous.end <= header.begin && header.begin <= header.end);
		assert_true(!at || previous.begin < header.begin);
		assert_true(at ? header.discarded >= previous.discarded : !header.discarded);
		assert_true(at % CTF_PAGE + header.packet_bits / 8 <= CTF_PAGE || !(at % CTF_PAGE));
		contents.events += count_events(data + at + sizeof(header),
						data + at + header.content_bits / 8);
		contents.discarded = header.discarded;
	}
	assert_int_equal(at, stream->size);
	return contents;
}

static uint64_t write_some(struct ctf_stream *stream)
{
	const uint32_t limits[] = { 40, 40, 40, 40, 3000, 9000, 400000 };
	const uint32_t limit = limits[random_below(COUNT_OF(limits))];
	const uint64_t count = random_below(200000 / limit + 3);
	const uint64_t pace = random_below(4) ? 1000 : 1;

	ctf_packer_begin(&packer, stream, 0);
	for (uint64_t i = 0; i < count; i++) {
		const uint32_t size = 4 + (uint32_t)random_below(limit);
		const uint64_t time = packer.time + random_below(random_below(50) ? pace : 1 << 26);
		char *event = ctf_packer_event(&packer, (uint32_t)random_below(300), time, size);

		memset(mempcpy(event, &size, sizeof(size)), 'x', size - sizeof(size));
	}
	ctf_packer_finish(&packer, true);
	return count;
}

static void limit_file_size(rlim_t size)
{
	struct rlimit limit;

	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = SMALLER(size, limit.rlim_max);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static void a_file_is_whole_and_exact_after_any_short_write(void **state)
{
	char root[] = "packer-XXXXXX";
	const struct ctf_origin origin = { 0 };
	struct ctf_metadata metadata;
	struct ctf_trace trace;
	struct ctf_stream stream = { .trace = &trace, .name = "stream" };
	uint64_t emitted = 0;
	struct error error;

	(void)state;
	signal(SIGXFSZ, SIG_IGN);
	ctf_metadata_init(&metadata, &origin, (struct ctf_owner){ 0 });
	assert_true(mkdtemp(root) && !rmdir(root) &&
		    ctf_trace_init(&trace, &metadata, NULL, root) &&
		    ctf_trace_sync(&trace, &error));
	for (int round = 0; round < 100; round++) {
		limit_file_size(random_below(2) ? stream.size + random_below(100000)
						: RLIM_INFINITY);
		emitted += write_some(&stream);
		limit_file_size(RLIM_INFINITY);
		if (stream.size)
			assert_int_equal(check_file(&stream).events, packer.outcome.written);
	}
	emitted += write_some(&stream);

	const struct contents contents = check_file(&stream);
	assert_true(contents.events > 1000 && contents.discarded > 1000);
	assert_int_equal(contents.discarded, packer.outcome.unwritten);
	assert_int_equal(contents.events + contents.discarded, emitted);
	ctf_trace_free(&trace);
	os_remove_tree(AT_FDCWD, root);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_is_whole_and_exact_after_any_short_write),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
