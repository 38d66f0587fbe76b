// Checks of the code that looks at decoded values: hashes, personal data, token sequences and near copies.
#pragma once

#include <numeric>

#include "holds.h"
#include "near_pictures.h"
#include "near_words.h"
#include "personal.h"
#include "row_hashes.h"
#include "sequences.h"

namespace shardwise {

// The order of a record's features does not count.
inline void check_hashes(const Table& table) {
  std::vector<RowHashes> forwards(table.rows), backwards(table.rows);
  RowHasher first(1, 64, forwards.data()), second(1, 64, backwards.data());
  for (size_t i = 0, count = table.columns.size(); i < count; ++i) {
    first.add(table.columns[i], kInputs, true);
    second.add(table.columns[count - 1 - i], kInputs, true);
  }
  for (int32_t row = 0; row < table.rows; ++row) HOLDS(forwards[row].sums[kInputs] == backwards[row].sums[kInputs]);
}

// A value is replaced exactly if it holds personal data, and what stands in for it holds none.
inline void check_masking(const Table& table) {
  personal::Marks marks;
  for (const Column& column : table.columns) marks.push_back(personal::marks_of(column));
  Table masked(table.columns.size());
  personal::copy_masked(table, marks, masked);
  for (size_t i = 0; i < marks.size(); ++i) {
    const Column &column = table.columns[i], &copy = masked.columns[i];
    HOLDS(copy.byte_offsets.size() == column.byte_offsets.size());
    if (!marks[i].empty()) personal::rows_by_bit(column, marks[i]);
    for (size_t value = 0; value < marks[i].size(); ++value) {
      const bool is_held = marks[i][value] & personal::kHeld;
      HOLDS((string_at(copy, value) != string_at(column, value)) == is_held);
      if (is_held) personal::find(string_at(copy, value), true, [](const auto& match) { HOLDS(!match.is_valid); });
    }
  }
}

inline void check_text(const std::vector<uint8_t>& bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  for (const bool is_of_phones : {false, true}) {
    personal::find(text, is_of_phones, [&](const auto& match) { HOLDS(match.start < match.end && match.end <= text.size()); });
  }
  personal::redact(text);

  static const auto letters = [] {
    std::vector<uint16_t> each(1 << 16);
    std::iota(each.begin(), each.end(), 0);
    each[' '] = kSeparator;
    return each;
  }();
  std::vector<uint32_t> words;
  append_words(bytes.data(), bytes.data() + bytes.size(), letters.data(), words);
  HOLDS(words.size() <= bytes.size());
  int32_t least[kMinHashes];
  min_hash(words.data(), words.size(), 2, least);
  const std::vector<uint16_t> left(words.begin(), words.begin() + words.size() / 2), right(words.begin() + left.size(), words.end());
  const Words one{left.data(), int64_t(left.size())}, other{right.data(), int64_t(right.size())};
  HOLDS(words_match(one, one, 0, 3, 4));
  HOLDS(!words_match(one, other, 5, 3, 4) || std::abs(one.size - other.size) <= 5);
}

inline void check_tokens(const std::vector<int64_t>& tokens) {
  const int64_t size = tokens.size(), offsets[] = {0, size};
  int64_t measured[3], compared[4];
  measure_rows(tokens.data(), offsets, 1, {true, 0, {1, 2}, 8, 8, 3, 16, 4, 32}, measured);
  HOLDS(measured[0] + measured[1] <= size && (measured[0] + measured[1] < size || measured[2] == kNothing));
  std::vector<uint8_t> mask(size);
  std::fill(mask.begin() + measured[0], mask.end() - measured[1], 1);
  compare_rows(tokens.data(), offsets, mask.data(), offsets, 1, true, 0, compared);
  HOLDS(!compared[0] && !compared[1] && !compared[2] && compared[3] <= 2);
  std::vector<uint32_t> words;
  append_tokens(tokens.data(), tokens.data() + size, words);
  HOLDS(words.size() <= tokens.size());
}

inline void check_pictures(const std::vector<uint8_t>& bytes) {
  constexpr size_t kSize = kThumbnailSide * kThumbnailSide;
  if (bytes.size() <= kSize) return;
  const std::vector<uint8_t> first(bytes.begin(), bytes.begin() + kSize), last(bytes.end() - kSize, bytes.end());
  pictures_match(first.data(), last.data(), true, 0.5, 40);
}

inline void check_value(Span value) {
  const std::vector<uint8_t> alone(value.begin, value.end);
  check_text(alone);
  check_tokens({value.begin, value.end});
  check_pictures(alone);
}

inline void check_values(const Table& table) {
  check_hashes(table);
  check_masking(table);
  for (const Column& column : table.columns) check_tokens({column.ints.begin(), column.ints.end()});
}

}  // namespace shardwise
