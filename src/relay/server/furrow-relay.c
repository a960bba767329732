#include "config.h"
#include "relay/server/main.h"

int main(int argc, char **argv)
{
	return relay_main(argc, argv, "furrow-relay " FURROW_VERSION);
}
