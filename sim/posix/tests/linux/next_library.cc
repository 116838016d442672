// A shared library that looks up pthread_create as jemalloc does.

#include <dlfcn.h>
#include <pthread.h>

decltype(&pthread_create) NextThreadCreator() {
  return reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
}
