// Passes over the decoded strings of columns, for record rules that must cost little on thousands of features.
#pragma once

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include "columns.h"

namespace shardwise {

inline std::string_view string_at(const Column& column, size_t value) {
  const int64_t start = column.byte_offsets[value];
  return {reinterpret_cast<const char*>(column.bytes.data()) + start, size_t(column.byte_offsets[value + 1] - start)};
}

inline bool is_blank(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; });
}

// The rows that have strings, all of which are empty or white space.
inline std::vector<int32_t> blank_rows_of(const Column& column) {
  std::vector<int32_t> found;
  if (column.byte_offsets.size() == 1) return found;
  for (size_t i = 0, cell = 0, end = 0; i < column.rows.size(); ++i) {
    size_t value = end;
    for (size_t left = column.is_list ? column.steps[i] : 1; left; --left, ++cell) {
      if (column.kinds[cell] == kBytes) end += column.lengths[cell];
    }
    if (value == end) continue;
    while (value < end && is_blank(string_at(column, value))) ++value;
    if (value == end) found.push_back(column.rows[i]);
  }
  return found;
}

// Whether every byte is visible ASCII, and none is a capital. It has no early exit, so that it is vectorised.
inline bool is_plain(const uint8_t* at, size_t size) {
  uint8_t others = 0;
  for (size_t i = 0; i < size; ++i) others |= (uint8_t(at[i] - '!') > '~' - '!') | (uint8_t(at[i] - 'A') < 26);
  return !others;
}

// Each string of up to `max_size` bytes, once.
inline std::vector<std::string> distinct_strings_of(const Column& column, size_t max_size, bool skips_plain) {
  if (skips_plain && is_plain(column.bytes.data(), column.bytes.size())) return {};
  std::unordered_set<std::string_view> seen;
  for (size_t value = 0; value + 1 < column.byte_offsets.size(); ++value) {
    const auto text = string_at(column, value);
    if (skips_plain && is_plain(column.bytes.data() + column.byte_offsets[value], text.size())) continue;
    if (text.size() <= max_size) seen.insert(text);
  }
  return {seen.begin(), seen.end()};
}

}  // namespace shardwise
