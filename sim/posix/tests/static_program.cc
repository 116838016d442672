// For `detsim exec` to refuse.
int main() {}
