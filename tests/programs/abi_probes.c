/* The probes of abi_tp.h, for a program or for a library that is loaded late. */
#define TRACEPOINT_CREATE_PROBES
#include "abi_tp.h"
