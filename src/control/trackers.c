#include "control/trackers.h"

#include <string.h>

#include "control/client.h"

const struct tracker_attribute tracker_attributes[TRACKER_ATTRIBUTES] = {
	{ "pid", "process", "process ID", "Process ID", false },
	{ "vpid", "process", "virtual process ID", "Virtual process ID", true },
	{ "uid", "user", "user ID", "User ID", false },
	{ "vuid", "user", "virtual user ID", "Virtual user ID", true },
	{ "gid", "group", "group ID", "Group ID", false },
	{ "vgid", "group", "virtual group ID", "Virtual group ID", true },
};

const struct tracker_attribute *tracker_attribute_of(const json_t *request)
{
	for (size_t i = 0; i < TRACKER_ATTRIBUTES; i++)
		if (!strcmp(tracker_attributes[i].name, member_text(request, "attribute")))
			return &tracker_attributes[i];
	return tracker_attributes;
}

json_t *tracker_values(const json_t *summary, bool kernel,
		       const struct tracker_attribute *attribute)
{
	return json_object_get(json_object_get(summary, kernel ? "kernel_trackers" : "tracked"),
			       attribute->name);
}
