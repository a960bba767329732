#include "lttng/agents/domains.h"

#include <string.h>

#include "daemon/selection/rule.h"
#include "lttng/agents/listing.h"
#include "lttng/agents/service.h"

enum {
	JUL,
	LOG4J,
	PYTHON,
	DOMAINS,
	FIRST_NUMBER = 3, /* The protocol counts the kernel and user space too. */
};

#define DOMAIN(name, agent) \
	{ \
		name, "lttng_" name "_channel", "lttng_" name ":event", \
			"no program that " agent " ran with furrow's liblttng-ust, which " \
			"'furrow lttng-env' selects" \
	}

static const struct domain domains[DOMAINS + 1] = {
	[JUL] = DOMAIN("jul", "has an LttngLogHandler"),
	[LOG4J] = DOMAIN("log4j", "has an LttngLogAppender"),
	[PYTHON] = DOMAIN("python", "imports lttngust"),
};

const struct domain *agent_domain(uint32_t number)
{
	return number - FIRST_NUMBER < DOMAINS ? &domains[number - FIRST_NUMBER] : NULL;
}

bool agent_wants_filters(const struct domain *domain)
{
	return domain != &domains[PYTHON];
}

static bool names_app_context(const char *filter)
{
	char quote = '\0';

	for (const char *c = filter; *c; c++) {
		if (quote && *c == '\\' && c[1])
			c++;
		else if (*c == quote)
			quote = '\0';
		else if (!quote && (*c == '"' || *c == '\''))
			quote = *c;
		else if (!quote && !strncmp(c, "$app.", strlen("$app.")))
			return true;
	}
	return false;
}

static void begin_term(struct buffer *filter)
{
	buffer_printf(filter, "%s(", filter->size ? " && " : "");
}

/* In a pattern a backslash quotes any character; in a literal, only some. */
static void compare_name(struct buffer *filter, const char *comparison, const char *pattern)
{
	begin_term(filter);
	buffer_printf(filter, "logger_name %s \"", comparison);
	for (const char *c = pattern; *c; c++) {
		const bool quoted = *c == '\\' && c[1];

		c += quoted;
		if (*c == '\n')
			buffer_printf(filter, "\\n");
		else if (*c == '\\' || *c == '"' || (quoted && *c == '*'))
			buffer_printf(filter, "\\%c", *c);
		else
			buffer_append(filter, c, 1);
	}
	buffer_printf(filter, "\")");
}

static bool write_filter(const struct rule *rule, struct buffer *filter, struct error *error)
{
	if (rule->filter && names_app_context(rule->filter))
		return fail(error, "unsupported",
			    "furrow has no application contexts, so a filter cannot use $app.");
	/* The line break ends a comment. */
	if (rule->filter)
		buffer_printf(filter, "(%s%s)", rule->filter,
			      strstr(rule->filter, "//") ? "\n" : "");
	if (strcmp(rule->pattern, "*") != 0)
		compare_name(filter, "==", rule->pattern);
	for (size_t i = 0; i < rule->exclusion_count; i++)
		compare_name(filter, "!=", rule->exclusions[i]);
	if (rule->has_level) {
		begin_term(filter);
		buffer_printf(filter, "int_loglevel %s %d)",
			      rule->level_only ? "==" : ">=", rule->level);
	}
	return true;
}

const struct domain_provider domain_provider = {
	.domains = domains,
	.write_filter = write_filter,
	.prepare = service_open,
	.published = service_published,
	.settle = service_settle,
	.list = list_loggers,
};
