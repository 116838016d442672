// A shared library with a global.
int CountCall() {
  static int calls = 0;
  return ++calls;
}
