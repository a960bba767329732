#include "cli/domain.h"

#include <string.h>

#include "base/buffer.h"
#include "base/units.h"
#include "cli/options.h"
#include "rules/level.h"

static const struct domain_level jul_levels[] = {
	{ "OFF", INT32_MAX }, { "SEVERE", 1000 }, { "WARNING", 900 }, { "INFO", 800 },
	{ "CONFIG", 700 },    { "FINE", 500 },	  { "FINER", 400 },   { "FINEST", 300 },
	{ "ALL", INT32_MIN }, { NULL, 0 },
};

static const struct domain_level log4j_levels[] = {
	{ "OFF", INT32_MAX }, { "FATAL", 50000 },   { "ERROR", 40000 },
	{ "WARN", 30000 },    { "INFO", 20000 },    { "DEBUG", 10000 },
	{ "TRACE", 5000 },    { "ALL", INT32_MIN }, { NULL, 0 },
};

static const struct domain_level python_levels[] = {
	{ "CRITICAL", 50 }, { "ERROR", 40 }, { "WARNING", 30 }, { "INFO", 20 },
	{ "DEBUG", 10 },    { "NOTSET", 0 }, { NULL, 0 },
};

const struct domain domains[] = {
	{ "kernel", "Linux kernel", "Kernel", "TRACE_", NULL },
	{ "ust", "User space", "UST global", "TRACE_", NULL },
	{ "jul", "java.util.logging (JUL)", "JUL (Java Util Logging)", "JUL_", jul_levels },
	{ "log4j", "log4j", "LOG4j (Logging for Java)", "LOG4J_", log4j_levels },
	{ "python", "Python logging", "Python (logging)", "PYTHON_", python_levels },
	{ .name = NULL },
};

const struct domain *domain_of(const json_t *object)
{
	for (const struct domain *domain = domains; domain->name; domain++)
		if (!strcmp(domain->name, member_text(object, "domain")))
			return domain;
	return DOMAIN_USER;
}

const struct domain *domain_chosen(const struct call *call)
{
	for (const struct domain *domain = domains; domain->name; domain++)
		if (option_named(call, domain == DOMAIN_USER ? "userspace" : domain->name))
			return domain;
	return NULL;
}

bool domain_holds(const struct domain *domain, const json_t *channel)
{
	return domain == DOMAIN_USER ? !control_is_kernel(channel) : domain_of(channel) == domain;
}

bool domain_is_used(const struct domain *domain, const json_t *summary)
{
	const json_t *channel;
	size_t i;

	json_array_foreach(json_object_get(summary, "channels"), i, channel)
		if (domain_holds(domain, channel))
			return true;
	return false;
}

bool domain_parse_level(const struct domain *domain, const char *text, int *level,
			struct error *error)
{
	if (!domain_is_agent(domain))
		return level_parse(text, level, error);

	const size_t prefix = strlen(domain->level_prefix);
	const char *name = strncasecmp(text, domain->level_prefix, prefix) ? text : text + prefix;
	AUTO_BUFFER struct buffer names = { 0 };
	uint64_t number;

	for (const struct domain_level *row = domain->levels; row->name; row++) {
		*level = row->number;
		if (!strcasecmp(row->name, name))
			return true;
		buffer_printf(&names, "%s%s", names.size ? ", " : "", row->name);
	}
	if (parse_count(text, &number, error) && number <= INT32_MAX) {
		*level = (int)number;
		return true;
	}
	if (names.failed)
		return fail_memory(error);
	return fail(error, "usage", "unknown log level '%.100s'; --%s has %s", text, domain->name,
		    names.data);
}

const char *domain_level_name(const struct domain *domain, json_int_t level)
{
	if (!domain_is_agent(domain))
		return level_name((int)level);
	for (const struct domain_level *row = domain->levels; row->name; row++)
		if (row->number == level)
			return row->name;
	return "UNKNOWN";
}
