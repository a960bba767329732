/* What the files of this folder share. A failed allocation sets `failed`, which ends the work. */
#pragma once

#include "analysis/activity/activity.h"
#include "analysis/activity/overhead.h"
#include "analysis/activity/table.h"
#include "base/util.h"

enum {
	ACTIVITY_MAX_NOTES = 32,
	/* The first names, one for each kind, stand for all those beyond the limit. */
	ACTIVITY_FIRST_NAME = 1,
};

enum activity_domain {
	ACTIVITY_USER,
	ACTIVITY_KERNEL,
	ACTIVITY_DOMAINS
};

enum activity_action {
	ACTIVITY_UNSEEN,
	ACTIVITY_NOTHING,
	ACTIVITY_ENTER,
	ACTIVITY_LEAVE,
	/* The rest describe state. */
	ACTIVITY_SWITCH,
	ACTIVITY_FORK,
	ACTIVITY_EXIT,
	ACTIVITY_TASK,
	ACTIVITY_DUMP_START,
	ACTIVITY_DUMP_END,
	ACTIVITY_PROCNAME,
	ACTIVITY_LOAD,
	ACTIVITY_BUILD_ID,
	ACTIVITY_UNLOAD,
};

/* What an event class means. The table in classes.c tells which `numbers` and `texts` it has. */
struct activity_class {
	enum activity_action action;
	enum activity_kind kind;
	enum activity_domain domain;
	uint32_t host;
	uint32_t name;	/* Of its slices, unless an address names them. */
	bool is_forked; /* A new thread returns from this call without having made it. */
	const struct ctf_field *pid, *tid, *pid_ns, *procname, *ip;
	const struct ctf_field *numbers[3], *texts[2];
};

struct activity_input {
	struct activity_class *classes;
	uint32_t capacity;
	enum activity_domain domain;
	uint32_t host;
	int64_t pid; /* Of a per-process trace. */
	const char *procname;
};

struct activity_frame {
	int64_t start;
	uint64_t address, call_site, self_ns, total_ns;
	uint32_t name, node;
	bool is_recursive, has_own_node;
};

struct activity_stack {
	struct activity_frame *frames;
	uint32_t depth, capacity;
	uint64_t too_deep; /* Open slices that have no frame. */
	/* The time, and the thread's `events`, up to which its frames have been charged. */
	int64_t time;
	uint64_t events;
};

struct activity_image {
	uint64_t base, size, bias;
	uint32_t path, build_id; /* Names. */
	uint32_t dump;		 /* The last that had it. */
};

struct activity_process {
	uint64_t key;
	uint32_t host;
	int64_t pid;
	struct activity_task *tasks;
	struct activity_image *images;
	uint32_t image_count, image_capacity, dump;
	struct activity_image program; /* As of the last whole dump. */
	uint32_t space;
	uint64_t layout; /* Changes when an address may have got another name. */
	bool has_unknown_address;
	char name[ACTIVITY_NAME_SIZE];
};

struct activity_task {
	struct activity_thread thread; /* First, so that one leads to the other. */
	uint64_t key, namespace;
	struct activity_process *process;
	struct activity_task *next, **link; /* Among those of the process. */
	/* Its last event in each domain. */
	struct activity_sighting {
		int64_t time;
		int32_t cpu;
	} seen[ACTIVITY_DOMAINS];
	uint64_t events; /* In user space. */
	/* The kernel's trace is about it, and does not only mention it. */
	bool is_followed;
	bool has_exited;
	struct activity_stack stacks[ACTIVITY_KINDS];
};

struct activity_label {
	char *text;
	const void *module;
	uint64_t offset;
	struct activity_totals totals;
};

/* What a node of the tree needs while it grows. */
struct activity_branch {
	struct activity_stalls *stalls;
	bool is_recursive;
};

struct activity {
	struct activity_options options;
	struct activity_event event;
	bool failed;

	struct activity_input *inputs;
	uint32_t input_capacity;

	struct activity_table hosts; /* By name: the number, plus one. */
	struct activity_table tasks, processes;
	struct activity_table running; /* By host and CPU: the tid, plus one. */
	struct activity_task *recent;
	uint32_t spaces;
	bool follows_some, has_guessed;

	/* By host, domain, process and CPU: when the last loss began, and when it ended. */
	struct activity_table loss_begins, loss_ends;
	int64_t loss_horizon[ACTIVITY_DOMAINS];

	struct activity_label *labels;
	uint32_t label_count, label_capacity;
	struct activity_table by_text, by_address;
	uint64_t layouts;
	struct symbols *symbols;
	bool lacks_symbols;
	uint32_t preempted, sleeping, blocked;

	struct activity_node *nodes;
	struct activity_branch *branches;
	uint32_t node_count, node_capacity, branch_capacity;
	struct activity_table children;
	/* The same by call site too, for those that are known to be in the parent. */
	struct activity_table calls;

	struct activity_overhead overhead;
	struct activity_summary summary;
	char *notes[ACTIVITY_MAX_NOTES];
};

/* Passes on what an allocation gave. */
static inline void *activity_check(struct activity *activity, void *memory)
{
	activity->failed |= !memory;
	return memory;
}

static inline bool activity_put(struct activity *activity, struct activity_table *table,
				uint64_t high, uint64_t low, uintptr_t value)
{
	const bool done = activity_table_put(table, high, low, value);

	activity->failed |= !done;
	return done;
}

/* Zero for a field that the class lacks. */
static inline uint64_t activity_number(const struct ctf_item *item, const struct ctf_field *field)
{
	return field ? ctf_number(item->cursor, field) : 0;
}

/* classes.c */

/* These fill in the entry of an input, and that of an event's class. Null if memory ran out. */
struct activity_input *activity_describe(struct activity *activity, const struct ctf_input *source);
const struct activity_class *activity_classify(struct activity *activity,
					       const struct ctf_item *item);

/* names.c */

bool activity_names_start(struct activity *activity);
/* `module` and `offset` tell namesakes apart. Zero if memory ran out. */
uint32_t activity_intern(struct activity *activity, enum activity_kind kind, const void *module,
			 uint64_t offset, const char *text, size_t length);
/* The same sentence is kept once. */
void activity_note(struct activity *activity, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* images.c */

enum activity_naming {
	ACTIVITY_AS_FUNCTION,
	/* These take return addresses. */
	ACTIVITY_AS_CALLER,
	ACTIVITY_AS_LOCKER,
	ACTIVITY_AS_SITE,
	ACTIVITY_NAMINGS
};

uint32_t activity_resolve(struct activity *activity, struct activity_process *process,
			  enum activity_naming naming, uint64_t address);

static inline uint32_t activity_lookup(struct activity *activity, struct activity_process *process,
				       enum activity_naming naming, uint64_t address)
{
	const uint64_t name =
		activity_table_find(&activity->by_address,
				    process->layout * ACTIVITY_NAMINGS + naming, address)
			->number;

	return LIKELY(name) ? (uint32_t)name : activity_resolve(activity, process, naming, address);
}

/* Takes an event of a state dump or of a library. True if it shows that there was an exec. */
bool activity_map(struct activity *activity, struct activity_process *process,
		  const struct activity_class *class, const struct ctf_item *item);

/* threads.c. Those that give a task give null if memory ran out. */

struct activity_task *activity_find_task(struct activity *activity,
					 const struct activity_class *class,
					 const struct ctf_item *item);
/* A thread that the kernel mentions. `pid` is zero or less if unknown. */
struct activity_task *activity_task_by_id(struct activity *activity, uint32_t host, int64_t pid,
					  int64_t tid);
/* The id now belongs to a new thread. */
void activity_forget_id(struct activity *activity, uint32_t host, int64_t tid);
void activity_name_task(struct activity_task *task, const struct ctf_item *item,
			const struct ctf_field *field);
void activity_name_process(struct activity_process *process, const char *text, size_t length);
/* Forgets some threads if there are too many. No task may be in use. */
void activity_limit_tasks(struct activity *activity);
void activity_free_tasks(struct activity *activity);

/* slices.c */

/* An entry or an exit. A name or an address of zero matches any. */
struct activity_edge {
	enum activity_kind kind;
	uint32_t name;
	int64_t time, result;
	uint64_t address, call_site;
};

void activity_enter(struct activity *activity, struct activity_task *task,
		    const struct activity_edge *edge);
void activity_leave(struct activity *activity, struct activity_task *task,
		    const struct activity_edge *edge);
/* Ends the open slices of a domain as unbalanced, at the thread's last event there. */
void activity_abandon(struct activity *activity, struct activity_task *task,
		      enum activity_domain domain);

/* tree.c */

/* Adds a node. Zero if there is no room. The first call makes the root. */
uint32_t activity_add_node(struct activity *activity, uint32_t parent, uint32_t name,
			   bool is_recursive);
void activity_settle_tree(struct activity *activity);
