/* Runs the driver that `--execute` writes, and records what the program gives as typed numbers.
 *
 * It stands in for the printing half of MLIR's runner libraries, on every target and with no C library.
 * execute/records.py reads what it writes. A program may define any of the weak functions itself. */

#ifdef ENDIFF_DISTURBED /* what a repeatable program cannot notice is different in this build */
#define POISON 0x5A
#define SHIFT 0x1230
#else
#define SHIFT 0x10
#endif
#define ENDIFF_ENTRY endiff_start
#define ENDIFF_RESULT unsigned
#include "endiff-runtime.c"

#include <stdarg.h>

typedef long long i64;
typedef ENDIFF_INDEX Index;

void *malloc(size_t size);
void *memcpy(void *to, const void *from, size_t size);
void free(void *block);
void endiff_driver(void);

#ifdef ENDIFF_LIBC /* it has a buffer of its own, which keeps the order of what the program prints through it */

static void letter(char value) { put(&value, 1); }
static void flush(void) {}

#else

static char pending[1 << 16];
static size_t pending_size;

static void flush(void) {
  put(pending, pending_size);
  pending_size = 0;
}

static void letter(char value) {
  pending[pending_size++] = value;
  if (pending_size == sizeof pending)
    flush();
}

#endif

static void text(const char *start) {
  while (*start)
    letter(*start++);
}

unsigned endiff_start(void) {
  void *volatile shifts[] = {__builtin_alloca(SHIFT), malloc(SHIFT)};
  (void)shifts;
  poison_stack();
  endiff_driver();
  flush();
  return 0;
}

/* For the driver. */

void endiff_word(u64 word) {
  for (int digit = 0; digit < 16; digit++, word <<= 4)
    letter("0123456789abcdef"[word >> 60]);
}

void endiff_open(u64 slice) {
  letter('\x1d');
  endiff_word(slice);
}

void endiff_close(void) { letter('\x1d'); }

u64 endiff_random(void) {
  static u64 state = 0x9E3779B97F4A7C15;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

/* With poison on both sides, so that a program which reads past it is not repeatable. */
void *endiff_buffer(u64 size) {
  enum { MARGIN = 1 << 16 };
  char *start = (char *)malloc(size + 3 * MARGIN) + MARGIN;
  return start + (-(size_t)start & 4095);
}

static void each(void *base, i64 at, int rank, const i64 *sizes, const i64 *strides, void visit(void *, i64)) {
  if (!rank)
    visit(base, at);
  for (i64 index = 0; rank && index < *sizes; index++)
    each(base, at + index * *strides, rank - 1, sizes + 1, strides + 1, visit);
}

/* `numbers` are an offset, the sizes and the strides. */
void endiff_each(void *base, i64 rank, const i64 *numbers, void visit(void *, i64)) {
  each(base, numbers[0], rank, numbers + 1, numbers + 1 + rank, visit);
}

/* For `vector.print`. */

static void number(char type, u64 bits) {
  letter('\x1e');
  letter(type);
  endiff_word(bits);
}

static void number_at(char type, const void *place, size_t size) {
  union { unsigned char u8; unsigned short u16; unsigned u32; u64 u64; } bits;
  memcpy(&bits, place, size);
  number(type, size == 1 ? bits.u8 : size == 2 ? bits.u16 : size == 4 ? bits.u32 : bits.u64);
}

WEAK void printI64(i64 value) { number('l', value); }
WEAK void printU64(u64 value) { number('u', value); }
WEAK void printF16(unsigned long bits) { number('h', bits & 0xFFFF); }
WEAK void printBF16(unsigned long bits) { number('b', bits & 0xFFFF); }
WEAK void printF32(float value) { number_at('f', &value, 4); }
WEAK void printF64(double value) { number_at('d', &value, 8); }
WEAK void printString(const char *start) { text(start); }
WEAK void printOpen(void) { text("( "); }
WEAK void printClose(void) { text(" )"); }
WEAK void printComma(void) { text(", "); }
WEAK void printNewline(void) { text("\n"); }

/* For memrefs. */

typedef struct { char *allocated, *aligned; Index offset, extents[]; } Ranked;
typedef struct { Index rank; Ranked *ranked; } Unranked;

static void print_elements(const Ranked *memref, Index rank, Index axis, i64 at, char type, size_t size, int parts) {
  if (axis == rank) {
    for (int part = 0; part < parts; part++)
      number_at(type, memref->aligned + (at * parts + part) * size, size);
    return;
  }
  text("[");
  for (Index index = 0; index < memref->extents[axis]; index++)
    print_elements(memref, rank, axis + 1, at + index * memref->extents[rank + axis], type, size, parts);
  text("]\n");
}

#define PRINTERS(NAME, ...)                                                                                   \
  WEAK void printMemref##NAME(Index rank, Ranked *m) { print_elements(m, rank, 0, m->offset, __VA_ARGS__); }  \
  WEAK void _mlir_ciface_printMemref##NAME(Unranked *m) {                                                     \
    print_elements(m->ranked, m->rank, 0, m->ranked->offset, __VA_ARGS__);                                    \
  }                                                                                                           \
  RANKED(0, NAME, __VA_ARGS__) RANKED(1, NAME, __VA_ARGS__) RANKED(2, NAME, __VA_ARGS__)                      \
  RANKED(3, NAME, __VA_ARGS__) RANKED(4, NAME, __VA_ARGS__)
#define RANKED(RANK, NAME, ...) \
  WEAK void _mlir_ciface_printMemref##RANK##d##NAME(Ranked *m) { print_elements(m, RANK, 0, m->offset, __VA_ARGS__); }

PRINTERS(I8, 'c', 1, 1)
PRINTERS(I16, 's', 2, 1)
PRINTERS(I32, 'i', 4, 1)
PRINTERS(I64, 'l', 8, 1)
PRINTERS(Ind, 'l', sizeof(Index), 1)
PRINTERS(F16, 'h', 2, 1)
PRINTERS(BF16, 'b', 2, 1)
PRINTERS(F32, 'f', 4, 1)
PRINTERS(F64, 'd', 8, 1)
PRINTERS(C32, 'f', 4, 2)
PRINTERS(C64, 'd', 8, 2)

static void copy(size_t size, Index rank, Index axis, const Ranked *from, i64 read, const Ranked *to, i64 written) {
  if (axis == rank)
    memcpy(to->aligned + written * size, from->aligned + read * size, size);
  for (Index index = 0; axis < rank && index < from->extents[axis]; index++)
    copy(size, rank, axis + 1, from, read + index * from->extents[rank + axis], to,
         written + index * to->extents[rank + axis]);
}

WEAK void memrefCopy(Index size, Unranked *from, Unranked *to) {
  copy(size, from->rank, 0, from->ranked, from->ranked->offset, to->ranked, to->ranked->offset);
}

WEAK void *mlirAlloc(u64 size) { return malloc(size); }
WEAK void mlirFree(void *block) { free(block); }

/* Clocks run at another rate in the disturbed build, so a program that prints a time is never taken for repeatable.
 * Upstream's printFlops writes to standard error, which is not compared. */

static unsigned ticks(void) {
  static unsigned now;
  return now += POISON;
}

WEAK double rtclock(void) { return ticks(); }
WEAK i64 _mlir_ciface_nanoTime(void) { return ticks(); }
WEAK void printFlops(double flops) { (void)flops; }
long __wrap_clock(void) { return ticks(); }

long __wrap_time(long *place) {
  long now = ticks();
  return place ? *place = now : now;
}

/* Debian's libgcc converts f16 only for x86. On s390x one is passed as the upper half of a float. */

#if !defined __x86_64__ && !defined __i386__

typedef union { float number; unsigned bits; } Single;
typedef union { double number; u64 bits; } Double;

static float widened(unsigned half) {
  unsigned exponent = half >> 10 & 31, fraction = half & 1023;
  Single wide = {.bits = (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13};
  if (!exponent)
    wide.number = (int)fraction * 0x1p-24f;
  wide.bits |= (half & 0x8000) << 16;
  return wide.number;
}

static unsigned narrowed(double number) {
  unsigned sign = (Double){number}.bits >> 48 & 0x8000;
  Double size = {sign ? -number : number};
  if (!(size.number < 0x1p16))
    return sign | (number != number ? 0x7E00 : 0x7C00);
  /* The sum's last bit is worth as much as the half's, so the addition does the rounding. */
  int exponent = size.number < 0x1p-14 ? -14 : (int)(size.bits >> 52) - 1023;
  Double sum = {size.number + (Double){.bits = (u64)(exponent + 42 + 1023) << 52}.number};
  return sign | (((exponent + 14) << 10) + (sum.bits & 0xFFF));
}

#ifdef __s390x__
WEAK float __extendhfsf2(float half) { return widened((Single){half}.bits >> 16); }
WEAK double __extendhfdf2(float half) { return __extendhfsf2(half); }
WEAK float __truncdfhf2(double number) { return (Single){.bits = narrowed(number) << 16}.number; }
WEAK float __truncsfhf2(float number) { return __truncdfhf2(number); }
#else
WEAK float __extendhfsf2(unsigned long half) { return widened(half); }
WEAK unsigned __truncdfhf2(double number) { return narrowed(number); }
WEAK unsigned __truncsfhf2(float number) { return narrowed(number); }
#endif
WEAK float __gnu_h2f_ieee(unsigned long half) { return widened(half); }
WEAK unsigned __gnu_f2h_ieee(float number) { return narrowed(number); }

#endif

/* In place of the C library's. */

int __wrap_putchar(int value) {
  letter(value);
  return value;
}

int __wrap_puts(const char *start) {
  text(start);
  return __wrap_putchar('\n');
}

static int is_among(char value, const char *values) {
  while (*values && *values != value)
    values++;
  return *values;
}

/* `length` is 1 for `l` and 2 for `ll`, and -1 for `h` and -2 for `hh`. */
static void print_integer(va_list *arguments, int length, int is_signed) {
  if (length > 1)
    number(is_signed ? 'l' : 'u', va_arg(*arguments, u64));
  else if (length > 0 && is_signed)
    number('l', va_arg(*arguments, long));
  else if (length > 0)
    number('u', va_arg(*arguments, unsigned long));
  else
    number("isc"[length < -2 ? 2 : -length], va_arg(*arguments, unsigned));
}

int __wrap_printf(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  for (; *format; format++) {
    if (*format != '%') {
      letter(*format);
      continue;
    }
    int length = 0, precision = -1;
    while (is_among(*++format, "-+ #.*0123456789hlztj")) {
      int given = *format == '*' ? va_arg(arguments, int) : 0;
      if (*format == '.')
        precision = 0;
      else if (precision >= 0 && is_among(*format, "*0123456789"))
        precision = *format == '*' ? given : 10 * precision + *format - '0';
      length += *format == 'j' ? 2 : is_among(*format, "lzt") ? 1 : -(*format == 'h');
    }
    if (is_among(*format, "diuxXop"))
      print_integer(&arguments, *format == 'p' ? 1 : length, is_among(*format, "di"));
    else if (is_among(*format, "fFeEgGaA"))
      number_at('d', &(double){va_arg(arguments, double)}, 8);
    else if (*format == 's')
      for (const char *at = va_arg(arguments, const char *); precision-- && *at;)
        letter(*at++);
    else if (*format)
      letter(*format == 'c' ? va_arg(arguments, int) : *format);
    else
      break;
  }
  va_end(arguments);
  return 0;
}
