// A library that the program is linked to.
#include "calls.h"

namespace geometry {

TRACED static unsigned clamp(unsigned side) {
    COUNT("geometry::clamp(unsigned int)");
    return side % 1000;
}

TRACED unsigned area(unsigned width, unsigned height) {
    COUNT("geometry::area(unsigned int, unsigned int)");
    return clamp(width) * clamp(height);
}

} // namespace geometry
