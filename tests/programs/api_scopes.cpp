/* Declares and records events wherever C++ allows it. */
#include <stdexcept>
#include <string_view>

#include "api_events.h"

extern "C" void other(void);

namespace outer::inner
{
enum class Mode : int8_t {
	off = -1,
	on
};

FURROW_LABELS(modes, FURROW_LABEL("off", Mode::off), FURROW_LABEL("on", Mode::on));
FURROW_EVENT(api, mode, FURROW_ENUM(modes, Mode, mode), FURROW_TEXT(view));
FURROW_SPAN(api, risky);

template <typename T> struct Box {
	void show(std::string_view view) const
	{
		FURROW_TRACE(api, mode, T::off, view.data(), view.size());
		FURROW_LOG(FURROW_DEBUG, "in a template");
	}
};

inline void fail()
{
	FURROW_SCOPE(api, risky);
	[] { FURROW_TRACE(api, from, "lambda"); }();
	throw std::runtime_error("failed");
}
} // namespace outer::inner

namespace
{
FURROW_EVENT(api, unnamed);

const struct Global {
	Global() noexcept
	{
		FURROW_TRACE(api, from, "constructor");
	}
	~Global()
	{
		FURROW_TRACE(api, from, "destructor");
	}
} global;
} // namespace

int main()
{
	outer::inner::Box<outer::inner::Mode>().show(std::string_view("viewer", 4));
	try {
		outer::inner::fail();
	} catch (const std::runtime_error &) {
		FURROW_TRACE(api, unnamed);
	}
	other();
}
