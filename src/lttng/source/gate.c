#include "lttng/source/gate.h"

#include <poll.h>

#include "base/util.h"

/* A thread that left a probe by longjmp stays counted, and must not hang the program. */
enum {
	PATIENCE_MS = 10000
};

static THREAD_LOCAL struct {
	unsigned number; /* From 1; picks the lane. */
	int *ticket;	 /* Of the outermost probe that it is in. */
	int depth;
} self;

int *furrow_gate_enter(struct furrow_lttng_site *site)
{
	static unsigned threads;
	struct furrow_lttng_gate *gate = __atomic_load_n(&site->gate, __ATOMIC_ACQUIRE);

	if (!gate)
		return NULL;
	if (!self.number)
		self.number = __atomic_add_fetch(&threads, 1, __ATOMIC_RELAXED);

	int *ticket = &gate->lanes[self.number % GATE_LANES].inside;

	/* Noted first, since a signal handler may call exit() at any point from here. */
	if (!self.depth++)
		self.ticket = ticket;
	/* Either furrow_gate_drain() sees this count, or the load below sees the gate closed. */
	__atomic_add_fetch(ticket, 1, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&site->gate, __ATOMIC_SEQ_CST) == gate)
		return ticket;
	furrow_gate_leave(ticket);
	return NULL;
}

void furrow_gate_leave(int *ticket) /* NOLINT(readability-non-const-parameter) */
{
	/* Orders all use of the provider before its unloading. */
	__atomic_sub_fetch(ticket, 1, __ATOMIC_SEQ_CST);
	self.depth--;
}

static int own_share(const int *inside)
{
	return inside == self.ticket ? self.depth : 0;
}

void furrow_gate_drain(struct furrow_lttng_gate *gate)
{
	int patience = PATIENCE_MS;

	for (size_t i = 0; i < GATE_LANES; i++) {
		const int *inside = &gate->lanes[i].inside;

		while (__atomic_load_n(inside, __ATOMIC_SEQ_CST) > own_share(inside) && patience)
			patience -= poll(NULL, 0, 1) == 0;
	}
}

void furrow_gate_after_fork(struct furrow_lttng_gate *gate)
{
	for (size_t i = 0; i < GATE_LANES; i++)
		if (gate->lanes[i].inside)
			gate->lanes[i].inside = own_share(&gate->lanes[i].inside);
}
