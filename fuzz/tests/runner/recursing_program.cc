// Overflows its stack.

static int Recurse(int depth) {
  const volatile int kept = depth;
  return depth < 0 ? 0 : Recurse(depth + 1) + kept;
}

int main() { return Recurse(0); }
