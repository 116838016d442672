// Checks the result of every atomic operation at every width, and then counts from two threads:
// atomically, or with any argument by a load and a store.

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define ORDER __ATOMIC_SEQ_CST

#define CHECK_ATOMICS(type)                                                      \
  do {                                                                           \
    static type word;                                                            \
    const type top = (type)1 << (8 * sizeof(type) - 1);                          \
    type expected = 1;                                                           \
    __atomic_store_n(&word, top, ORDER);                                         \
    assert(__atomic_exchange_n(&word, 12, ORDER) == top);                        \
    assert(__atomic_fetch_add(&word, 3, ORDER) == 12);                           \
    assert(__atomic_fetch_sub(&word, 1, ORDER) == 15);                           \
    assert(__atomic_fetch_and(&word, 7, ORDER) == 14);                           \
    assert(__atomic_fetch_or(&word, 3, ORDER) == 6);                             \
    assert(__atomic_fetch_xor(&word, 2, ORDER) == 7);                            \
    assert(__atomic_fetch_nand(&word, 6, ORDER) == 5);                           \
    assert(!__atomic_compare_exchange_n(&word, &expected, 9, 0, ORDER, ORDER));  \
    assert(expected == (type) ~(type)4);                                         \
    while (!__atomic_compare_exchange_n(&word, &expected, top, 1, ORDER, ORDER)) \
      assert(expected == word);                                                  \
    assert(__atomic_load_n(&word, ORDER) == top);                                \
  } while (0)

struct __attribute__((packed)) Record {
  char tag;
  long number;
  char text[100];
};

static int count;

static void* Count(void* racy) {
  if (racy != NULL) {
    ++count;
  } else {
    __atomic_fetch_add(&count, 1, ORDER);
  }
  return NULL;
}

int main(int argc, char** argv) {
  CHECK_ATOMICS(unsigned char);
  CHECK_ATOMICS(unsigned short);
  CHECK_ATOMICS(unsigned int);
  CHECK_ATOMICS(unsigned long);
  CHECK_ATOMICS(unsigned __int128);
  __atomic_thread_fence(ORDER);
  __atomic_signal_fence(ORDER);

  struct Record* records = realloc(malloc(1), 2 * sizeof *records);
  memset(records, 0, 2 * sizeof *records);
  records[0].number = argc;
  records[1] = records[0];
  assert(records[1].number == argc);
  free(records);

  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, Count, argv[1]);
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
  return count == 2 ? 0 : 3;
}
