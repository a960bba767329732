/* Crashes in places that are hard to unwind from. Each line that a test expects has a mark. */
#include <furrow/crash.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

static volatile int sink;
static void (*volatile target)(void);
static struct timespec *volatile nowhere = (struct timespec *)8;

static __attribute__((noinline)) void call(void)
{
	target(); /* at:call */
	sink++;
}

static void on_signal(int number)
{
	call(); /* at:on_signal */
	sink += number;
}

static __attribute__((noinline)) void interrupted(void)
{
	signal(SIGILL, on_signal);
	__asm__ volatile("ud2"); /* at:interrupted */
	sink++;
}

static __attribute__((noinline)) void vdso(void)
{
	sink += clock_gettime(CLOCK_MONOTONIC_COARSE, nowhere); /* at:vdso */
}

static void make_code(void)
{
	/* push %rbp; mov %rsp, %rbp; push $0; ud2 */
	static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0x6a, 0x00, 0x0f, 0x0b };
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	target = (void (*)(void))memcpy(page, code, sizeof(code));
}

int main(int count, char **words)
{
	void (*volatile way)(void) = call;

	if (count < 2 || furrow_crash_install(NULL))
		return 1;
	if (!strcmp(words[1], "wild"))
		target = (void (*)(void))(void *)&sink;
	else if (!strcmp(words[1], "signal"))
		way = interrupted;
	else if (!strcmp(words[1], "vdso"))
		way = vdso;
	else if (!strcmp(words[1], "generated"))
		make_code();
	else if (count < 3 || rename(words[2], words[0]))
		return 1;
	way(); /* at:main */
	return sink;
}
