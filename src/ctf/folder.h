/*
 * A directory that belongs to one writer. It is made when it is first needed, and beside the wanted
 * name if that is taken, so that no earlier trace is ever overwritten. It holds no descriptor.
 * One thread at a time.
 */
#pragma once

#include "base/error.h"
#include "ctf/sink.h"

struct ctf_folder {
	struct ctf_folder *parent; /* If there is one, `wanted` is relative to it. */
	struct ctf_sink *sink;	   /* Optional, and inherited from the parent. */
	char *wanted;
	char *path;	  /* Null until it is made. */
	char *note;	  /* Optional: PATH_MAX bytes that always have the path too, or nothing. */
	bool yields_note; /* It shares the note, and uses it only while that is empty. */
};

/* `wanted` is a format. An empty one means the parent itself. */
bool ctf_folder_init(struct ctf_folder *folder, struct ctf_folder *parent, const char *wanted, ...)
	__attribute__((format(printf, 3, 4)));
void ctf_folder_free(struct ctf_folder *folder);

/* Makes it, unless that was done and it is still there. */
bool ctf_folder_make(struct ctf_folder *folder, struct error *error);

/* For when it has been moved or removed: the next use makes a new one. */
void ctf_folder_forget(struct ctf_folder *folder);

/* Like mkdir -p. */
bool make_directories(const char *path, struct error *error);
