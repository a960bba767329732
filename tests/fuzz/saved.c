/* Saved sessions, from XML to descriptions. */
#include "control/saved.h"

#include "fuzz.h"

bool fuzz_one(const char *data, size_t size)
{
	struct error error;

	close(fuzz_file("session" SAVED_SUFFIX, data, size));

	AUTO_JSON json_t *sessions = saved_read("session" SAVED_SUFFIX, &error);
	return json_array_size(sessions);
}

void fuzz_prepare(void)
{
	static const char document[] =
		"<sessions><session><name>s</name><domains><domain><type>UST</type>"
		"<buffer_type>PER_UID</buffer_type><channels><channel><name>c</name>"
		"<enabled>true</enabled><overwrite_mode>DISCARD</overwrite_mode>"
		"<subbuffer_size>4096</subbuffer_size><subbuffer_count>2</subbuffer_count>"
		"<events><event><name>app:*</name><enabled>true</enabled><type>TRACEPOINT</type>"
		"<loglevel_type>RANGE</loglevel_type><loglevel>6</loglevel><filter>id &gt; "
		"3</filter>"
		"<exclusions><exclusion>app:x</exclusion></exclusions></event></events>"
		"<contexts><context><type>VPID</type></context></contexts></channel></channels>"
		"</domain></domains><started>false</started><output><consumer_output>"
		"<enabled>true</enabled><destination><path>/trace</path></destination>"
		"</consumer_output></output></session></sessions>";

	fuzz_seed(document, sizeof(document) - 1);
}
