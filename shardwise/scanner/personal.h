// Marks the strings of decoded columns that hold personal data, and makes what stands in for them.
#pragma once

#include <array>
#include <cstdio>

#include "hashing.h"
#include "personal_numbers.h"
#include "text_values.h"

namespace shardwise::personal {

// For a string: a bit for each form that it holds and, kForms higher, one for each that it only looks like.
using Mark = uint32_t;
using Marks = std::vector<std::vector<Mark>>;  // For each column's strings. A column with no mark has none.

constexpr Mark kHeld = (1 << kForms) - 1;
constexpr size_t kShortestAddress = 6, kLongestBinary = 1024;  // No state keeps a longer string that is not text.

// One number in ten passes the Luhn check, so a form is taken for ids where twice as many distinct numbers fail as
// pass. With fewer failures than this, it is withheld to be safe.
constexpr size_t kFewestFailures = 3;

// About one hexadecimal id in a thousand has no letter. So among this many for each number, the numbers are ids too.
constexpr size_t kHexIdsForEach = 10;

// All that is kept of a value's hash. A tag is the last 16 of these bits, which 150,000 numbers of ten digits share.
constexpr int kKeptHashBits = 24;

template <typename Found>
void find(std::string_view text, bool is_of_phones, Found found) {
  if (text.size() > kLongestBinary && has_controls(text.substr(0, 64))) return;
  find_addresses(text, "@", found);
  find_addresses(text, "%40", found);
  find_numbers(text, is_of_phones, found);
}

// Categories are short, and then their whole buffer can be cleared at once.
inline bool may_hold_any(const Column& column, size_t shortest_number) {
  const auto& offsets = column.byte_offsets;
  int64_t is_any_long = 0;  // In its sign, so that the loop is vectorised.
  for (size_t i = 1; i < offsets.size(); ++i) is_any_long |= offsets[i - 1] + int64_t(shortest_number) - 1 - offsets[i];
  return is_any_long < 0 || (!column.bytes.empty() && std::memchr(column.bytes.data(), '@', column.bytes.size()));
}

inline Mark as_look_alike(Mark mark, size_t form) { return mark >> form & 1 ? (mark ^ 1 << form) | 1 << (form + kForms) : mark; }

inline bool is_hex_id(std::string_view text) {
  const auto is_hex = [](char c) { return is_digit(c) || uint8_t((c | 32) - 'a') < 6; };
  return std::all_of(text.begin(), text.end(), is_hex) && std::any_of(text.begin(), text.end(), is_letter);
}

// Unmarks the strings that are just a card number of this size, if the column's other strings of the size are such ids.
inline void spare_hex_ids(const Column& column, size_t size, size_t form, std::vector<Mark>& marks) {
  std::vector<size_t> numbers;
  size_t ids = 0;
  for (size_t value = 0; value < marks.size(); ++value) {
    const auto text = string_at(column, value);
    if (text.size() != size) continue;
    if (marks[value] >> form & 1) numbers.push_back(value);
    ids += is_hex_id(text);
  }
  if (ids < kHexIdsForEach * numbers.size()) return;
  for (const size_t value : numbers) marks[value] = as_look_alike(marks[value], form);
}

inline std::vector<Mark> marks_of(const Column& column) {
  std::vector<Mark> marks;
  if (column.bytes.empty()) return marks;
  const bool is_of_phones = ends_in_word(column.name, kPhoneWords);
  if (!may_hold_any(column, is_of_phones ? kShortestNamedNumber : kShortestNumber)) return marks;
  const size_t count = column.byte_offsets.size() - 1;
  std::array<std::vector<uint64_t>, 2 * kForms> numbers;
  for (size_t value = 0; value < count; ++value) {
    const auto text = string_at(column, value);
    if (text.size() < kShortestAddress) continue;
    find(text, is_of_phones, [&](const Match& match) {
      const size_t bit = match.form + (match.is_valid ? 0 : kForms);
      marks.resize(count);
      marks[value] |= 1 << bit;
      if (match.form >= kFirstUnsure) numbers[bit].push_back(hash_bytes(text.substr(match.start, match.end - match.start)));
    });
  }
  for (size_t form = kFirstUnsure; form < kForms; ++form) {
    if (numbers[form].empty()) continue;
    std::unordered_set<uint64_t> passing(numbers[form].begin(), numbers[form].end()), failing;
    const size_t enough = std::max(kFewestFailures, 2 * passing.size());
    for (auto each = numbers[form + kForms].begin(); each != numbers[form + kForms].end() && failing.size() < enough;) {
      failing.insert(*each++);
    }
    if (failing.size() >= enough) {
      for (Mark& mark : marks) mark = as_look_alike(mark, form);
    } else if (form >= kCardOf14) {
      spare_hex_ids(column, 14 + form - kCardOf14, form, marks);
    }
  }
  return marks;
}

inline std::string stand_in(std::string_view value, Mark mark) {
  constexpr Mark kPhones = 1 << kPhone | 1 << kSignedPhone | 1 << kNationalPhone;
  const char* const kind = mark & 1 << kAddress ? "e-mail" : mark & kPhones ? "phone" : "card";
  char text[16];
  const unsigned tag = hash_bytes(value) >> (64 - kKeptHashBits) & 0xffff;
  return {text, size_t(std::snprintf(text, sizeof text, "<%s %04x>", kind, tag))};
}

// For each bit of a mark, the rows that have it.
inline std::vector<std::vector<int32_t>> rows_by_bit(const Column& column, const std::vector<Mark>& marks) {
  std::vector<std::vector<int32_t>> rows(2 * kForms);
  for (size_t i = 0, cell = 0, value = 0; i < column.rows.size(); ++i) {
    Mark mark = 0;
    for (size_t left = column.is_list ? column.steps[i] : 1; left; --left, ++cell) {
      for (size_t n = column.kinds[cell] == kBytes ? column.lengths[cell] : 0; n; --n) mark |= marks[value++];
    }
    for (; mark; mark &= mark - 1) rows[__builtin_ctz(mark)].push_back(column.rows[i]);
  }
  return rows;
}

inline void add_string(Column& column, std::string_view text) {
  column.bytes.insert(column.bytes.end(), text.begin(), text.end());
  column.byte_offsets.push_back(column.bytes.size());
}

// Fills an empty table.
inline void copy_masked(const Table& table, const Marks& marks, Table& masked) {
  masked.rows = table.rows, masked.first_row_over_limit = table.first_row_over_limit;
  masked.types = table.types, masked.item_counts = table.item_counts;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    Column& copy = *masked.find_or_add(column.name, column.is_list);
    copy.rows = column.rows, copy.steps = column.steps, copy.kinds = column.kinds, copy.lengths = column.lengths;
    copy.ints = column.ints, copy.floats = column.floats;
    if (marks[i].empty()) copy.bytes = column.bytes, copy.byte_offsets = column.byte_offsets;
    for (size_t value = 0; value < marks[i].size(); ++value) {
      const auto text = string_at(column, value);
      marks[i][value] & kHeld ? add_string(copy, stand_in(text, marks[i][value])) : add_string(copy, text);
    }
  }
}

// As `copy_masked` would have them, if they were a column of that name.
inline std::vector<std::string> masked_strings(const std::string& name, std::vector<std::string> strings) {
  Column column;
  column.name = name;
  for (const std::string& text : strings) add_string(column, text);
  const std::vector<Mark> marks = marks_of(column);
  for (size_t i = 0; i < marks.size(); ++i) {
    if (marks[i] & kHeld) strings[i] = stand_in(strings[i], marks[i]);
  }
  return strings;
}

// With a stand-in, in square brackets, for each match. Bare card numbers stay: no column tells them from ids.
inline std::string redact(std::string_view text) {
  std::vector<Match> matches;
  find(text, false, [&](const Match& match) {
    if (match.is_valid && match.form < kCardOf14) matches.push_back(match);
  });
  std::sort(matches.begin(), matches.end(), [](const Match& a, const Match& b) { return a.start < b.start; });
  std::string redacted;
  size_t done = 0;
  for (const auto& [start, end, form, _] : matches) {
    if (start >= done) {
      std::string shown = stand_in(text.substr(start, end - start), 1 << form);
      shown.front() = '[', shown.back() = ']';
      redacted.append(text, done, start - done).append(shown);
    }
    done = std::max(done, end);
  }
  return redacted.append(text, done);
}

}  // namespace shardwise::personal
