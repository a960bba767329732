#include "analysis/report/loss.h"

#include "analysis/report/findings.h"
#include "base/util.h"

/* What loss does to each section, and whose loss it takes. */
static const struct taint {
	const char *section;
	bool by_kernel, by_user_space;
	const char *effect;
} taints[] = {
	{ "events", true, true, "the counts are of those that were recorded" },
	{ "functions", false, true, "calls are missing and their time may count for others" },
	{ "spans", false, true, "spans may be missing and their time may count for others" },
	{ "allocations", false, true, "some of these may have been freed, and others be missing" },
	{ "locks", false, true, "waits may be missing" },
	{ "syscalls", true, false, "calls may be missing" },
	{ "off_cpu", true, false, "switches may be missing" },
};

static void absorb(struct report_period *into, const struct report_period *other)
{
	into->begin = SMALLER(into->begin, other->begin);
	into->end = LARGER(into->end, other->end);
	into->events += other->events;
	into->packets += other->packets;
}

/* From the period before. */
static uint64_t distance(const struct report_period *period)
{
	return (uint64_t)period->begin - (uint64_t)period[-1].end;
}

static void join_the_closest(struct report_loss *loss)
{
	struct report_period *const end = loss->periods + loss->period_count;
	struct report_period *closest = loss->periods + 1;

	for (struct report_period *period = closest; period < end; period++)
		if (distance(period) < distance(closest))
			closest = period;
	absorb(closest - 1, closest);
	memmove(closest, closest + 1, (size_t)(end - closest - 1) * sizeof(*closest));
	loss->period_count--;
}

void report_loss_add(struct report_loss *loss, const struct ctf_item *item)
{
	const struct tsdl_value *domain = tsdl_environment(item->input->schema, "domain");
	const bool is_events = item->kind == CTF_ITEM_LOST_EVENTS;
	struct report_period period = { item->time, LARGER(item->time, item->until),
					is_events ? item->count : 0, is_events ? 0 : item->count };

	if (domain && domain->text && !strcmp(domain->text, "kernel"))
		loss->in_kernel = true;
	else
		loss->in_user_space = true;
	loss->uncounted += !item->count;
	while (loss->period_count && loss->periods[loss->period_count - 1].end >= period.begin)
		absorb(&period, &loss->periods[--loss->period_count]);
	loss->periods[loss->period_count++] = period;
	if (loss->period_count > REPORT_MAX_PERIODS)
		join_the_closest(loss);
}

void report_loss_findings(const struct report_loss *loss, json_t **findings)
{
	struct report_period all = { 0 };

	if (!loss->period_count)
		return;

	json_t *periods = json_array();
	for (size_t i = 0; i < loss->period_count; i++) {
		const struct report_period *period = &loss->periods[i];

		absorb(&all, period);
		findings_append(&periods,
				json_pack("{sI sI sI sI}", "begin_ns", (json_int_t)period->begin,
					  "end_ns", (json_int_t)period->end, "events",
					  findings_number(period->events), "packets",
					  findings_number(period->packets)));
	}
	findings_set(findings, "loss",
		     json_pack("{sI sI sI so}", "events", findings_number(all.events), "packets",
			       findings_number(all.packets), "uncounted",
			       findings_number(loss->uncounted), "periods", periods));
	for (const struct taint *taint = taints; taint < taints + COUNT_OF(taints); taint++)
		if ((taint->by_kernel && loss->in_kernel) ||
		    (taint->by_user_space && loss->in_user_space))
			findings_caveat(findings, taint->section, "Events were lost, so %s.",
					taint->effect);
}
