// Counts what a column holds, and remembers the first rows at which each thing occurs.
#pragma once

#include <cmath>
#include <limits>
#include <map>
#include <unordered_map>

#include "columns.h"
#include "content.h"
#include "number_keys.h"

namespace shardwise {

constexpr int kLocations = 10;

struct Tally {
  int64_t count = 0;
  int located = 0;
  int32_t rows[kLocations];

  void add(int32_t row) {
    ++count;
    if (located < kLocations && (!located || rows[located - 1] != row)) rows[located++] = row;
  }
};

// Things that are true of a record or not.
enum Mark : uint8_t {
  kMarkNoKey, kMarkNoKind, kMarkNan, kMarkInfinite, kMarkNonFinite, kMarkInexact, kMarkFractional, kMarks
};

// Values of one format, dtype and rank, and the bounds of their dims.
struct ContentTally {
  Tally tally;
  Content low, high;
};

// Whether a cast to the other kind of number keeps the value.
inline bool fits_float(int64_t value) {
  const float rounded = static_cast<float>(value);
  return rounded < 0x1p63f && static_cast<int64_t>(rounded) == value;
}
inline bool fits_int64(float value) {
  return value >= -0x1p63f && value < 0x1p63f && static_cast<float>(static_cast<int64_t>(value)) == value;
}

inline bool holds_media(const Column& column) {
  const uint8_t* bytes = column.bytes.data();
  for (size_t i = 1; i < column.byte_offsets.size(); ++i) {
    if (starts_as_media({bytes + column.byte_offsets[i - 1], bytes + column.byte_offsets[i]})) return true;
  }
  return false;
}

class ColumnCounts {
 public:
  Tally kinds[4];  // Records, by Kind.
  Tally marks[kMarks];
  std::unordered_map<uint32_t, Tally> lengths;  // Cells that have a kind, by their number of values.
  std::unordered_map<uint32_t, Tally> steps;
  std::map<uint64_t, ContentTally> contents;
  // The least and greatest finite number.
  double low = std::numeric_limits<double>::infinity(), high = -low;

  ColumnCounts(const Column& column, int32_t table_rows) {
    count_absent(column.rows, table_rows);
    const int64_t* ints = column.ints.data();
    const float* floats = column.floats.data();
    const int64_t* offsets = column.byte_offsets.data();
    size_t cell = 0;
    for (size_t i = 0; i < column.rows.size(); ++i) {
      const int32_t row = column.rows[i];
      const uint32_t cells = column.is_list ? column.steps[i] : 1;
      if (column.is_list) steps[cells].add(row);
      unsigned kinds_seen = 0, marks_seen = 0;
      for (const size_t end = cell + cells; cell != end; ++cell) {
        const uint32_t length = column.lengths[cell];
        const uint8_t kind = column.kinds[cell];
        if (kind == kNoKind) {
          marks_seen |= 1 << kMarkNoKind;
          continue;
        }
        kinds_seen |= 1 << kind;
        length_tally(length).add(row);
        if (kind == kInt64) marks_seen |= look_at(ints, length);
        if (kind == kFloat) marks_seen |= look_at(floats, length);
        if (kind == kBytes) look_at(column.bytes.data(), offsets, length, row);
      }
      for (; kinds_seen; kinds_seen &= kinds_seen - 1) kinds[__builtin_ctz(kinds_seen)].add(row);
      for (; marks_seen; marks_seen &= marks_seen - 1) marks[__builtin_ctz(marks_seen)].add(row);
    }
  }
  ColumnCounts(const ColumnCounts&) = delete;

 private:
  void count_absent(const std::vector<int32_t>& rows, int32_t table_rows) {
    Tally& absent = marks[kMarkNoKey];
    size_t present = 0;
    for (int32_t row = 0; row < table_rows && absent.located < kLocations; ++row) {
      if (present < rows.size() && rows[present] == row) {
        ++present;
      } else {
        absent.add(row);
      }
    }
    absent.count = table_rows - rows.size();
  }

  Tally& length_tally(uint32_t length) {
    if (!last_length_tally_ || length != last_length_) last_length_tally_ = &lengths[last_length_ = length];
    return *last_length_tally_;
  }

  unsigned look_at(const int64_t*& values, uint32_t length) {
    unsigned seen = 0;
    for (const int64_t* end = values + length; values != end; ++values) {
      low = std::min<double>(low, *values);
      high = std::max<double>(high, *values);
      if (!fits_float(*values)) seen |= 1 << kMarkInexact;
    }
    return seen;
  }

  unsigned look_at(const float*& values, uint32_t length) {
    if (length < 16 || !all_finite(values, length)) return look_at_each(values, length);
    const auto [least, greatest] = bounds_of(values, length);
    low = std::min<double>(low, least), high = std::max<double>(high, greatest);
    values += length;
    return std::all_of(values - length, values, fits_int64) ? 0 : 1 << kMarkFractional;
  }

  unsigned look_at_each(const float*& values, uint32_t length) {
    unsigned seen = 0;
    double least = low, greatest = high;
    for (const float* end = values + length; values != end; ++values) {
      if (!(seen & 1 << kMarkFractional) && !fits_int64(*values)) seen |= 1 << kMarkFractional;
      if (!std::isfinite(*values)) {
        seen |= 1 << kMarkNonFinite | 1 << (std::isnan(*values) ? kMarkNan : kMarkInfinite);
      } else {
        if (*values < least) least = *values;
        if (*values > greatest) greatest = *values;
      }
    }
    low = least + 0.0;  // Not -0.0, or a merged bound would depend on which zero came first.
    high = greatest + 0.0;
    return seen;
  }

  void look_at(const uint8_t* bytes, const int64_t*& offsets, uint32_t length, int32_t row) {
    Content content;
    for (const int64_t* end = offsets + length; offsets != end; ++offsets) {
      identify({bytes + offsets[0], bytes + offsets[1]}, content);
      const uint64_t key = static_cast<uint64_t>(content.dtype) << 16 | content.rank << 8 | content.format;
      if (!last_content_tally_ || key != last_content_) last_content_tally_ = &contents[last_content_ = key];
      ContentTally& seen = *last_content_tally_;
      if (!seen.tally.count) seen.low = seen.high = content;
      seen.tally.add(row);
      for (size_t i = 0; i < content.rank; ++i) {
        seen.low.dims[i] = std::min(seen.low.dims[i], content.dims[i]);
        seen.high.dims[i] = std::max(seen.high.dims[i], content.dims[i]);
      }
    }
  }

  uint32_t last_length_ = 0;
  Tally* last_length_tally_ = nullptr;
  uint64_t last_content_ = 0;
  ContentTally* last_content_tally_ = nullptr;
};

enum CountField : int64_t { kFieldKind, kFieldLength, kFieldSteps, kFieldMark, kFieldContent, kCountFields };

// The counts of some columns, as the rows that state/count_tables.py describes.
class CountRows {
 public:
  std::vector<size_t> columns;  // Their numbers in the table.
  std::vector<int64_t> tallies;
  std::vector<double> bounds;

  // `frames` are those of the rows that were counted.
  void add(size_t number, const ColumnCounts& counts, const Frame* frames) {
    frames_ = frames, feature_ = columns.size();
    columns.push_back(number);
    add(counts);
  }

 private:
  static std::map<uint32_t, Tally> in_order(const std::unordered_map<uint32_t, Tally>& tallies) {
    return {tallies.begin(), tallies.end()};
  }

  void add(const ColumnCounts& counts) {
    for (int kind = kBytes; kind <= kInt64; ++kind) add(kFieldKind, kind, counts.kinds[kind]);
    for (const auto& [length, tally] : in_order(counts.lengths)) add(kFieldLength, length, tally);
    for (const auto& [count, tally] : in_order(counts.steps)) add(kFieldSteps, count, tally);
    for (int mark = 0; mark < kMarks; ++mark) add(kFieldMark, mark, counts.marks[mark]);
    if (counts.low <= counts.high) bound(-1, 0, counts.low, counts.high);
    for (const auto& [label, seen] : counts.contents) {
      add(kFieldContent, label, seen.tally);
      for (int axis = 0; axis < seen.low.rank; ++axis) bound(label, axis, seen.low.dims[axis], seen.high.dims[axis]);
    }
  }

  void add(CountField field, int64_t label, const Tally& tally) {
    if (!tally.count) return;
    tallies.insert(tallies.end(), {feature_, field, label, tally.count});
    for (int i = 0; i < tally.located; ++i) {
      tallies.insert(tallies.end(), {0, frames_[tally.rows[i]].index, frames_[tally.rows[i]].offset});
    }
    tallies.insert(tallies.end(), 3 * (kLocations - tally.located), -1);
  }

  void bound(double label, double axis, double low, double high) {
    bounds.insert(bounds.end(), {static_cast<double>(feature_), label, axis, low, high});
  }

  const Frame* frames_ = nullptr;
  int64_t feature_ = 0;
};

}  // namespace shardwise
