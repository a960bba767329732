/*
 * Every size and offset that two processes must agree on, checked by each compiler that builds
 * furrow. i386 aligns 64-bit integers to 4 bytes and others to 8, so no member may rely on padding.
 */
#include "shm/class_wire.h"
#include "shm/state.h"

#define SIZE(type, size) _Static_assert(sizeof(struct type) == (size), "the layout is fixed")
#define AT(type, member, offset) \
	_Static_assert(offsetof(struct type, member) == (offset), "the layout is fixed")

/* An atomic that takes a lock would take one that other processes cannot see. */
_Static_assert(ATOMIC_INT_LOCK_FREE == 2 && ATOMIC_LLONG_LOCK_FREE == 2,
	       "furrow needs a processor with 64-bit atomic instructions");
_Static_assert(_Alignof(shared_u64) == 8, "the layout is fixed");

SIZE(shm_magic, 8);
AT(shm_magic, version, 4);

SIZE(shm_gate, 256);
AT(shm_gate, state, 8);
AT(shm_gate, ended, 12);
AT(shm_gate, sleeping, 128);
AT(shm_gate, doorbell, 132);
AT(shm_gate, progress, 136);

SIZE(shm_record, 16);
AT(shm_record, tag, 4);
AT(shm_record, time, 8);

SIZE(ring_progress, 48);
AT(ring_progress, cleared, 8);
AT(ring_progress, losses_seen, 16);
AT(ring_progress, unreported_losses, 40);

SIZE(shm_ring, 256);
AT(shm_ring, owner, 8);
AT(shm_ring, backed, 16);
AT(shm_ring, lost, 64);
AT(shm_ring, tail, 128);
AT(shm_ring, progress, 136);

SIZE(ring_geometry, 24);
AT(ring_geometry, block_count, 8);
AT(ring_geometry, ring_count, 12);
AT(ring_geometry, overwrite, 16);
AT(ring_geometry, catalogue_size, 20);

SIZE(shm_rings, 4352);
AT(shm_rings, geometry, 8);
AT(shm_rings, pid, 32);
AT(shm_rings, token, 40);
AT(shm_rings, process_name, 48);
AT(shm_rings, largest_lost, 64);
AT(shm_rings, catalogue_used, 72);
AT(shm_rings, joined, 80);
AT(shm_rings, crashes, 84);
AT(shm_rings, crashes_seen, 88);
AT(shm_rings, buckets, 256);
AT(shm_rings, rings, 4352);

SIZE(shm_catalogue_entry, 16);
AT(shm_catalogue_entry, size, 4);
AT(shm_catalogue_entry, hash, 8);
AT(shm_catalogue_entry, description, 16);

SIZE(shm_unrecorded, 16);
AT(shm_unrecorded, count, 8);

SIZE(shm_process, 512);
AT(shm_process, wake, 8);
AT(shm_process, done, 12);
AT(shm_process, pid, 16);
AT(shm_process, flags, 20);
AT(shm_process, name, 24);
AT(shm_process, unrecorded, 48);
AT(shm_process, problem, 176);
AT(shm_process, unrecorded_elsewhere, 432);

SIZE(shm_manifest_entry, 8);
AT(shm_manifest_entry, loaded, 4);

SIZE(state_header, 16);
AT(state_header, generation, 8);

SIZE(state_item, 8);
AT(state_item, size, 4);

SIZE(state_session, 16);
AT(state_session, active, 8);
AT(state_session, statedump, 12);

SIZE(state_track, 4);
AT(state_track, values, 4);

SIZE(state_channel, 48);
AT(state_channel, geometry, 8);
AT(state_channel, cpus, 32);
AT(state_channel, flags, 36);
AT(state_channel, blocking_timeout_us, 40);

SIZE(state_rule, 4);
AT(state_rule, pattern, 4);

SIZE(wire_class, 24);
AT(wire_class, level, 20);

SIZE(wire_field, 16);
AT(wire_field, count, 4);
AT(wire_field, place, 8);
AT(wire_field, label_count, 12);

SIZE(wire_label, 16);
AT(wire_label, last, 8);
