// Sorts integers several times as fast as std::sort.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace shardwise {

// Sorts the keys' distances from the least of them, which have `bits` bits and fit a Word.
template <typename Word>
inline void radix_sort_from(uint64_t least, int bits, std::vector<int64_t>& keys) {
  constexpr int kMaxDigitBits = 11;
  const size_t count = keys.size();
  const int passes = (bits + kMaxDigitBits - 1) / kMaxDigitBits, digit_bits = (bits + passes - 1) / passes;
  const Word mask = (Word{1} << digit_bits) - 1;
  const std::unique_ptr<Word[]> scratch(new Word[2 * count]);
  Word *from = scratch.get(), *to = from + count;
  for (size_t i = 0; i < count; ++i) from[i] = static_cast<uint64_t>(keys[i]) - least;
  for (int shift = 0; shift < bits; shift += digit_bits) {
    uint32_t starts[1 << kMaxDigitBits];
    std::fill_n(starts, mask + 1, 0);
    for (size_t i = 0; i < count; ++i) ++starts[from[i] >> shift & mask];
    for (uint32_t digit = 0, start = 0; digit <= mask; ++digit) start += std::exchange(starts[digit], start);
    for (size_t i = 0; i < count; ++i) to[starts[from[i] >> shift & mask]++] = from[i];
    std::swap(from, to);
  }
  for (size_t i = 0; i < count; ++i) keys[i] = least + from[i];
}

// Takes fewer than 2^32 keys.
inline void radix_sort(std::vector<int64_t>& keys) {
  if (keys.size() < 128) return std::sort(keys.begin(), keys.end());
  int64_t least = keys[0], greatest = keys[0];
  for (const int64_t key : keys) least = std::min(least, key), greatest = std::max(greatest, key);
  if (least == greatest) return;
  const int bits = 64 - __builtin_clzll(static_cast<uint64_t>(greatest) - static_cast<uint64_t>(least));
  bits <= 32 ? radix_sort_from<uint32_t>(least, bits, keys) : radix_sort_from<uint64_t>(least, bits, keys);
}

}  // namespace shardwise
