// Shows that the cross compiler, the linker, the C++ library, LLVM's configuration and qemu work together.

#include "llvm/Config/llvm-config.h"

#include <cstdint>
#include <cstring>
#include <iostream>

int main() {
  std::uint32_t word = 0x01020304;
  unsigned char bytes[sizeof word];
  std::memcpy(bytes, &word, sizeof word);
  bool big = bytes[0] == 1;
  std::cout << "LLVM " LLVM_VERSION_STRING " on " LLVM_HOST_TRIPLE ": " << (big ? "big" : "little") << "-endian\n";
  return big ? 0 : 1;
}
