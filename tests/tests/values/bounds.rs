//! What is kept and printed of processes with more data than a report can hold.

use super::report_of;
use lastgasp_tests::*;

#[test]
fn deep_recursion_has_variables_at_both_ends() {
    let source = "
        int descend(int depth) { return depth == 5000 ? *(volatile int *)0 : descend(depth + 1) + 1; }
        int main(int count, char **arguments) { return descend(0); }";
    let report = report_of(&Build::c(source).compile());
    let depths = [0, 150, 2500, 5000].map(|index| value_of(&frames(&report)[index], "depth"));
    assert_eq!(depths, ["5000", "4850", "(absent)", "0"]);
    assert!(report["notes"].to_string().contains("frames are left out"), "{}", report["notes"]);
}

#[test]
fn memory_that_was_not_kept_is_not_a_number() {
    let source = "
        int main(void) {
            static struct { char padding[1 << 16]; long initial; char more[1 << 16]; } state = {.initial = 1};
            state.initial = 2;
            __asm__ volatile(\"\" : : : \"memory\");
            return *(volatile int *)0;
        }";
    let report = report_of(&Build::c(source).flags("-no-pie").compile());
    let state = value_of(&frames(&report)[0], "state");
    assert!(state.contains("initial = <not captured>"), "{state}");
}

#[test]
fn cyclic_and_wide_data_is_cut_short() {
    let source = "
        #include <map>
        #include <vector>
        struct Knot { Knot &left, &right; };
        int main() {
            std::vector<std::vector<int>> wide(100000, std::vector<int>{1, 2, 3});
            std::map<int, int> looped{{1, 1}, {2, 2}, {3, 3}};
            looped.begin()._M_node->_M_left = looped.begin()._M_node;
            Knot **links = new Knot *[128];
            for (int index = 0; index < 128; index++) links[index] = (Knot *)(links + (index + 2) % 128 / 2 * 2);
            Knot &knot = *(Knot *)links;
            return *(volatile int *)0;
        }";
    let report = report_of(&Build::cpp(source).compile());
    let [wide, looped, knot] = ["wide", "looped", "knot"].map(|name| value_of(&frames(&report)[0], name));
    assert!(wide.starts_with("std::vector of length 100000, capacity 100000 = {std::vector of length 3,"), "{wide}");
    assert_eq!(looped, "std::map with 3 elements = {<bad address>...}");
    assert!(knot.contains("{left = @0x") && knot.contains("..."), "{knot}");
    assert!(wide.len().max(knot.len()) < 4200);
}

#[test]
fn this_and_its_vector_are_kept_inside_a_large_python_process() {
    let source = r#"
        #include <cassert>
        #include <map>
        #include <string>
        #include <vector>
        struct Slot { unsigned index : 10; std::string label; };
        struct Shader {
            void *objects[60];
            std::vector<Slot> slots;
            std::map<int, int> sizes{{1, 2}, {3, 4}};
            __attribute__((noipa)) void allocate(unsigned slot) { assert(slot < slots.size()); }
        };
        static Shader *shader = new Shader;
        // Each call leaves Python time to allocate, so that the parts lie far apart.
        extern "C" void add(void *object) {
            static unsigned count;
            shader->objects[count++] = object;
            if (count % 20 == 0) shader->slots.push_back({count, "a label too long to lie inside the string"});
        }
        extern "C" int fail() { shader->allocate(7); return 0; }"#;
    let script = "
import ctypes, sys, threading, numpy
driver = ctypes.CDLL(sys.argv[1])
heap = []
for _ in range(60):
    heap.append([{str(key): numpy.zeros(200)} for key in range(300)])
    driver.add(ctypes.py_object(heap[-1]))
for _ in range(15):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
driver.fail()";
    let library = Build::cpp(source).library("libdriver.so").compile();
    let sandbox = Sandbox::new();
    sandbox.run(science_python()).args(["-c", script]).arg(library).finish().assert_signal(Signal::SIGABRT);
    let report = sandbox.report();
    let this = value_of(frame_of(&report, "Shader::allocate"), "this");
    assert!(this.contains(r#"{index = 60, label = "a label too long to lie inside the string"}}"#), "{this}");
    assert!(this.contains("{[1] = 2, [3] = 4}") && !this.contains("<not captured>"), "{this}");
}
