#include <inttypes.h>

#include "base/buffer.h"
#include "kernel/dialect.h"
#include "kernel/mount.h"
#include "kernel/translator.h"
#include "kernel_formats.h"
#include "shm/class.h"

/* After the others. */
#include "unit.h"

#define PUT(type, offset, value) memcpy(record + (offset), &(type){ value }, sizeof(type))
#define PUT_TEXT(offset, text) memcpy(record + (offset), text, sizeof(text))
#define PLACE(offset, size) ((size) << 16 | (offset))

static int32_t process_of(void *context, int32_t tid)
{
	(void)context;
	return tid / 10 * 10;
}

static uint64_t show_integer(struct buffer *text, const struct furrow_field *field, const char *at)
{
	const int unused = 64 - 8 * field->size;
	uint64_t value = 0;

	memcpy(&value, at, field->size);
	if (field->type == FURROW_TYPE_SIGNED)
		buffer_printf(text, "%" PRId64, (int64_t)(value << unused) >> unused);
	else if (field->flags & FURROW_FLAG_HEX)
		buffer_printf(text, "0x%" PRIx64, value);
	else
		buffer_printf(text, "%" PRIu64, value);
	return value;
}

static void assert_shows(const struct kernel_translator *translator, const char *record,
			 size_t size, const char *expected)
{
	struct kernel_values values = { .process_of = process_of };
	const struct furrow_piece *piece = values.pieces;
	const char *scalar = values.scalars;
	AUTO_BUFFER struct buffer text = { 0 };
	uint64_t last = 0;

	assert_true(kernel_translate(translator, record, size, &values));
	for (const struct furrow_field *field = translator->event.fields; field->name; field++) {
		buffer_printf(&text, "%s%s=", text.size ? " " : "", field->name);
		if (field->shape == FURROW_SHAPE_SCALAR) {
			last = show_integer(&text, field, scalar);
			scalar += field->size;
			continue;
		}
		if (field->shape == FURROW_SHAPE_STRING) {
			buffer_append(&text, piece->data, piece->size);
		} else {
			assert_int_equal(piece->size / field->size,
					 field->shape == FURROW_SHAPE_ARRAY ? field->count : last);
			for (size_t i = 0; i < piece->size; i += field->size) {
				show_integer(&text, field, (const char *)piece->data + i);
				buffer_printf(&text, ",");
			}
		}
		piece++;
	}
	assert_int_equal(scalar - values.scalars, translator->scalar_size);
	assert_int_equal(piece - values.pieces, translator->piece_count);
	assert_string_equal(text.data, expected);
}

static void close_translator(struct kernel_translator **translator)
{
	kernel_translator_close(*translator);
}

#define AUTO_TRANSLATOR __attribute__((cleanup(close_translator))) struct kernel_translator *

static struct kernel_translator *compile(const char *name, const char *call, const char *format,
					 const char *probe, uint32_t buffers)
{
	struct error error = { 0 };
	struct kernel_translator *translator =
		kernel_translator_compile(&(struct kernel_event){ .name = name, .call = call },
					  format, probe, buffers, &error);

	assert_string_equal(error.message, "");
	assert_int_equal(translator->id, 77);
	return translator;
}

static void tracepoints_have_lttngs_names(void **state)
{
	static const char *const rows[][3] = {
		{ "irq", "softirq_entry", "irq_softirq_entry" },
		{ "irq", "irq_handler_entry", "irq_handler_entry" },
		{ "kmem", "mm_page_alloc", "kmem_mm_page_alloc" },
		{ "kmem", "kmem_cache_alloc", "kmem_cache_alloc" },
		{ "timer", "hrtimer_start", "timer_hrtimer_start" },
		{ "power", "cpu_idle", "power_cpu_idle" },
		{ "net", "netif_rx", "net_if_rx" },
		{ "skb", "kfree_skb", "skb_kfree" },
		{ "skb", "consume_skb", "skb_consume" },
		{ "btrfs", "btrfs_alloc_extent_state", "btrfs_alloc_extent_state" },
		{ "other", "softirq_entry", "softirq_entry" },
	};
	char name[KERNEL_NAME_SIZE];

	(void)state;
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		assert_true(kernel_dialect_name(rows[i][0], rows[i][1], name));
		assert_string_equal(name, rows[i][2]);
	}
}

static void the_scheduler_has_lttngs_fields(void **state)
{
	AUTO_TRANSLATOR change = compile("sched_switch", NULL, SWITCH_FORMAT, NULL, 0);
	AUTO_TRANSLATOR birth = compile("sched_process_fork", NULL, FORK_FORMAT, NULL, 0);
	char record[40] = { 0 };

	(void)state;
	PUT_TEXT(8, "sh\0left over");
	PUT(int32_t, 24, 42);
	PUT(int32_t, 28, 49);
	PUT(int64_t, 32, 2);
	assert_shows(change, record, 40, "prev_comm=sh prev_tid=42 prev_prio=-51 prev_state=2");
	PUT(int64_t, 32, 256);
	assert_shows(change, record, 40, "prev_comm=sh prev_tid=42 prev_prio=-51 prev_state=0");
	PUT(int32_t, 8, 11);
	PUT(int32_t, 12, 23);
	assert_true(birth->needs_processes);
	assert_shows(birth, record, 16, "parent_tid=11 parent_pid=10 child_tid=23 child_pid=20");
}

static void a_block_requests_letters_become_bits(void **state)
{
	static const struct {
		const char *letters;
		unsigned flags;
	} rows[] = { { "R", 4 },     { "RAM", 76 }, { "FWFS", 1569 }, { "F", 256 }, { "FS", 288 },
		     { "FF", 1280 }, { "D", 2 },    { "DE", 129 },    { "N", 0 },   { "", 0 } };
	AUTO_TRANSLATOR issue = compile("block_rq_issue", NULL, REQUEST_FORMAT, NULL, 0);
	char record[32] = { 0 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(rows); i++)
		assert_int_equal(
			kernel_dialect_request_flags(rows[i].letters, strlen(rows[i].letters)),
			rows[i].flags);
	PUT(int32_t, 4, 9);
	PUT_TEXT(8, "WS");
	PUT_TEXT(16, "dd");
	assert_shows(issue, record, 32, "rwbs=33 tid=9 comm=dd");
}

static void other_tracepoints_keep_their_fields_and_stay_in_the_record(void **state)
{
	AUTO_TRANSLATOR shapes = compile("shapes", NULL, SHAPES_FORMAT, NULL, 0);
	struct kernel_values values;
	char record[60] = { 0 };

	(void)state;
	PUT(uint64_t, 8, 0xbeef);
	PUT(uint32_t, 16, PLACE(44, 3));
	PUT(uint32_t, 20, PLACE(47 - 24, 3));
	PUT(uint32_t, 24, PLACE(50, 9));
	PUT(uint32_t, 28, PLACE(59, 1));
	PUT(int16_t, 32, -2);
	PUT_TEXT(39, "\1end\0ab\0cd");
	PUT(uint32_t, 50, 70000);
	record[59] = 3;
	assert_shows(shapes, record, sizeof(record),
		     "page=0xbeef name=ab near=cd _words_length=2 words=70000,0, _mask_length=1 "
		     "mask=0x3, pair=-2,0, odd=0x0,0x0,0x0, page_2=1 rest=end");
	for (size_t size = 0; size < sizeof(record); size++)
		assert_false(kernel_translate(shapes, record, size, &values));
}

static void paths_come_from_the_event_or_from_a_probe(void **state)
{
	const char *name = "syscall_entry_openat";
	AUTO_TRANSLATOR recent = compile(name, "openat", OPENAT_FORMAT, NULL, 0);
	AUTO_TRANSLATOR old = compile(name, "openat", FORMAT(OPENAT_ARGUMENTS), NULL, 0);
	AUTO_TRANSLATOR probed =
		compile(name, "openat", FORMAT(OPENAT_ARGUMENTS), OPENAT_PROBE_FORMAT, 0);
	char record[48] = { 0 };

	(void)state;
	PUT(uint64_t, 16, 0xffffff9c);
	PUT(uint64_t, 24, 0x1000);
	PUT(uint64_t, 32, 0xdead0007);
	PUT(uint32_t, 40, PLACE(44, 3));
	PUT_TEXT(44, "/a");
	assert_null(recent->path_fetches);
	assert_shows(recent, record, 48, "dfd=-100 filename=/a mode=7");
	assert_shows(old, record, 40, "dfd=-100 filename=0x1000 mode=7");
	assert_string_equal(old->path_fetches,
			    "dfd=$dfd:u64 __filename_val=+0($filename):ustring mode=$mode:u64");
	PUT(uint64_t, 8, 3);
	PUT(uint32_t, 16, PLACE(44, 3));
	PUT(uint64_t, 20, 6);
	assert_null(probed->path_fetches);
	assert_shows(probed, record, 48, "dfd=3 filename=/a mode=6");
}

static void data_is_kept_only_as_far_as_asked(void **state)
{
	const struct kernel_event event = { .name = "syscall_entry_write", .call = "write" };
	AUTO_TRANSLATOR plain = compile(event.name, event.call, WRITE_FORMAT, NULL, 0);
	AUTO_TRANSLATOR asked = compile(event.name, event.call, WRITE_FORMAT, NULL, 2);
	AUTO_TRANSLATOR unknown = compile("syscall_entry_later", "later", WRITE_FORMAT, NULL, 2);
	char record[48] = { 0 };
	struct error error;

	(void)state;
	PUT(uint32_t, 40, PLACE(44, 3));
	PUT_TEXT(44, "abc");
	assert_shows(plain, record, 48, "fd=0 buf=0x0 count=0");
	assert_shows(unknown, record, 48, "fd=0 buf=0x0 count=0");
	assert_shows(asked, record, 48,
		     "fd=0 buf=0x0 _buf_data_length=2 buf_data=0x61,0x62, count=0");
	assert_null(kernel_translator_compile(&event, FORMAT(WRITE_ARGUMENTS), NULL, 2, &error));
	assert_non_null(strstr(error.message, "syscall_user_buf_size"));
}

static void a_bad_format_is_refused(void **state)
{
	static const char *const formats[] = { "", "name: x\nprint fmt: \"\"\n",
					       FORMAT(FIELD("int far", 70000, 4, 1)) };
	struct error error;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		assert_null(kernel_translator_compile(&(struct kernel_event){ .name = "x" },
						      formats[i], NULL, 0, &error));
		assert_string_equal(error.code, "unsupported");
	}
}

static bool count_if_valid(void *count, const struct kernel_event *event)
{
	static char description[64 << 10];
	struct error error = { 0 };
	struct class_description class;
	AUTO_TRANSLATOR translator =
		kernel_translator_open(event, &(struct kernel_translator_options){ 0 }, &error);

	assert_string_equal(error.message, "");
	assert_true(class_decode(&class, description,
				 class_encode(&translator->event, &(struct class_contexts){ 0 },
					      description, sizeof(description))));
	class_description_free(&class);
	++*(size_t *)count;
	return true;
}

static void every_format_of_this_kernel_makes_a_class(void **state)
{
	struct error error;

	(void)state;
	if (!kernel_tracefs_path(&error)) {
		print_message("%s\n", error.message);
		skip();
	}
	for (enum kernel_rule_type type = KERNEL_TRACEPOINT; type <= KERNEL_SYSCALL; type++) {
		AUTO_KERNEL_INVENTORIES struct kernel_inventories inventories = { 0 };
		size_t count = 0;

		assert_true(kernel_events_match(
			&inventories, &(struct kernel_rule){ .type = type, .pattern = "*" },
			count_if_valid, &count, &error));
		assert_true(count > 100);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tracepoints_have_lttngs_names),
		cmocka_unit_test(the_scheduler_has_lttngs_fields),
		cmocka_unit_test(a_block_requests_letters_become_bits),
		cmocka_unit_test(other_tracepoints_keep_their_fields_and_stay_in_the_record),
		cmocka_unit_test(paths_come_from_the_event_or_from_a_probe),
		cmocka_unit_test(data_is_kept_only_as_far_as_asked),
		cmocka_unit_test(a_bad_format_is_refused),
		cmocka_unit_test(every_format_of_this_kernel_makes_a_class),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
