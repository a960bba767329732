/* lttng-relayd: the relay, with the version that LTTng's scripts look for. */
#include "config.h"
#include "relay/server/main.h"

int main(int argc, char **argv)
{
	return relay_main(argc, argv, "2.13.0 (furrow " FURROW_VERSION ")");
}
