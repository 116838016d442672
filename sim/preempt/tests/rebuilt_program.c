/* A lost update, in a program that is built in several versions. */

#include <pthread.h>
#include <stdio.h>

#ifdef UNRELATED
void Unrelated(int count) {
  while (count-- > 0) printf("%d\n", count);
}
#endif

static volatile int total;

static void* ADD(void* nothing) {
#ifdef FIXED
  __sync_fetch_and_add(&total, 1);
#else
  total = total + 1;
#endif
  return nothing;
}

int main(void) {
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, ADD, NULL);
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
  return total != 2;
}
