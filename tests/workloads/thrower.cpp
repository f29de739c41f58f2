// Throws and catches until its input ends, and then throws what nothing catches.
#include <cstdio>
#include <map>
#include <poll.h>
#include <stdexcept>
#include <string>
#include <vector>

struct Overdrawn : std::runtime_error {
    int by;
    explicit Overdrawn(int amount) : std::runtime_error("no funds"), by(amount) {}
};

static void withdraw(int amount) {
    std::vector<int> history = {3, amount};
    std::map<std::string, int> limits = {{"daily", 50}};
    throw Overdrawn(history.back()); // throw
}

int main() {
    std::puts("ready");
    std::fflush(stdout);
    pollfd input = {0, POLLIN, 0};
    while (poll(&input, 1, 2) <= 0) {
        try {
            withdraw(5);
        } catch (const Overdrawn &) { // catch
        }
    }
    withdraw(99);
}
