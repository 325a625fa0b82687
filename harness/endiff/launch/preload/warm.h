/* A library that lets one process of a tool run many commands, each from the state of a new process.

   serve.c stops the tool before it reads its arguments, and takes commands. memory.c and process.c save what a
   command can change, and put it back. launch/warm.py is the other end. */

#define _GNU_SOURCE
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/types.h>
#include <ucontext.h>

#pragma GCC visibility push(hidden)

/* The library's own descriptors are high, so that the tool gets the numbers that it gets in a new process. */
enum { REQUESTS = 250, REPLIES, SAVED_MEMORY };

enum { MAX_MAPPINGS = 4096, MAX_MAPS_TEXT = 1 << 20 };

struct mapping {
  char *start, *end;
  char access[4]; /* as /proc/self/maps has it, such as rw-p */
  unsigned long inode;
};

struct text {
  size_t length;
  char bytes[MAX_MAPS_TEXT];
};

struct layout {
  size_t count;
  struct mapping mappings[MAX_MAPPINGS];
};

struct memory {
  struct layout saved, now;
  struct text text, clean_text; /* the second is from the last time that the layout was put back */
  long heap_end;
  char *stack_floor; /* the stack is saved from here up; what is below holds nothing that is in use */
  const struct mapping *stack;
  const void *unsaved; /* the start of the one mapping that commands share */
};

struct process {
  pid_t id;
  nlink_t threads;
  long child_faults;
  long peak_kilobytes;
  mode_t umask;
  unsigned long rounding; /* on SPARC only: elsewhere it comes back with the registers */
  stack_t signal_stack;
  struct sigaction actions[NSIG];
  struct rlimit limits[RLIM_NLIMITS];
};

/* These two return why the tool cannot be kept warm, or NULL. */
const char *save_memory(struct memory *, const void *unsaved);
const char *save_process(struct process *);

/* Where one of these fails, the process can serve no more. */
void restore_stack_and_resume(const struct memory *, const ucontext_t *);
bool restore_memory(struct memory *);
bool restore_process(const struct process *);

#pragma GCC visibility pop
