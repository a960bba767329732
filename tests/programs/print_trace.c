/*
 * usage: print_trace print|read|skip METADATA STREAM...
 * Goes through the streams one after another. `read` and `skip` print only the number of events.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "analysis/print.h"
#include "base/util.h"

static struct tsdl schema;
static struct ctf_cursor cursor = { .schema = &schema };
static struct printer printer;
static struct print_cache cache;
static struct buffer out;
static size_t count;

static void require(bool holds, const char *what)
{
	if (!holds) {
		fprintf(stderr, "after %zu events: %s\n", count, what);
		exit(1);
	}
}

static const uint8_t *map(const char *path, size_t *size)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	require(fd >= 0 && !fstat(fd, &status), path);
	*size = status.st_size;

	const void *data = *size ? mmap(NULL, *size, PROT_READ, MAP_PRIVATE, fd, 0) : "";
	require(data != MAP_FAILED, path);
	return data;
}

static void flush(void)
{
	require(!out.size || fwrite(out.data, out.size, 1, stdout) == 1, "cannot write");
	out.size = 0;
}

static size_t pass_packet(const uint8_t *data, size_t left, char mode)
{
	require(ctf_read_head(&cursor, data, left), "bad head");

	const uint64_t content = cursor.head[TSDL_CONTENT_BITS].value;
	const uint64_t size = cursor.head[TSDL_PACKET_BITS].value / 8;

	require(cursor.position <= content && content <= size * 8 && size <= left, "bad sizes");
	for (cursor.limit = content; cursor.position < content; count++) {
		require(ctf_read_header(&cursor) && cursor.event, "bad header");
		require(mode == 's' ? ctf_skip_body(&cursor) : ctf_read_body(&cursor), "bad body");
		require(mode != 'p' || print_event(&printer, &cache, &cursor, &out), "bad line");
		if (out.size > 64 * KIB)
			flush();
	}
	return size;
}

int main(int argc, char **argv)
{
	struct error error;
	size_t size;

	require(argc > 2, "too few arguments");

	const uint8_t *data = map(argv[2], &size);
	require(tsdl_append(&schema, (const char *)data, size, &error), error.message);
	for (int i = 3; i < argc; i++) {
		data = map(argv[i], &size);
		for (size_t at = 0; at < size;)
			at += pass_packet(data + at, size - at, argv[1][0]);
	}
	flush();
	if (argv[1][0] != 'p')
		printf("%zu\n", count);
	return 0;
}
