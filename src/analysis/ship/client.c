#include "analysis/ship/client.h"
