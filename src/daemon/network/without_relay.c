/* Stands in for the sender when the relay is not built. No sender ever exists to be called on. */
#include "daemon/network/destination.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */

static bool refuse(struct error *error)
{
	return fail(error, "unsupported",
		    "this furrowd was built without the relay and cannot send to a URL; build it "
		    "with -Drelay=enabled, or write to a directory");
}

bool destination_usable(const json_t *destination, struct error *error)
{
	return refuse(error);
}

struct sender *sender_create(const char *spool, const struct sender_options *options,
			     struct error *error)
{
	refuse(error);
	return NULL;
}

struct sender *sender_resume(const char *spool, struct error *error)
{
	refuse(error);
	return NULL;
}

const char *sender_spool_end(const struct sender *sender, uint64_t *size)
{
	*size = 0;
	return "";
}

bool sender_append(struct sender *sender, const struct change *change, bool urgent,
		   struct error *error)
{
	return refuse(error);
}

void sender_status(struct sender *sender, struct sender_status *status)
{
	*status = (struct sender_status){ 0 };
	refuse(&status->cause);
}

bool sender_flush(struct sender *sender, int timeout_ms, struct sender_status *status)
{
	sender_status(sender, status);
	return false;
}

bool sender_connect(struct sender *sender, int timeout_ms, struct sender_status *status)
{
	return sender_flush(sender, timeout_ms, status);
}

void sender_commit(struct sender *sender)
{
}

void sender_end(struct sender *sender)
{
}

void sender_release(struct sender *sender, bool discard)
{
}

void senders_in_background(void (*visit)(void *context, const char *session, const char *url,
					 const struct sender_status *status),
			   void *context)
{
}

void senders_finish(int timeout_ms)
{
}

/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */
