#include <algorithm>
#include <string>
#include <vector>

#include "rest.h"

namespace shop {
namespace {
SEPARATE void settle(int &total) {
    rest();
    total++;
}
} // namespace

template <typename Item> struct Cart {
    std::vector<Item> items;

    SEPARATE std::string describe(const std::vector<Item> &others, bool brief) const {
        int total = brief;
        std::for_each(others.begin(), others.end(), [&](Item) { settle(total); });
        return std::to_string(total);
    }
};
} // namespace shop

int main(int count, char **) {
    shop::Cart<long> cart{{count}};
    return cart.describe(cart.items, count > 1).empty();
}
