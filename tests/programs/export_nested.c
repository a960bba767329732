/* Functions and spans in two named threads. Build it with -finstrument-functions. */
#define _GNU_SOURCE
#include <furrow.h>
#include <pthread.h>

FURROW_SPAN(app, parse, FURROW_STRING(file));
FURROW_EVENT(app, found, FURROW_INT(int, number));

static void inner(int number)
{
	FURROW_TRACE(app, found, number);
}

static void outer(void)
{
	FURROW_SCOPE(app, parse, "a.txt");
	for (int number = 0; number < 3; number++)
		inner(number);
}

static void *work(void *argument)
{
	outer();
	return argument;
}

__attribute__((no_instrument_function)) static void *start(void *argument)
{
	pthread_setname_np(pthread_self(), "wor\"ker");
	return work(argument);
}

int main(void)
{
	pthread_t thread;

	outer();
	return pthread_create(&thread, NULL, start, NULL) || pthread_join(thread, NULL);
}
