// The program counts its own calls, so that a trace of it can be held against them.
#pragma once

struct Calls {
    const char *name;
    unsigned long count;
    Calls *next;
};

extern "C" void count_call(Calls *calls);

#define COUNT(name)                                                                               \
    static Calls calls = {name, 0, nullptr};                                                      \
    count_call(&calls)

#define UNTRACED [[clang::xray_never_instrument]] __attribute__((no_instrument_function, noinline))
#define TRACED [[clang::xray_always_instrument]] __attribute__((noinline))

namespace geometry {
unsigned area(unsigned width, unsigned height);
}
