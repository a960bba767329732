#include "symbols/machine.h"

/* With no registers, unwinding is refused. Addresses can still be resolved. */
const struct unwind_machine unwind_machine = { 0 };
