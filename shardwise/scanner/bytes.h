// Views of bytes that someone else owns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The scanner assumes a little-endian machine, as TensorFlow's wheels do."
#endif

namespace shardwise {

struct Span {
  const uint8_t* begin = nullptr;
  const uint8_t* end = nullptr;

  size_t size() const { return end - begin; }
  bool empty() const { return begin == end; }
  std::string_view view() const { return {reinterpret_cast<const char*>(begin), size()}; }
};

template <typename T>
inline T load(const uint8_t* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// For names and categories, which are so short that a call of memcmp costs more than the comparison.
inline bool same_text(std::string_view a, std::string_view b) {
  const size_t size = a.size();
  if (size != b.size() || size > 16) return a == b;
  const auto *left = reinterpret_cast<const uint8_t*>(a.data()), *right = reinterpret_cast<const uint8_t*>(b.data());
  const auto same_ends = [&](auto word) {
    using Word = decltype(word);
    const size_t last = size - sizeof word;
    return load<Word>(left) == load<Word>(right) && load<Word>(left + last) == load<Word>(right + last);
  };
  if (size >= 8) return same_ends(uint64_t{});
  if (size >= 4) return same_ends(uint32_t{});
  return size >= 2 ? same_ends(uint16_t{}) : !size || *left == *right;
}

}  // namespace shardwise
