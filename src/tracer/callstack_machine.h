/*
 * The registers of the processor, by their numbers in DWARF. Each processor's file gives:
 *
 * frame_registers_here()    Stores those that a callee must preserve, and so the only ones that a
 *                           frame can depend on, and the program counter.
 * frame_place_in_context()  Where a register lies in a ucontext_t.
 * frame_plain_address()     A return address without its signature.
 * FRAME_BARE_SIGRETURN      The code to which signal handlers return, if no table describes it.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#ifdef __aarch64__
#include "tracer/callstack_aarch64.h"
#elif defined(__i386__)
#include "tracer/callstack_i386.h"
#else
#include "tracer/callstack_x86_64.h"
#endif
