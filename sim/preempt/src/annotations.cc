// Calls that matter only to a race detector. Compilers emit the first few, and libraries such as
// abseil and libstdc++ make the others when they see that the code is instrumented.

// Weak, since some libraries define their own. The caller's arguments are left unread.
#define DETSIM_IGNORE(name) \
  [[gnu::weak]] void name() {}

extern "C" {

DETSIM_IGNORE(__tsan_init)
DETSIM_IGNORE(__tsan_func_entry)
DETSIM_IGNORE(__tsan_func_exit)
DETSIM_IGNORE(__tsan_ignore_thread_begin)
DETSIM_IGNORE(__tsan_ignore_thread_end)

DETSIM_IGNORE(__tsan_acquire)
DETSIM_IGNORE(__tsan_release)
DETSIM_IGNORE(__tsan_mutex_create)
DETSIM_IGNORE(__tsan_mutex_destroy)
DETSIM_IGNORE(__tsan_mutex_pre_lock)
DETSIM_IGNORE(__tsan_mutex_pre_unlock)
DETSIM_IGNORE(__tsan_mutex_pre_signal)
DETSIM_IGNORE(__tsan_mutex_pre_divert)
DETSIM_IGNORE(__tsan_mutex_post_lock)
DETSIM_IGNORE(__tsan_mutex_post_unlock)
DETSIM_IGNORE(__tsan_mutex_post_signal)
DETSIM_IGNORE(__tsan_mutex_post_divert)

DETSIM_IGNORE(AnnotateBenignRace)
DETSIM_IGNORE(AnnotateBenignRaceSized)
DETSIM_IGNORE(AnnotateCondVarSignal)
DETSIM_IGNORE(AnnotateCondVarSignalAll)
DETSIM_IGNORE(AnnotateCondVarWait)
DETSIM_IGNORE(AnnotateEnableRaceDetection)
DETSIM_IGNORE(AnnotateHappensAfter)
DETSIM_IGNORE(AnnotateHappensBefore)
DETSIM_IGNORE(AnnotateIgnoreReadsBegin)
DETSIM_IGNORE(AnnotateIgnoreReadsEnd)
DETSIM_IGNORE(AnnotateIgnoreSyncBegin)
DETSIM_IGNORE(AnnotateIgnoreSyncEnd)
DETSIM_IGNORE(AnnotateIgnoreWritesBegin)
DETSIM_IGNORE(AnnotateIgnoreWritesEnd)
DETSIM_IGNORE(AnnotateNewMemory)
DETSIM_IGNORE(AnnotateRWLockAcquired)
DETSIM_IGNORE(AnnotateRWLockCreate)
DETSIM_IGNORE(AnnotateRWLockCreateStatic)
DETSIM_IGNORE(AnnotateRWLockDestroy)
DETSIM_IGNORE(AnnotateRWLockReleased)
DETSIM_IGNORE(AnnotateThreadName)

}  // extern "C"
