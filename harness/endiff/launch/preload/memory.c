/* Save the writable memory and the mappings of the process, and put them back.

   The copy is in a file in memory, so that the kernel moves the bytes, and not emulated code. Nothing here may use
   the heap, or any other state of the C library: it is overwritten on the way. */

#include "warm.h"

#include <alloca.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
  STACK_MARGIN = 16 << 10, /* room for this library's own calls */
  MOST_SAVED = 512 << 20,  /* with more, a new process is quicker */
};

/* qemu takes a tenth of a small command's time to make up /proc/self/maps, but leaves this name to the kernel. That
   list has the emulator's own mappings too, so it can only tell that nothing has changed. */
static const char KERNELS_MAPS[] = "/proc/thread-self/maps";

static bool read_text(const char *path, struct text *text) {
  int file = open(path, O_RDONLY);
  ssize_t count;
  text->length = 0;
  while ((count = read(file, text->bytes + text->length, MAX_MAPS_TEXT - text->length)) > 0)
    text->length += count;
  close(file);
  return count == 0 && text->length < MAX_MAPS_TEXT;
}

/* Reads a hexadecimal number, and the character after it. */
static unsigned long take_number(const char **at) {
  unsigned long number = 0;
  for (;;) {
    char digit = *(*at)++;
    if (digit >= '0' && digit <= '9')
      number = number * 16 + (digit - '0');
    else if (digit >= 'a' && digit <= 'f')
      number = number * 16 + (digit - 'a' + 10);
    else
      return number;
  }
}

/* A line is `start-end access offset major:minor inode path`. */
static bool read_layout(struct layout *layout, struct text *text) {
  if (!read_text("/proc/self/maps", text))
    return false;
  const char *at = text->bytes, *end = at + text->length;
  for (layout->count = 0; at < end; layout->count++) {
    if (layout->count == MAX_MAPPINGS)
      return false;
    struct mapping *mapping = &layout->mappings[layout->count];
    mapping->start = (char *)take_number(&at);
    mapping->end = (char *)take_number(&at);
    memcpy(mapping->access, at, sizeof mapping->access);
    at += sizeof mapping->access + 1;
    for (int skipped = 0; skipped < 3; skipped++)
      take_number(&at);
    mapping->inode = take_number(&at); /* decimal in truth, but it is only compared */
    at = (char *)memchr(at - 1, '\n', end - (at - 1)) + 1;
  }
  return true;
}

static bool is_writable(const struct mapping *mapping) { return mapping->access[1] == 'w'; }

static char *lower(char *one, char *other) { return one < other ? one : other; }

static bool holds(const struct mapping *mapping, const char *address) {
  return mapping->start <= address && address < mapping->end;
}

/* `call` is pread or pwrite. The stack is first in the file, and the other writable mappings follow in order. */
static bool copy_stack(const struct memory *memory, long call) {
  long size = memory->stack->end - memory->stack_floor;
  return syscall(call, SAVED_MEMORY, memory->stack_floor, size, 0L) == size;
}

static bool copy_others(const struct memory *memory, long call) {
  long offset = memory->stack->end - memory->stack_floor;
  for (size_t index = 0; index < memory->saved.count; index++) {
    const struct mapping *mapping = &memory->saved.mappings[index];
    if (!is_writable(mapping) || mapping == memory->stack || mapping->start == memory->unsaved)
      continue;
    long size = mapping->end - mapping->start;
    if (offset + size > MOST_SAVED || syscall(call, SAVED_MEMORY, mapping->start, size, offset) != size)
      return false;
    offset += size;
  }
  return true;
}

const char *save_memory(struct memory *memory, const void *unsaved) {
  char here;
  int file = syscall(SYS_memfd_create, "endiff", 0);
  if (dup3(file, SAVED_MEMORY, O_CLOEXEC) < 0 || close(file))
    return "it cannot make a file in memory";
  if (!read_layout(&memory->saved, &memory->text))
    return "it cannot read /proc/self/maps";
  for (size_t index = 0; index < memory->saved.count; index++) {
    const struct mapping *mapping = &memory->saved.mappings[index];
    if (is_writable(mapping) && mapping->access[3] != 'p')
      return "it shares memory before it reads its arguments";
    if (holds(mapping, &here))
      memory->stack = mapping;
  }
  memory->unsaved = unsaved;
  memory->heap_end = syscall(SYS_brk, 0L);
  memory->stack_floor = (char *)(((uintptr_t)&here - STACK_MARGIN) & -(uintptr_t)getpagesize());
  if (!memory->stack || !holds(memory->stack, memory->stack_floor))
    return "its stack cannot be found";
  if (!copy_stack(memory, SYS_pwrite64) || !copy_others(memory, SYS_pwrite64))
    return "its memory is too large to save";
  return NULL;
}

__attribute__((noinline)) static void resume_from_below(const struct memory *memory, const ucontext_t *context) {
#ifdef __sparc__
  __asm__ volatile("flushw"); /* or the callers' registers would later be written over the restored stack */
#endif
  if (copy_stack(memory, SYS_pread64))
    setcontext(context);
}

void restore_stack_and_resume(const struct memory *memory, const ucontext_t *context) {
  char here;
  if (!holds(memory->stack, &here)) /* another thread's stack, or a signal handler's */
    return;
  /* The code that restores the stack must itself stand below what it overwrites. */
  size_t above = &here > memory->stack_floor ? &here - memory->stack_floor : 0;
  char *gap = alloca(above + 1024);
  __asm__ volatile("" : : "r"(gap) : "memory");
  resume_from_below(memory, context);
  _exit(1); /* the callers' frames may be gone */
}

/* Removes each part of a mapping that the saved layout does not have. */
static bool unmap_new(const struct layout *saved, const struct layout *now, char *heap_top) {
  const struct mapping *old = saved->mappings, *last = old + saved->count;
  for (size_t index = 0; index < now->count; index++) {
    char *at = now->mappings[index].start, *end = now->mappings[index].end;
    while (at < end) {
      while (old < last && old->end <= at)
        old++;
      if (old < last && holds(old, at)) {
        at = old->end;
        continue;
      }
      char *stop = old == last ? end : lower(old->start, end);
      /* qemu 7 keeps the pages of a heap that has shrunk, and counts on them when it grows again. */
      if (at == heap_top ? madvise(at, stop - at, MADV_DONTNEED) : munmap(at, stop - at))
        return false;
      if (at == heap_top)
        heap_top = stop;
      at = stop;
    }
  }
  return true;
}

static bool is_alike(const struct mapping *one, const struct mapping *other) {
  return one->inode == other->inode && !memcmp(one->access, other->access, sizeof one->access);
}

/* A command may free a large block that it started with. No other kind of mapping can be made again. */
static bool remap(const struct mapping *old, char *start, char *end) {
  static const struct mapping heap = {.access = {'r', 'w', '-', 'p'}};
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
  return is_alike(old, &heap) && mmap(start, end - start, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED;
}

/* Makes again each part of a saved mapping that is gone, or is now of another kind. */
static bool remap_lost(const struct layout *saved, const struct layout *now) {
  const struct mapping *next = now->mappings, *last = next + now->count;
  for (const struct mapping *old = saved->mappings; old < saved->mappings + saved->count; old++) {
    for (char *at = old->start, *stop; at < old->end; at = stop) {
      while (next < last && next->end <= at)
        next++;
      bool is_mapped = next < last && holds(next, at);
      stop = next == last ? old->end : lower(is_mapped ? next->end : next->start, old->end);
      if (!(is_mapped && is_alike(next, old)) && !remap(old, at, stop))
        return false;
    }
  }
  return true;
}

static bool restore_layout(struct memory *memory) {
  struct layout *saved = &memory->saved, *now = &memory->now;
  char *heap_top = (char *)((memory->heap_end + getpagesize() - 1) & -(long)getpagesize());
  struct text *text = &memory->text, *clean = &memory->clean_text;
  if (!read_text(KERNELS_MAPS, text))
    return false;
  if (text->length == clean->length && !memcmp(text->bytes, clean->bytes, text->length))
    return true;
  return read_layout(now, text) && unmap_new(saved, now, heap_top) && remap_lost(saved, now) &&
         read_text(KERNELS_MAPS, clean);
}

bool restore_memory(struct memory *memory) {
  char *stack_start = memory->stack->start;
  return syscall(SYS_brk, memory->heap_end) == memory->heap_end && restore_layout(memory) &&
         !madvise(stack_start, memory->stack_floor - stack_start, MADV_DONTNEED) && copy_others(memory, SYS_pread64);
}
