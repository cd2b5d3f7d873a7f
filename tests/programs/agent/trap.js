// V8 turns a WebAssembly load that is out of bounds into SIGSEGV. The module exports `f(address)`, which loads from it.
const bytes = [0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 127, 1, 127, 3, 2, 1, 0, 5, 3, 1, 0, 1, 7, 5, 1, 1, 102, 0, 0,
  10, 9, 1, 7, 0, 32, 0, 40, 2, 0, 11];
const { f } = new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array(bytes))).exports;
let caught = 0;
for (let i = 0; i < 100; i++) {
  try { f(1 << 20); } catch (error) { caught += error instanceof WebAssembly.RuntimeError; }
}
console.log("caught", caught);
