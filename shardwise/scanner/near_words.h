// Texts and token lists as sequences of hashed words: their MinHash, and how two of them differ.
#pragma once

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <vector>

#include "hashing.h"
#include "utf8.h"

namespace shardwise {

constexpr int kMinHashes = 64;

// In a table of letters, which otherwise gives each character's lower case.
constexpr uint16_t kSeparator = 0, kWholeWord = 1;

// The character at `at`, which is moved past it. A byte that is not UTF-8 is read as Latin-1.
inline uint32_t next_character(const uint8_t*& at, const uint8_t* end) {
  const uint8_t* const start = at;
  if (*at < 0x80 || !skip_utf8_sequence(at, end)) return at = start + 1, *start;
  uint32_t code = *start & (0x7f >> (at - start));
  for (const uint8_t* next = start + 1; next != at; ++next) code = code << 6 | (*next & 0x3f);
  return code;
}

// `letters` covers the first 65,536 characters. Each later one, such as an emoji, is a word.
inline void append_words(const uint8_t* at, const uint8_t* end, const uint16_t* letters, std::vector<uint32_t>& words) {
  uint64_t word = 0;
  const auto close = [&] {
    if (word) words.push_back(uint32_t(scramble(word)));
    word = 0;
  };
  while (at != end) {
    const uint32_t code = next_character(at, end), letter = code > 0xffff ? kWholeWord : letters[code];
    if (letter > kWholeWord) {
      word = (word ^ letter) * 0x100000001b3;
      continue;
    }
    close();
    if (letter == kWholeWord) word = code, close();
  }
  close();
}

// Padding is left out: a run at either end, or a last 0, and negative ids. Any other run counts once.
inline void append_tokens(const int64_t* at, const int64_t* end, std::vector<uint32_t>& words) {
  if (at != end && (end[-1] == 0 || (end - at > 1 && end[-1] == end[-2]))) {
    for (const int64_t padding = end[-1]; end != at && end[-1] == padding;) --end;
  }
  if (end - at > 1 && at[0] == at[1]) {
    for (const int64_t padding = *at; at != end && *at == padding;) ++at;
  }
  for (const int64_t* const start = at; at != end; ++at) {
    if (*at >= 0 && (at == start || *at != at[-1])) words.push_back(uint32_t(scramble(uint64_t(*at) + 1)));
  }
}

// Over the runs of `shingle` words, with those that overhang the ends, so that every word counts equally.
inline void min_hash(const uint32_t* words, int64_t size, int shingle, int32_t* out) {
  static const auto factors = [] {
    std::array<uint32_t, kMinHashes> drawn;
    for (int i = 0; i < kMinHashes; ++i) drawn[i] = uint32_t(scramble(i + 1)) | 1;
    return drawn;
  }();
  std::array<int32_t, kMinHashes> least;
  least.fill(INT32_MAX);
  for (int64_t first = 1 - shingle; first < size; ++first) {
    uint64_t run = 0;
    for (int64_t at = first; at < first + shingle; ++at) {
      run = (run + (at >= 0 && at < size ? words[at] : 1)) * 0x9e3779b97f4a7c15;
    }
    const uint32_t hash = uint32_t(scramble(run));
    for (int i = 0; i < kMinHashes; ++i) least[i] = std::min(least[i], int32_t(hash * factors[i]));
  }
  std::copy(least.begin(), least.end(), out);
}

struct Words {
  const uint16_t* at;
  int64_t size;
};

constexpr int kMaxStretch = 96;  // Words of both sides together, within which two texts must agree again.

inline int edit_distance(const uint16_t* a, int a_size, const uint16_t* b, int b_size) {
  std::array<int, kMaxStretch + 1> row;
  for (int j = 0; j <= b_size; ++j) row[j] = j;
  for (int i = 0; i < a_size; ++i) {
    int diagonal = row[0]++;
    for (int j = 0; j < b_size; ++j) {
      const int best = std::min({diagonal + (a[i] != b[j]), row[j] + 1, row[j + 1] + 1});
      diagonal = row[j + 1], row[j + 1] = best;
    }
  }
  return row[b_size];
}

// The fewest words to skip on each side, so that `anchor` words agree or both sides end alike. False if there are none.
inline bool find_agreement(Words a, Words b, int anchor, int& in_a, int& in_b) {
  for (int both = 1; both <= kMaxStretch; ++both) {
    for (in_a = std::max<int64_t>(0, both - b.size); in_a <= std::min<int64_t>(both, a.size); ++in_a) {
      in_b = both - in_a;
      const int64_t left = std::min<int64_t>(anchor, a.size - in_a);
      if (left != std::min<int64_t>(anchor, b.size - in_b)) continue;
      if (std::equal(a.at + in_a, a.at + in_a + left, b.at + in_b)) return true;
    }
  }
  return false;
}

// Whether at most `allowed` words were added, dropped or changed. They may not mostly be one phrase of `phrase` words
// or more that took another's place, for that is another question about the same passage.
inline bool words_match(Words a, Words b, int64_t allowed, int anchor, int phrase) {
  int64_t edits = 0, replaced = 0;
  while (true) {
    while (a.size && b.size && *a.at == *b.at) ++a.at, ++b.at, --a.size, --b.size;
    if (!a.size && !b.size) return !replaced || 2 * replaced < edits;
    int in_a, in_b;
    if (edits + std::max<int64_t>(1, std::abs(a.size - b.size)) > allowed) return false;
    if (!find_agreement(a, b, anchor, in_a, in_b)) return false;
    const int cost = edit_distance(a.at, in_a, b.at, in_b), changed = cost - std::abs(in_a - in_b);
    if ((edits += cost) > allowed) return false;
    if (cost >= phrase && 2 * changed >= phrase && 5 * cost >= 3 * std::max(in_a, in_b)) replaced += cost;
    a.at += in_a, a.size -= in_a, b.at += in_b, b.size -= in_b;
  }
}

}  // namespace shardwise
