/* A tool that leaves something behind, as its first argument says. `state` prints all that could show it. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGE = 1 << 20, DEEP = 200 << 10, MARK = 0x5a };

static int option = 1;
static __thread int of_the_thread = 2;
static char *early, *neighbour, *large;
static FILE *late_words;
static int first_argc;
static char **first_argv;

__attribute__((constructor)) static void begin(int argc, char **argv) {
  first_argc = argc;
  first_argv = argv;
  early = calloc(1, 24);
  neighbour = strdup("untouched");
  large = malloc(LARGE);
  strcpy(large, "large");
#ifdef EARLY
  EARLY;
#endif
}

__attribute__((destructor)) static void end(void) {
  if (late_words)
    fputs("from a destructor", late_words);
}

static int marks_in(volatile char *bytes, int size) {
  int count = 0;
  for (int at = 0; at + 2 < size; at++)
    count += bytes[at] == MARK && bytes[at + 1] == MARK && bytes[at + 2] == MARK;
  return count;
}

static int use_stack(int mark) {
  volatile char bytes[DEEP];
  for (int at = 0; mark && at < DEEP; at++)
    bytes[at] = MARK;
  return marks_in(bytes, DEEP);
}

static long mapped_kilobytes(void) {
  unsigned long start, stop, total = 0;
  char access[5];
  FILE *maps = fopen("/proc/self/maps", "r");
  while (fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &stop, access) == 3)
    total += access[2] == 'x' || access[3] == 's' ? stop - start : 0;
  return total >> 10;
}

/* Under qemu this file is the kernel's, so it counts the emulator too. */
static long resident_kilobytes(void) {
  char line[4096];
  long kilobytes = -1;
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status))
    sscanf(line, "VmRSS: %ld", &kilobytes);
  return kilobytes;
}

static void state(void) {
  struct sigaction action;
  struct rlimit files;
  sigset_t blocked;
  stack_t alternate;
  sigaction(SIGUSR1, NULL, &action);
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  sigaltstack(NULL, &alternate);
  getrlimit(RLIMIT_NOFILE, &files);
  printf("variables %d %d, heap %s %s\n", option, of_the_thread, neighbour, large);
  printf("old bytes %d %d\n", use_stack(0), marks_in(malloc(100 << 10), 100 << 10));
  printf("descriptor %d, umask %o, files %ld\n", open("/dev/null", O_RDONLY), umask(0), (long)files.rlim_cur);
  printf("signals %d %d", action.sa_handler == SIG_DFL, sigismember(&blocked, SIGUSR2));
  printf(" %d %d\n", alternate.ss_flags, alarm(0));
  printf("setting %s, preload %s\n", getenv("LEFT") ?: "none", getenv("LD_PRELOAD") ?: "none");
  printf("in its folder %d, rounding %d\n", !strcmp(getcwd(NULL, 0), getenv("TMPDIR")), fegetround() == FE_TONEAREST);
  printf("plugin %d\n", dlsym(RTLD_DEFAULT, "plugin_count") != NULL);
}

static void *wait_for(void *seconds) {
  sleep((long)seconds);
  return NULL;
}

static void change_signals(void) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR2);
  sigprocmask(SIG_BLOCK, &blocked, NULL);
  signal(SIGUSR1, SIG_IGN);
  sigaltstack(&(stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16}, NULL);
  alarm(500);
}

static void leak(void) {
  open("/dev/null", O_RDONLY);
  memset(malloc(100 << 10), MARK, 100 << 10);
  memset(malloc(100 << 10), MARK, 100 << 10);
  memset(mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MARK, 1 << 16);
}

static void grow(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  size_t size = (usage.ru_maxrss << 10) + (600L << 20);
  volatile char *bytes = malloc(size);
  for (size_t at = 0; at < size; at += 4096)
    bytes[at] = 1;
}

int main(int argc, char **argv) {
  pthread_t thread;
#ifdef ARGUMENTS_FROM_THE_LOADER
  argc = first_argc;
  argv = first_argv;
#endif
#define ON(word) if (argc > 1 && !strcmp(argv[1], word))
  ON("--version") puts("unruly");
  ON("state") state();
  ON("mapped") printf("%ld\n", mapped_kilobytes());
  ON("resident") printf("%ld\n", resident_kilobytes());
  ON("pid") printf("%d\n", getpid());
  ON("echo") {
    for (int letter; (letter = getchar()) != EOF;)
      putchar(letter);
    for (int at = 2; at < argc; at++)
      fprintf(stderr, "[%s]", argv[at]);
    late_words = fopen("late", "w");
    return 200;
  }
  ON("overrun") memset(early, MARK, 48);
  ON("option") option = of_the_thread = 9;
  ON("plugin") printf("%d\n", ++*(int *)dlsym(dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL), "plugin_count"));
  ON("leak") leak();
  ON("free") free(large);
  ON("stack") use_stack(1);
  ON("signals") change_signals();
  ON("folder") return chdir("/") + setenv("LEFT", "behind", 1) + (umask(077) > 0777);
  ON("rounding") fesetround(FE_UPWARD);
  ON("joined") return pthread_create(&thread, NULL, wait_for, (void *)0) + pthread_join(thread, NULL);
  ON("limit") setrlimit(RLIMIT_NOFILE, &(struct rlimit){300, 300});
  ON("grow") grow();
  ON("thread") pthread_create(&thread, NULL, wait_for, (void *)600);
  ON("child") fork() ?: sleep(600);
  ON("close") closefrom(0);
  ON("quick") _exit(3);
  ON("crash") raise(SIGSEGV);
  ON("hang") sleep(600);
  ON("flood") pwrite(STDOUT_FILENO, "x", 1, 1L << 40);
  ON("rewrite") fputs("new", fopen(argv[2], "r+"));
  return 0;
}
