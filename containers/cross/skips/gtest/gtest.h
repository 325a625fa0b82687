// Found in front of googletest's own header, so that one program can run with and without its skips.
#include_next <gtest/gtest.h>

#include <cstdlib>

#undef GTEST_SKIP
#define GTEST_SKIP()                                                                                                   \
  GTEST_AMBIGUOUS_ELSE_BLOCKER_                                                                                        \
  if (std::getenv("ENDIFF_LIFT_SKIPS"))                                                                                \
    ;                                                                                                                  \
  else                                                                                                                 \
    GTEST_SKIP_("")
