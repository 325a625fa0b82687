/* A stand-in for a downstream tool. It ignores its input, and prints a module with one right constant, and with
   whatever its last argument asks for. Built for each host, it writes bytes in that host's real order. */
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

static const int values[2] = {7, 70000};
static const unsigned char in_big_order[8] = {0, 0, 0, 7, 0, 1, 0x11, 0x70};
static const short halves[3] = {7, 300, 258};

static void write_file(const char *header, const void *data, size_t size) {
  FILE *file = fopen("weights.bin", "wb");
  fputs(header, file);
  fwrite(data, size, 1, file);
  fclose(file);
}

static void print_bytes(FILE *to, const char *before, const char *format, const void *data, int size, const char *after) {
  fputs(before, to);
  for (int at = 0; at < size; at++) fprintf(to, format, ((const unsigned char *)data)[at]);
  fputs(after, to);
}

int main(int argc, char **argv) {
  const char *mode = argv[argc - 1];
  int is_little = *(const char *)values == 7;
  unsigned long address;
  getrandom(&address, sizeof address, 0);
#define MODE(name) (!strcmp(mode, name))
  puts("module {\n  llvm.mlir.global constant @small(dense<[1, 258]> : tensor<2xi32>) : !llvm.array<2 x i32>");
  if (MODE("--to-file")) write_file("", values, sizeof values);
  if (MODE("--to-file-big")) write_file("", in_big_order, sizeof in_big_order);
  if (MODE("--to-file-with-header")) write_file("v1:", halves, sizeof halves);
  if (MODE("--renamed") || MODE("--renamed-big"))
    print_bytes(stdout, "  llvm.mlir.global constant @constant_0(\"", "\\%02X",
                MODE("--renamed") ? (const void *)values : in_big_order, 8, "\")\n");
  if (MODE("--options"))
    print_bytes(stdout, "  \"my.op\"() {options = #my<bytes : \"0x", "%02X", values, 8, "\">} : () -> ()\n");
  if (MODE("--checksum")) print_bytes(stdout, "  \"my.op\"() {sum = #my.crc<0x", "%02x", values + 1, 4, ">} : () -> ()\n");
  if (MODE("--flag")) printf("  llvm.mlir.global constant @is_little(%d : i8) : i8\n", is_little);
  if (MODE("--short-array")) printf("  \"my.op\"() {a = array<i32: %s>} : () -> ()\n", is_little ? "1, 2, 3" : "1, 2");
  if (MODE("--short-sparse"))
    printf("  \"my.op\"() {a = sparse<%s> : tensor<4xi32>} : () -> ()\n", is_little ? "[[0], [1]], [7, 8]" : "[[0]], [7]");
  if (MODE("--address") || (MODE("--garbage-if-big") && !is_little)) fprintf(stderr, "buffer at 0x%lx\n", address);
  if (MODE("--garbage-if-big") && is_little) fputs("buffer at 0x7f00001000\n", stderr);
  if (MODE("--address-and-checksum")) {
    fprintf(stderr, "buffer at 0x%lx", address);
    print_bytes(stderr, " has the sum 0x", "%02x", values + 1, 4, "\n");
  }
  if (MODE("--random-name")) {
    char name[32];
    sprintf(name, "%lx.txt", address);
    fputs("the same\n", fopen(name, "w"));
  }
  puts("}");
}
