// Each `//= NAME = VALUE` is a variable that the report must show. `*` stands for any text.
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#define KEEP(variable) __asm__ volatile("" : : "r"(&variable) : "memory")

int *volatile nowhere;

namespace shapes {
enum class Kind : unsigned char { Flat, Solid = 200 };
struct Empty {};
struct Named { int id = 4; };
struct Shared { int common = 9; };
struct Point { int x, y; };
struct Ring { std::shared_ptr<Ring> next; };

struct Mesh : Empty, Named, virtual Shared {
    static int instances;
    Kind kind = Kind::Solid;
    std::vector<Point> points{{1, 2}, {3, 4}};
    int draw(const Point &origin, const std::string &label);
};

//= this = 0x* -> {<shapes::Named> = {id = 4}, <shapes::Shared> = {common = 9}, _vptr*, kind = Solid, points = std::vector of length 2, capacity 2 = {{x = 1, y = 2}, {x = 3, y = 4}}}
//= origin = @0x*: {x = 5, y = 6}
//= label = @0x*: "short"
__attribute__((noinline)) int Mesh::draw(const Point &origin, const std::string &label) {
    std::string sentence("longer than the small buffer\0!", 30);        //= sentence = "longer than the small buffer\000!"
    std::string_view view = "a view";                                   //= view = "a view"
    std::vector<int> none, zeros(500);                                  //= none = std::vector of length 0, capacity 0
                                                                        //= zeros = std::vector of length 500, capacity 500 = {0 <repeats 500 times>}
    std::vector<std::string> words{"one", "two"};                       //= words = std::vector of length 2, capacity 2 = {"one", "two"}
    std::map<int, std::string> names{{3, "c"}, {1, "a"}, {2, "b"}};     //= names = std::map with 3 elements = {[1] = "a", [2] = "b", [3] = "c"}
    std::set<long> primes{7, 2, 5, 3, 11};                              //= primes = std::set with 5 elements = {2, 3, 5, 7, 11}
    auto unique = std::make_unique<Point>(Point{7, 8});                 //= unique = std::unique_ptr 0x* -> {x = 7, y = 8}
    std::unique_ptr<int> empty;                                         //= empty = std::unique_ptr 0x0
    auto shared = std::make_shared<int>(42);                            //= shared = std::shared_ptr (use count 1) 0x* -> 42
    std::weak_ptr<int> expired = std::make_shared<int>(1);              //= expired = std::weak_ptr (use count 0) 0x*0
    auto ring = std::make_shared<Ring>();                               //= ring = std::shared_ptr (use count 2) 0x* -> {next = std::shared_ptr (use count 2) 0x* -> <cycle>}
    ring->next = ring;
#define KEEP_ALL KEEP(sentence); KEEP(view); KEEP(none); KEEP(zeros); KEEP(words); KEEP(names); KEEP(primes); \
    KEEP(unique); KEEP(empty); KEEP(shared); KEEP(expired); KEEP(ring); KEEP(origin); KEEP(label); KEEP(*this)
    KEEP_ALL;
    *nowhere = 1;
    KEEP_ALL;
    return 0;
}
} // namespace shapes

int main() {
    return std::make_unique<shapes::Mesh>()->draw({5, 6}, "short");
}
