// A library that the program loads with dlopen.
#include "calls.h"

extern "C" TRACED unsigned plugin_step(unsigned value) {
    COUNT("plugin_step");
    return geometry::area(value, 3) + 1;
}
