/* Declares events that their owner registers by hand, and records with an `ip` of its choice. */
#pragma once

/* The field macros, without the constructors that register a module's events. */
#define FURROW_DISABLE
#include <furrow.h>

#define LEVEL_DEBUG_FUNCTION 12
#define LEVEL_DEBUG_LINE 13

/* clang-format off */

/*
 * Defines `NAME_event`, and `record_NAME(ip, fields..., 0)`. `chain` is the fields side by side,
 * with no commas.
 */
#define OWN_EVENT(id, full_name, its_level, chain) \
	static const struct furrow_field id##_fields[] = FURROW_DESCRIBE_(chain); \
	static struct furrow_event id##_event = { \
		.name = (full_name), .fields = id##_fields, .level = (its_level) \
	}; \
	FURROW_INLINE_ void record_##id(const void *ip, FURROW_PARAMETERS_(chain)) \
	{ \
		FURROW_RECORD_(&id##_event, ip, chain) \
	}

#define IS_ON(id) (__atomic_load_n(&id##_event.enabled, __ATOMIC_RELAXED) != 0)

/* Takes: name, ip, fields... */
#define RECORD(id, ...) (IS_ON(id) ? record_##id(__VA_ARGS__, 0) : (void)0)

/* The fields that the providers which describe an ELF image have in common. */
#define IMAGE_BASE_FIELD FURROW_HEX(uintptr_t, baddr)
#define IMAGE_RANGE_FIELDS IMAGE_BASE_FIELD FURROW_INT(uint64_t, memsz)
#define IMAGE_HAS_FIELDS FURROW_INT(uint8_t, has_build_id) FURROW_INT(uint8_t, has_debug_link)
#define BUILD_ID_FIELDS \
	IMAGE_BASE_FIELD \
	(SEQUENCE, (const uint8_t *bytes, size_t size, ), "build_id", FURROW_FLAG_HEX, bytes, \
	 uint8_t, size, size_t)
#define DEBUG_LINK_FIELDS IMAGE_BASE_FIELD FURROW_INT(uint32_t, crc) FURROW_STRING(filename)

/* clang-format on */

/* Follows the event that announced a struct image. */
#define RECORD_IMAGE_DETAILS(build_id_event, debug_link_event, ip, image) \
	do { \
		if ((image)->build_id_size) \
			RECORD(build_id_event, ip, (image)->base, (image)->build_id, \
			       (image)->build_id_size); \
		if (*(image)->debug_file) \
			RECORD(debug_link_event, ip, (image)->base, (image)->debug_crc, \
			       (image)->debug_file); \
	} while (0)
