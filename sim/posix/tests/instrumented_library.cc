// Compiled for preemption.

void AddOne(int& count) { ++count; }
