// A panic with a constant message, in an optimized program without symbols.
//
// flags: -Cpanic=abort -O -Cstrip=symbols
// signal: SIGABRT
// cause: rust-panic
// json: /signal/message = the vocabulary is empty
fn main() {
    assert!(std::env::args().count() > 1, "the vocabulary is empty");
}
