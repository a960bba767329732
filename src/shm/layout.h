/*
 * The files that applications and the daemon map together. This is a binary interface between
 * releases, and between 32-bit and 64-bit programs: docs/architecture.md describes it, and
 * fixed_layout.c pins it.
 * Each field names its writer. The daemon trusts nothing that an application can write.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define SHM_VERSION 1

typedef _Atomic uint32_t shared_u32;
typedef _Atomic uint64_t shared_u64 __attribute__((aligned(8)));

struct shm_magic {
	uint32_t kind;
	uint32_t version;
};

enum {
	SHM_KIND_STATE = 0x74537246,   /* "FrSt" */
	SHM_KIND_GATE = 0x61477246,    /* "FrGa" */
	SHM_KIND_RINGS = 0x69527246,   /* "FrRi" */
	SHM_KIND_PROCESS = 0x72507246, /* "FrPr" */
};

/*
 * A session's gate. The daemon writes it; applications map it read-only. The file is locked, as a
 * process file is, for as long as the daemon lives.
 */

#define GATE_FILE "gate"

enum gate_state {
	GATE_CLOSED,
	GATE_TICKS,	/* Record, and stamp with the cycle counter. */
	GATE_MONOTONIC, /* Record, and stamp with CLOCK_MONOTONIC. */
};

struct shm_gate {
	struct shm_magic magic;
	shared_u32 state;
	shared_u32 ended;
	/* On a cache line apart from `state`, which every event reads. */
	_Alignas(128) shared_u32 sleeping;
	shared_u32 doorbell;
	/* Goes up, with a wake-up, when a blocking channel gets room or the gate closes. */
	shared_u32 progress;
};

/*
 * A record: this header, the fixed part that its class describes, and then for each piece a 32-bit
 * size and that many bytes. Records start on multiples of 8, and end before their block does.
 * The size RECORD_PADDING, or too little room for a header, marks the rest of the block as padding.
 */
struct shm_record {
	uint32_t size; /* With this header, without padding. */
	uint32_t tag;
	uint64_t time;
};

enum {
	RECORD_ALIGNMENT = 8,
	RECORD_CLASS_BITS = 18,
	RECORD_CLASS_MASK = (1 << RECORD_CLASS_BITS) - 1,
	/* In a spare ring these bits are the CPU; in others the writer's mark, or zero. */
	RECORD_CPU_SHIFT = RECORD_CLASS_BITS,
	RECORD_CPU_MASK = (1 << 13) - 1,
	/* Room for 4 MiB of data beside other fields. */
	RECORD_MAX_SIZE = (4 << 20) + (64 << 10),
};
/* Not zero, which is what damage most often leaves. */
#define RECORD_PADDING UINT32_C(0x64615046) /* "FPad" */
#define RECORD_MONOTONIC UINT32_C(0x80000000)

enum ring_loss {
	RING_LOSS_FULL,
	RING_LOSS_TOO_LARGE,
	RING_LOSS_NO_MEMORY, /* For the ring, a spare ring or the class. */
	RING_LOSS_CAUSES
};

/* The owner of a spare ring that has no process file, and so can never be proven dead. */
#define RING_OWNER_UNKNOWN UINT64_MAX

/* How far the daemon has got with a ring, for the daemon after it. */
struct ring_progress {
	uint64_t position;
	uint64_t cleared; /* What lies before this position is not to be shown again. */
	uint64_t losses_seen[RING_LOSS_CAUSES];
	uint64_t unreported_losses;
};

/* Positions count bytes and never wrap; position p lies at offset p modulo the ring's size. */
struct shm_ring {
	/* Writers. */
	_Alignas(128) shared_u64 head;
	shared_u64 owner; /* Spare rings: the token of the process that is writing, or zero. */
	shared_u32 backed;
	_Alignas(64) shared_u64 lost[RING_LOSS_CAUSES];
	/* The daemon. */
	_Alignas(128) shared_u64 tail;
	struct ring_progress progress;
};

struct ring_geometry {
	uint64_t block_size;  /* A power of two: the sub-buffer size. */
	uint32_t block_count; /* A power of two, at least 2. */
	uint32_t ring_count;
	uint32_t overwrite;
	uint32_t catalogue_size; /* Zero for a spare ring, which uses that of its set. */
};

enum {
	CATALOGUE_BUCKETS = 1024,
	CATALOGUE_UNIT = 32, /* A class's id is its offset in these units. */
	CATALOGUE_SIZE = CATALOGUE_UNIT << RECORD_CLASS_BITS,
	MAX_SPARE_RINGS = 1024,
};

/* A ring file: this, the rings' data from a multiple of 64 KiB, and the catalogue's entries. */
struct shm_rings {
	/* Whoever makes the file. The geometry is for rescue tools; others know it already. */
	struct shm_magic magic;
	struct ring_geometry geometry;
	int32_t pid;
	uint32_t reserved;
	uint64_t token;
	char process_name[16];
	/* Writers. */
	shared_u64 largest_lost; /* Its size, shifted left by RECORD_CLASS_BITS, and its class. */
	shared_u64 catalogue_used;
	shared_u32 joined; /* Counts the processes that have taken a mark. */
	shared_u32 crashes;
	/* The daemon. */
	shared_u32 crashes_seen;
	_Alignas(256) shared_u32 buckets[CATALOGUE_BUCKETS];
	struct shm_ring rings[];
};

struct shm_catalogue_entry {
	uint32_t next; /* The id of the next entry in its bucket, or zero. */
	uint32_t size;
	uint64_t hash;
	char description[];
};

/*
 * A process file, named by its token in hex. The process lives for as long as the file is locked.
 * The header fits the smallest non-zero `ulimit -f`; manifest entries follow it.
 */

enum {
	PROCESS_NO_THREAD = 1, /* It will not take up changes. */
	PROCESS_NO_RSEQ = 2,
	PROCESS_UNRECORDED_SLOTS = 8,
};

struct shm_process {
	struct shm_magic magic;
	shared_u32 wake; /* Daemons add one when they have published a change. */
	/* The process. */
	shared_u32 done; /* The value that `wake` had before it last read the state. */
	int32_t pid;
	shared_u32 flags;
	char name[16];
	uint64_t unused; /* Not zero in the files of earlier releases. */
	/* Events for channels whose rings it could not map. */
	struct shm_unrecorded {
		shared_u64 channel;
		shared_u64 count;
	} unrecorded[PROCESS_UNRECORDED_SLOTS];
	char problem[256];		 /* What it could not do, as a sentence. */
	shared_u64 unrecorded_elsewhere; /* In the channels that found no slot. */
	char reserved[72];
};

/* The event classes of one executable or library: each a 32-bit size and a description. */
struct shm_manifest_entry {
	uint32_t size; /* Of what follows. */
	uint32_t loaded;
};

#define LOAD(word) atomic_load_explicit(&(word), memory_order_relaxed)
#define STORE(word, value) atomic_store_explicit(&(word), value, memory_order_relaxed)
#define LOAD_ACQUIRE(word) atomic_load_explicit(&(word), memory_order_acquire)
#define STORE_RELEASE(word, value) atomic_store_explicit(&(word), value, memory_order_release)

static inline _Bool shm_magic_is(struct shm_magic magic, uint32_t kind)
{
	return magic.kind == kind && magic.version == SHM_VERSION;
}
