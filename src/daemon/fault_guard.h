/* Lets the daemon outlive an application that truncates a file which the daemon has mapped. */
#pragma once

/* From then on, a page that has gone reads as zeros, which readers take for damage. */
void fault_guard_install(void);
