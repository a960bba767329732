/*
 * liblttng-ust-fork.so and liblttng-ust-fd.so, which only have to load: libfurrow follows a fork by
 * itself, and holds no descriptor that a program could close.
 */
typedef int nothing;
