/* A library for faults.c to load. */
namespace shop
{
static volatile int *volatile nowhere;

template <typename T> struct Cart {
	__attribute__((noinline)) static void add(T count)
	{
		*nowhere = count; /* at:add */
	}
};
} // namespace shop

extern "C" void plugin_run()
{
	static volatile int count;

	shop::Cart<int>::add(count); /* at:plugin_run */
	count = 1;
}
