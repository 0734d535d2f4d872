/* Treats libkeygrove as large programs do. Usage: host_habits HABIT PARAMS
 *
 * It works in the current folder, and exits with 0 if the library has coped. */
#define _GNU_SOURCE
#include <keygrove.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define EXPECT(condition)                                                                 \
  do {                                                                                    \
    if (!(condition)) {                                                                   \
      fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, keygrove_last_error()); \
      _exit(1);                                                                           \
    }                                                                                     \
  } while (0)
#define WORKS(call) EXPECT((call) == KEYGROVE_OK)

static const char* params;
static keygrove_signer* signer;
static keygrove_public_key* public_key;
static unsigned char signature[1 << 17];
static size_t size;

static void Open(void) { WORKS(keygrove_signer_open("a.key", NULL, &signer)); }
static void Generate(void) { WORKS(keygrove_generate(params, "a.key", NULL, &public_key)); }
static keygrove_status Sign(void) {
  return keygrove_sign(signer, "m", 1, NULL, signature, sizeof signature, &size);
}

static void* Run(void* function) {
  ((void (*)(void))function)();
  return NULL;
}

/* On a stack of exactly that size, since glibc would reuse a larger one. */
static pthread_t Start(void (*function)(void), size_t kibibytes) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  const size_t guard = 1 << 20, bytes = kibibytes << 10;
  char* memory = mmap(NULL, guard + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT(memory != MAP_FAILED && mprotect(memory + guard, bytes, PROT_READ | PROT_WRITE) == 0);
  pthread_attr_setstack(&attributes, memory + guard, bytes);
  EXPECT(pthread_create(&thread, &attributes, Run, (void*)function) == 0);
  return thread;
}

static void AwaitChild(pid_t child) {
  int status = -1;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

/* ---- Stacks */

static void LiveAKeysLife(void) {
  static const char* const kRecipients[] = {"vault.pub"};
  const keygrove_generate_options sealing = {
      .size = sizeof sealing, .recipients = kRecipients, .recipient_count = 1, .issuer = "own.key"};
  WORKS(keygrove_recipient_generate("vault", NULL));
  WORKS(keygrove_issuer_generate("own", NULL));
  WORKS(keygrove_generate(params, "a.key", &sealing, &public_key));
  WORKS(keygrove_unseal("a.key.sealed", "vault.key", NULL, NULL, NULL));
  Open();
  if (strncmp(params, "SLH", 3) != 0) WORKS(keygrove_signer_advance(signer, "17", NULL));
  WORKS(Sign());
}

static void Verify(void) {
  keygrove_public_key* key;
  WORKS(keygrove_public_key_read("a.key", NULL, &key));
  WORKS(keygrove_verify(key, "m", 1, NULL, signature, size));
}

static void BeRefused(void) {
  EXPECT(Sign() == KEYGROVE_NO_MEMORY && strstr(keygrove_last_error(), "stack") != NULL);
  keygrove_signer_close(signer);
}

static void SmallStacks(void) {
  /* The library's own threads must not take the host's default. */
  pthread_attr_t tiny;
  pthread_attr_init(&tiny);
  pthread_attr_setstacksize(&tiny, 16 << 10);
  EXPECT(pthread_setattr_default_np(&tiny) == 0);
  pthread_join(Start(LiveAKeysLife, 128), NULL);
  pthread_join(Start(Verify, 64), NULL);
  pthread_join(Start(BeRefused, 64), NULL);
}

static void Coroutine(void) {
  enum { kStack = 160 << 10, kFence = 64 << 10 };
  static char memory[kFence + kStack];
  ucontext_t caller, coroutine;
  memset(memory, 1, kFence);
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = memory + kFence, .ss_size = kStack};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, LiveAKeysLife, 0);
  swapcontext(&caller, &coroutine);
  for (size_t i = 0; i < kFence; ++i) EXPECT(memory[i] == 1);
  Verify();
}

/* ---- Threads that end */

static atomic_int calls_returned;

static void WorkWhileCancelled(void) {
  pthread_cancel(pthread_self());
  Generate();
  Open();
  WORKS(Sign());
  keygrove_signer_close(signer);
  calls_returned = 1;
  pthread_testcancel();
}

static void Cancel(void) {
  void* result = NULL;
  pthread_join(Start(WorkWhileCancelled, 1024), &result);
  EXPECT(result == PTHREAD_CANCELED && calls_returned);
  Verify();
}

static int EndThread(void* user, uint64_t offset, const void** piece, size_t* count) {
  pthread_exit(NULL);
}

static void SignUntilEnded(void) {
  keygrove_sign_pieces(signer, EndThread, NULL, NULL, signature, sizeof signature, &size);
}

static void ExitInCallback(void) {
  Generate();
  Open();
  pthread_join(Start(SignUntilEnded, 1024), NULL);
  keygrove_signer_close(signer);
  Open();
  WORKS(Sign());
}

/* ---- fork */

static atomic_int is_disk_slow, is_syncing, is_over;

int fsync(int file) {
  if (is_disk_slow) {
    is_syncing = 1;
    usleep(100000);
  }
  return syscall(SYS_fsync, file);
}

static void Close(void) { keygrove_signer_close(signer); }

static void ForkDuringClose(void) {
  Generate();
  Open();
  WORKS(keygrove_signer_reserve(signer, 5));
  WORKS(Sign());
  is_disk_slow = 1;
  const pthread_t closer = Start(Close, 1024);
  while (!is_syncing) usleep(1000);
  const pid_t child = fork();
  is_disk_slow = 0;
  if (child == 0) {
    alarm(120);
    Open();
    _exit(Sign());
  }
  pthread_join(closer, NULL);
  AwaitChild(child);
}

static void KeepGenerating(void) {
  while (!is_over) {
    WORKS(keygrove_generate(params, "b.key", NULL, NULL));
    WORKS(keygrove_recipient_generate("b-vault", NULL));
    EXPECT(unlink("b.key") == 0 && unlink("b-vault.key") == 0 && unlink("b-vault.pub") == 0);
  }
}

/* The first forks meet the other thread as it sets up the library's tables and OpenSSL. */
static void ForkAtAnyMoment(void) {
  const pthread_t other = Start(KeepGenerating, 1024);
  pid_t children[24];
  for (int i = 0; i < 24; ++i) {
    usleep(20 * i * i);
    if ((children[i] = fork()) > 0) continue;
    char name[16];
    snprintf(name, sizeof name, "%d.key", i);
    alarm(120);
    _exit(keygrove_generate(params, name, NULL, NULL));
  }
  is_over = 1;
  pthread_join(other, NULL);
  for (int i = 0; i < 24; ++i) AwaitChild(children[i]);
}

static int ForkOnce(void* child, double fraction) {
  if (fraction == 1 && (*(pid_t*)child = fork()) == 0) alarm(120);
  return 0;
}

static void ForkInProgress(void) {
  pid_t child = -1;
  const keygrove_generate_options options = {
      .size = sizeof options, .progress = ForkOnce, .user = &child};
  const keygrove_status status = keygrove_generate(params, "a.key", &options, NULL);
  if (child == 0) _exit(status != KEYGROVE_FORKED);
  WORKS(status);
  AwaitChild(child);
}

/* ---- The host's settings */

/* Prints how many CPUs this thread may use after a call. */
static void CountCpus(void) {
  cpu_set_t allowed;
  Generate();
  EXPECT(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  printf("%d", CPU_COUNT(&allowed));
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } kHabits[] = {{"small-stacks", SmallStacks},
                 {"coroutine", Coroutine},
                 {"cancel", Cancel},
                 {"exit-in-callback", ExitInCallback},
                 {"fork-during-close", ForkDuringClose},
                 {"fork-at-any-moment", ForkAtAnyMoment},
                 {"fork-in-progress", ForkInProgress},
                 {"count-cpus", CountCpus}};
  EXPECT(argc == 3);
  params = argv[2];
  for (size_t i = 0; i < sizeof kHabits / sizeof *kHabits; ++i) {
    if (strcmp(argv[1], kHabits[i].name) != 0) continue;
    kHabits[i].run();
    return 0;
  }
  return 2;
}
