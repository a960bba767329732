/*
 * Stands between the store and the system: fails or "kills" at the Nth change to the disk, and
 * knows what a power cut would lose. Syncs are only noted.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum fault {
	FAULT_KILL, /* Nothing reaches the disk from then on. */
	FAULT_FULL, /* That one call fails. */
};

/* A step of zero is none. */
void faults_plan(enum fault fault, unsigned step);
bool faults_struck(void);

bool faults_is_unsynced(ino_t inode);
void faults_forget_unsynced(void);

/* If set, is called before the store records a position. */
extern void (*faults_before_record)(void);
