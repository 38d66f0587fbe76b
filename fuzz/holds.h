// What the fuzzer asserts with.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <tuple>

#include "columns.h"

#define HOLDS(condition)                                                               \
  do {                                                                                 \
    if (!(condition)) {                                                                \
      std::fprintf(stderr, "%s:%d: does not hold: %s\n", __FILE__, __LINE__, #condition); \
      std::abort();                                                                    \
    }                                                                                  \
  } while (false)

namespace shardwise {

template <typename T>
bool same_bits(const std::vector<T>& left, const std::vector<T>& right) {
  return left.size() == right.size() &&
         (left.empty() || std::memcmp(left.data(), right.data(), left.size() * sizeof(T)) == 0);
}

inline bool has_column(const Table& table, const Column& wanted) {
  const Column* found = table.find(wanted.name, wanted.is_list);
  const auto fields = [](const Column& of) {
    return std::tie(of.rows, of.steps, of.kinds, of.lengths, of.ints, of.bytes, of.byte_offsets);
  };
  return found && fields(*found) == fields(wanted) && same_bits(found->floats, wanted.floats);
}

inline bool is_row(uint8_t result) { return gives_row(static_cast<ParseResult>(result)); }

}  // namespace shardwise
