// Code whose addresses the tests of `furrow symbolize` ask about. It is never run.
#include <cstdlib>

volatile int sink;

namespace shop
{
struct cart {
	int items[4];

	__attribute__((always_inline)) int price(int index) const
	{
		return items[index] * sink;
	}

	__attribute__((always_inline)) int taxed(int index) const
	{
		return price(index) + sink;
	}

	int total(int count) const;
};

__attribute__((noinline)) int cart::total(int count) const
{
	if (count > 4)
		abort();
	sink = taxed(count);
	return sink;
}
} // namespace shop

extern "C" void legacy() __asm__("_ZN4shop4till4open17h0123456789abcdefE");
extern "C" void modern() __asm__("_RNvNtCs1234_4shop4till5close");

// These two have the names that rustc would give.
void legacy()
{
	sink = 1;
}

void modern()
{
	sink = 2;
}

int main(int count, char **)
{
	const shop::cart cart = { { count } };
	const auto visit = [&](int index) __attribute__((noinline))
	{
		sink = cart.taxed(index);
	};

	visit(count);
	return cart.total(count) + sink;
}
