/* Starts a case's entry function on a poisoned stack and heap, and prints what it returns.
 *
 * Without ENDIFF_LIBC it needs no C library: Debian's for 32-bit SPARC does not run on a V8 processor, and it has
 * none for big-endian Arm.
 * A driver may replace any of the weak functions. */

typedef __SIZE_TYPE__ size_t;
typedef unsigned long long u64;

#ifndef POISON
#define POISON 0xA5
#endif
#define WEAK __attribute__((weak))

extern ENDIFF_RESULT ENDIFF_ENTRY(void);

static void fill(void *start, int byte, size_t size) {
  for (volatile unsigned char *at = start; size--;)
    *at++ = byte;
}

/* A stale descriptor in the stack can make a broken call pass. */
__attribute__((noinline)) static void poison_stack(void) {
  unsigned char area[1 << 16];
  fill(area, POISON, sizeof area);
}

static void put(const char *text, size_t size);

__attribute__((noinline)) static void run_entry(void) {
  static char line[] = "\nendiff-result 0000000000000000\n";
  poison_stack();
  u64 result = ENDIFF_ENTRY();
  for (char *digit = line + sizeof line - 3; result; result >>= 4)
    *digit-- = "0123456789abcdef"[result & 15];
  put(line, sizeof line - 1);
}

#ifdef ENDIFF_LIBC

#include <stdio.h>

void *__real_malloc(size_t size);

void *__wrap_malloc(size_t size) {
  void *block = __real_malloc(size);
  if (block)
    fill(block, POISON, size);
  return block;
}

static void put(const char *text, size_t size) { fwrite(text, 1, size, stdout); }

int __wrap_main(void) {
  run_entry();
  return 0;
}

#else

static long system_call(long number, long a, long b, long c) {
#if defined __x86_64__
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
  return number;
#elif defined __i386__
  __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c) : "memory");
  return number;
#elif defined __s390x__
  register long r1 __asm__("r1") = number, r2 __asm__("r2") = a, r3 __asm__("r3") = b, r4 __asm__("r4") = c;
  __asm__ volatile("svc 0" : "+d"(r2) : "d"(r1), "d"(r3), "d"(r4) : "memory");
  return r2;
#elif defined __sparc__
  register long g1 __asm__("g1") = number, o0 __asm__("o0") = a, o1 __asm__("o1") = b, o2 __asm__("o2") = c;
  __asm__ volatile("ta %4" : "+r"(o0) : "r"(g1), "r"(o1), "r"(o2), "i"(sizeof(long) == 8 ? 0x6d : 0x10) : "cc", "memory");
  return o0;
#elif defined __powerpc64__
  register long r0 __asm__("r0") = number, r3 __asm__("r3") = a, r4 __asm__("r4") = b, r5 __asm__("r5") = c;
  __asm__ volatile("sc" : "+r"(r0), "+r"(r3), "+r"(r4), "+r"(r5)
                   : : "r6", "r7", "r8", "r9", "r10", "r11", "r12", "cr0", "ctr", "xer", "memory");
  return r3;
#elif defined __mips__
  register long v0 __asm__("$2") = number, a0 __asm__("$4") = a, a1 __asm__("$5") = b, a2 __asm__("$6") = c;
  __asm__ volatile("syscall" : "+r"(v0) : "r"(a0), "r"(a1), "r"(a2)
                   : "$1", "$3", "$7", "$8", "$9", "$10", "$11", "$12", "$13", "$14", "$15", "$24", "$25", "hi", "lo",
                     "memory");
  return v0;
#elif defined __aarch64__
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
  return x0;
#elif defined __arm__
  register long r7 __asm__("r7") = number, r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
  __asm__ volatile("svc 0" : "+r"(r0) : "r"(r7), "r"(r1), "r"(r2) : "memory");
  return r0;
#else
#error "runtime.c needs this target's system call"
#endif
}

#if defined __x86_64__
enum { SYS_WRITE = 1, SYS_EXIT = 60 };
#elif defined __mips__
enum { SYS_WRITE = 4004, SYS_EXIT = 4001 };
#elif defined __aarch64__
enum { SYS_WRITE = 64, SYS_EXIT = 93 };
#else
enum { SYS_WRITE = 4, SYS_EXIT = 1 };
#endif

static void put(const char *text, size_t size) { system_call(SYS_WRITE, 1, (long)text, size); }

#if defined __x86_64__ || defined __i386__
__attribute__((force_align_arg_pointer))
#endif
void _start(void) {
  run_entry();
  system_call(SYS_EXIT, 0, 0, 0);
}

/* Blocks follow one another closely, as a real allocator's do, so one that is too small harms its neighbour. */
WEAK void *aligned_alloc(size_t alignment, size_t size) {
  static unsigned char heap[1 << 28];
  static size_t used;
  size_t start = used + (-(size_t)(heap + used) & (alignment - 1));
  size = size ? size : 1;
  if (start > sizeof heap || size > sizeof heap - start)
    return 0;
  used = start + size;
  fill(heap + start, POISON, size + 64 < sizeof heap - start ? size + 64 : size);
  return heap + start;
}

WEAK void *malloc(size_t size) { return aligned_alloc(sizeof(long) == 8 ? 16 : 8, size); }

WEAK void free(void *block) { (void)block; }

WEAK void abort(void) { __builtin_trap(); }

WEAK void *memset(void *to, int byte, size_t size) {
  fill(to, byte, size);
  return to;
}

WEAK void *memmove(void *to, const void *from, size_t size) {
  volatile unsigned char *out = to;
  const unsigned char *in = from;
  for (size_t done = 0; done < size; done++) {
    size_t at = (const unsigned char *)to < in ? done : size - 1 - done;
    out[at] = in[at];
  }
  return to;
}

WEAK void *memcpy(void *to, const void *from, size_t size) { return memmove(to, from, size); }

/* What a 32-bit target would take from libgcc, where Debian's does not run on it. */
#if defined ENDIFF_NO_LIBGCC && __SIZEOF_LONG__ == 4

static u64 divide(u64 a, u64 b, u64 *rest) {
  u64 quotient = 0;
  *rest = 0;
  for (int bit = 0; bit < 64; bit++, a <<= 1) {
    int carry = *rest >> 63;
    *rest = *rest << 1 | a >> 63;
    quotient <<= 1;
    if (carry || *rest >= b)
      *rest -= b, quotient |= 1;
  }
  return quotient;
}

static u64 magnitude(long long a) { return a < 0 ? -(u64)a : (u64)a; }

WEAK u64 __udivdi3(u64 a, u64 b) { return divide(a, b, &(u64){0}); }

WEAK u64 __umoddi3(u64 a, u64 b) {
  divide(a, b, &a);
  return a;
}

WEAK long long __divdi3(long long a, long long b) {
  u64 quotient = __udivdi3(magnitude(a), magnitude(b));
  return (a < 0) != (b < 0) ? -quotient : quotient;
}

WEAK long long __moddi3(long long a, long long b) {
  u64 rest = __umoddi3(magnitude(a), magnitude(b));
  return a < 0 ? -rest : rest;
}

#ifdef __arm__

/* Arm's ABI wants the quotient and the remainder in four registers, which is how it returns a vector. */
typedef u64 Division __attribute__((vector_size(16)));

WEAK Division __aeabi_uldivmod(u64 a, u64 b) { return (Division){__udivdi3(a, b), __umoddi3(a, b)}; }

WEAK Division __aeabi_ldivmod(long long a, long long b) { return (Division){__divdi3(a, b), __moddi3(a, b)}; }

/* llc's unwinding tables name these, and nothing here unwinds. */
WEAK void __aeabi_unwind_cpp_pr0(void) {}
WEAK void __aeabi_unwind_cpp_pr1(void) {}

#endif

#endif
#endif
