// A job to debug. It prices a basket until its input ends, and says whether the sum was right.
#include <cstdio>
#include <poll.h>

namespace shop {
struct Item {
    int cents[2] = {20, 1};
};

class Basket : public Item {
  public:
    int price(int count) const {
        int each = cents[0] + cents[1]; // each
        return each * count;            // all
    }
};
} // namespace shop

int main() {
    shop::Basket basket;
    bool balanced = true;
    std::puts("ready");
    std::fflush(stdout);
    for (pollfd input = {0, POLLIN, 0}; poll(&input, 1, 2) <= 0;)
        balanced &= basket.price(2) == 42;
    std::printf("{\"balanced\": %s}\n", balanced ? "true" : "false");
}
