/* Save what the kernel holds for the process besides its memory, and put it back. */

#include "warm.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREAD_LOOKS = 200, THREAD_PAUSE_MICROSECONDS = 1000, MOST_GROWTH_KILOBYTES = 512 << 10 };

extern char __libc_single_threaded __attribute__((weak));

/* An emulator has threads of its own, so only a change in this number means something. */
static nlink_t count_threads(void) {
  struct stat status;
  return stat("/proc/self/task", &status) ? 0 : status.st_nlink;
}

/* A thread that has been joined can take a moment more to go. */
static bool threads_have_ended(const struct process *process) {
  for (int look = 0; look < THREAD_LOOKS; look++) {
    if (count_threads() == process->threads)
      return true;
    usleep(THREAD_PAUSE_MICROSECONDS);
  }
  return false;
}

/* This grows with every child that is waited for. */
static long count_child_faults(void) {
  struct rusage usage;
  getrusage(RUSAGE_CHILDREN, &usage);
  return usage.ru_minflt;
}

/* Even a child that has ended may have left one of its own. */
static bool had_children(const struct process *process) {
  return waitpid(-1, NULL, WNOHANG) != -1 || count_child_faults() != process->child_faults;
}

/* This counts an emulator's own memory, which cannot be put back. qemu's grows whenever it translates code anew: that
   of a plugin at each load, and on SPARC the procedure linkage table, which is writable code. */
static long peak_kilobytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

static bool has_grown(const struct process *process) {
  return peak_kilobytes() - process->peak_kilobytes > MOST_GROWTH_KILOBYTES;
}

static int number_in(const char *name) {
  int number = 0;
  for (; *name >= '0' && *name <= '9'; name++)
    number = number * 10 + (*name - '0');
  return number;
}

/* Closes all but the standard descriptors and the library's. Returns how many there were, or -1. */
static int close_others(void) {
  _Alignas(struct dirent64) char entries[2048];
  int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY), closed = 0;
  long size;
  while ((size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
    for (char *at = entries; at < entries + size; at += ((struct dirent64 *)at)->d_reclen) {
      int file = number_in(((struct dirent64 *)at)->d_name);
      if (file > STDERR_FILENO && file != folder && (file < REQUESTS || file > SAVED_MEMORY)) {
        close(file);
        closed++;
      }
    }
  }
  close(folder);
  return size < 0 ? -1 : closed;
}

static bool limits_are_kept(const struct process *process) {
  for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    if (memcmp(&limit, &process->limits[resource], sizeof limit))
      return false;
  }
  return true;
}

/* The mask of blocked signals comes back with the registers. */
static bool restore_signals(const struct process *process) {
  static const struct itimerval never;
  for (int timer = ITIMER_REAL; timer <= ITIMER_PROF; timer++)
    setitimer(timer, &never, NULL);
  for (int number = 1; number < NSIG; number++)
    sigaction(number, &process->actions[number], NULL);
  sigset_t pending;
  sigemptyset(&pending);
  return !sigpending(&pending) && sigisemptyset(&pending) && !sigaltstack(&process->signal_stack, NULL);
}

const char *save_process(struct process *process) {
  process->id = getpid();
  process->threads = count_threads();
  process->child_faults = count_child_faults();
  process->peak_kilobytes = peak_kilobytes();
  if (!process->threads)
    return "it cannot read /proc/self/task";
  if ((&__libc_single_threaded && !__libc_single_threaded) || had_children(process))
    return "it starts a thread or a process before it reads its arguments";
  if (close_others())
    return "it opens a file before it reads its arguments";
  process->umask = umask(0);
  umask(process->umask);
#ifdef __sparc__
  __asm__ volatile("stx %%fsr, %0" : "=m"(process->rounding));
#endif
  sigaltstack(NULL, &process->signal_stack);
  for (int number = 1; number < NSIG; number++)
    sigaction(number, NULL, &process->actions[number]);
  for (int resource = 0; resource < RLIM_NLIMITS; resource++)
    getrlimit(resource, &process->limits[resource]);
  return NULL;
}

bool restore_process(const struct process *process) {
#ifdef __sparc__
  __asm__ volatile("ldx %0, %%fsr" : : "m"(process->rounding));
#endif
  umask(process->umask);
  return restore_signals(process) && threads_have_ended(process) && !had_children(process) &&
         limits_are_kept(process) && !has_grown(process) && close_others() >= 0;
}
