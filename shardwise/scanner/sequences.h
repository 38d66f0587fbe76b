// Passes over the token sequences of a column: where the padding is, what lies between it, and what a mask says of it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace shardwise {

struct Tokens {
  const int64_t *begin, *end;
  int64_t size() const { return end - begin; }
};

// The fields are those of TokenSequence in state/sequences.py, and the numbers in thresholds.py.
struct SequenceFormat {
  bool is_padded;
  int64_t pad;
  std::vector<int64_t> specials;
  int64_t min_repeated, max_phrase, min_repeats, tokens_a_stray, few_tokens, long_repeat;

  bool is_special(int64_t token) const {
    return (is_padded && token == pad) || std::find(specials.begin(), specials.end(), token) != specials.end();
  }
};

enum Holding : int64_t { kContent, kNothing, kRepeats };

// Whether the tokens follow the phrase of `period` tokens that stands in the middle. A long sequence may have a few
// strays. A short one may not, since a heading and its underline are text.
inline bool repeats_phrase(Tokens tokens, int64_t period, const SequenceFormat& format) {
  const int64_t* phrase = tokens.begin + tokens.size() / 2 / period * period;
  int64_t strays = std::max<int64_t>(tokens.size() - 2 * format.long_repeat, 0) / format.tokens_a_stray, place = 0;
  for (const int64_t* at = tokens.begin; at != tokens.end; ++at) {
    if ((strays -= *at != phrase[place]) < 0) return false;
    if (++place == period) place = 0;
  }
  // A few tokens among much padding are sparse, and not repeated.
  return !std::all_of(phrase, phrase + period, [&](int64_t token) { return format.is_special(token); });
}

inline bool has_few_tokens(Tokens tokens, const SequenceFormat& format, std::vector<int64_t>& seen) {
  seen.clear();
  for (const int64_t* at = tokens.begin; at != tokens.end; ++at) {
    if (std::find(seen.begin(), seen.end(), *at) != seen.end()) continue;
    if (int64_t(seen.size()) == format.few_tokens || format.is_special(*at)) return false;
    seen.push_back(*at);
  }
  const auto recurs = [&](int64_t token) { return std::count(tokens.begin, tokens.end, token) >= format.min_repeats; };
  return std::all_of(seen.begin(), seen.end(), recurs);
}

inline Holding holding_of(Tokens tokens, const SequenceFormat& format, std::vector<int64_t>& scratch) {
  while (tokens.size() && format.is_special(*tokens.begin)) ++tokens.begin;
  while (tokens.size() && format.is_special(tokens.end[-1])) --tokens.end;
  if (!tokens.size()) return kNothing;
  if (tokens.size() < format.min_repeated) return kContent;
  const int64_t longest = std::min(format.max_phrase, tokens.size() / format.min_repeats);
  for (int64_t period = 1; period <= longest; ++period) {
    if (repeats_phrase(tokens, period, format)) return kRepeats;
  }
  return tokens.size() >= format.long_repeat && has_few_tokens(tokens, format, scratch) ? kRepeats : kContent;
}

// Three numbers a row: the padding before its tokens, the padding after them, and its Holding.
inline void measure_rows(const int64_t* values, const int64_t* offsets, size_t rows, const SequenceFormat& format,
                         int64_t* out) {
  std::vector<int64_t> scratch;
  for (size_t row = 0; row < rows; ++row, out += 3) {
    const Tokens whole{values + offsets[row], values + offsets[row + 1]};
    Tokens tokens = whole;
    while (format.is_padded && tokens.size() && tokens.end[-1] == format.pad) --tokens.end;
    while (format.is_padded && tokens.size() && *tokens.begin == format.pad) ++tokens.begin;
    out[0] = tokens.begin - whole.begin;
    out[1] = whole.end - tokens.end;
    out[2] = holding_of(tokens, format, scratch);
  }
}

// Four numbers a row: the padding that the mask keeps before the tokens and after them, the tokens that it hides, and
// how often it switches. They are 0 where the lengths differ. Without a known pad id, it is the row's last hidden token.
inline void compare_rows(const int64_t* values, const int64_t* offsets, const uint8_t* is_kept,
                         const int64_t* mask_offsets, size_t rows, bool is_padded, int64_t pad, int64_t* out) {
  for (size_t row = 0; row < rows; ++row, out += 4) {
    const int64_t* tokens = values + offsets[row];
    const uint8_t* kept = is_kept + mask_offsets[row];
    const int64_t size = offsets[row + 1] - offsets[row];
    std::fill(out, out + 4, 0);
    if (size != mask_offsets[row + 1] - mask_offsets[row]) continue;
    int64_t start = 0, end = size, hidden = 0, switches = 0;
    if (is_padded) {
      while (end && tokens[end - 1] == pad) out[1] += kept[--end];
      while (start < end && tokens[start] == pad) out[0] += kept[start++];
    } else {
      while (end && kept[end - 1]) --end;
      if (end) pad = tokens[end - 1];
    }
    for (int64_t i = start; i < end; ++i) hidden += !kept[i] && tokens[i] != pad;
    for (int64_t i = 1; i < size; ++i) switches += kept[i] != kept[i - 1];
    out[2] = hidden;
    out[3] = switches;
  }
}

}  // namespace shardwise
