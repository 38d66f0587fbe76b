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
  // Each pass also counts the digits of the next.
  uint32_t tables[2][1 << kMaxDigitBits], *starts = tables[0], *next = tables[1];
  std::fill_n(starts, mask + 1, 0);
  for (size_t i = 0; i < count; ++i) ++starts[(from[i] = static_cast<uint64_t>(keys[i]) - least) & mask];
  for (int shift = 0;; shift += digit_bits) {
    for (uint32_t digit = 0, start = 0; digit <= mask; ++digit) start += std::exchange(starts[digit], start);
    if (shift + digit_bits >= bits) {
      int64_t* const sorted = keys.data();
      for (size_t i = 0; i < count; ++i) sorted[starts[from[i] >> shift]++] = least + from[i];
      return;
    }
    std::fill_n(next, mask + 1, 0);
    for (size_t i = 0; i < count; ++i) {
      const Word word = from[i], digits = word >> shift;
      to[starts[digits & mask]++] = word;
      ++next[digits >> digit_bits & mask];
    }
    std::swap(from, to), std::swap(starts, next);
  }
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
