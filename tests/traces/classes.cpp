// Namespaces, base classes, static members, references and the standard containers.
#include <map>
#include <string>
#include <vector>

int total = 7;

namespace shapes {
int made = 0;

struct Shape {
    static int last;
    int id = last = ++made;
    virtual ~Shape() = default;
};
int Shape::last = -1;

struct Square : Shape {
    int side = 4;

    template <typename T> T scaled(const T &by) const {
        return side * by;
    }
};
} // namespace shapes

int main() {
    shapes::Square square;
    std::string name = "unit square";
    std::vector<short> sizes = {3, 5};
    std::map<std::string, int> ages = {{"old", 9}};
    int level = 1;
    {
        int level = square.scaled(sizes[0]);
        total += level;
    }
    return total + level != 20;
}
