// Makes framed records of a table's columns. All is sized first, so that each value is written once, in its place.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "encoding.h"

namespace shardwise {

// One feature's values in some rows. The arrays are as in Column, but hold one kind.
struct TableColumn {
  std::string name;
  bool is_list;
  uint8_t kind;
  size_t rows;
  const int64_t* row;
  const int64_t* steps;
  const int64_t* lengths;  // For each cell, or -1 if it has no kind.
  const uint8_t* values;
  const int64_t* byte_offsets;
};

class TableEncoder {
 public:
  explicit TableEncoder(size_t rows) : maps_(2 * rows) {}

  void add(const TableColumn& column) {
    columns_.push_back(column);
    if (are_short_.emplace_back(is_short(column))) return add_short(column);
    for_each_entry(column, [&](int64_t row, const int64_t*, size_t, size_t, size_t cells) {
      maps_.at(2 * row + column.is_list) += field_size(field_size(column.name.size()) + field_size(cells));
    });
  }

  // Each row's size with its framing, and their sum.
  size_t measure(int64_t* sizes) const {
    size_t total = 0;
    for (size_t row = 0; 2 * row < maps_.size(); ++row) total += sizes[row] = kFramingBytes + payload_size(row);
    return total;
  }

  void write(uint8_t* out) const {
    std::vector<uint8_t*> next(maps_.size());  // In each row's features, and in its feature lists.
    uint8_t* at = out;
    for (size_t map = 0; map < maps_.size(); ++map) {
      if (map % 2 == 0) at += kHeaderBytes;
      if (maps_[map]) at = heading(at, 1 + map % 2, maps_[map]);
      next[map] = at;
      at += maps_[map] + (map % 2 ? kFramingBytes - kHeaderBytes : 0);
    }
    for (size_t i = 0; i < columns_.size(); ++i) (are_short_[i] ? write_short : write_column)(columns_[i], next);
    for (size_t row = 0; 2 * row < maps_.size(); ++row) {
      const uint64_t length = payload_size(row);
      std::memcpy(out, &length, sizeof length);
      const uint32_t checksums[] = {masked(crc32c(out, sizeof length)), masked(crc32c(out + kHeaderBytes, length))};
      std::memcpy(out + sizeof length, &checksums[0], sizeof checksums[0]);
      std::memcpy(out + kHeaderBytes + length, &checksums[1], sizeof checksums[1]);
      out += kFramingBytes + length;
    }
  }

 private:
  // The encoded bytes of a cell's values, of the list that holds them, and of the Feature that holds that.
  struct CellSizes {
    size_t values = 0, list = 0, cell = 0;

    CellSizes(const TableColumn& column, size_t first, int64_t length) {
      if (length < 0) return;
      if (column.kind == kFloat) values = 4 * length;
      for (size_t i = first; column.kind != kFloat && i < first + length; ++i) {
        values += column.kind == kInt64 ? varint_size(load<uint64_t>(column.values + 8 * i))
                                        : field_size(column.byte_offsets[i + 1] - column.byte_offsets[i]);
      }
      list = column.kind == kBytes || !values ? values : field_size(values);
      cell = field_size(list);
    }
  };

  // Most columns have one small value in each row. Then every heading is two bytes, and an entry has five.
  static constexpr size_t kShortHeadings = 10, kMaxShort = 127 - kShortHeadings;

  static bool is_short(const TableColumn& column) {
    bool all = !column.is_list && column.name.size() + 10 <= kMaxShort;
    for (size_t i = 0; all && i < column.rows; ++i) {
      all = column.steps[i] == 1 && column.lengths[i] == 1 && column.name.size() + value_size(column, i) <= kMaxShort;
    }
    return all;
  }

  static size_t value_size(const TableColumn& column, size_t i) {
    if (column.kind == kBytes) return column.byte_offsets[i + 1] - column.byte_offsets[i];
    return column.kind == kFloat ? 4 : varint_size(load<uint64_t>(column.values + 8 * i));
  }

  void add_short(const TableColumn column) {
    const size_t fixed = kShortHeadings + column.name.size();
    for (size_t i = 0; i < column.rows; ++i) maps_.at(2 * column.row[i]) += fixed + value_size(column, i);
  }

  static void write_short(const TableColumn& given, std::vector<uint8_t*>& places) {
    const TableColumn column = given;  // The compiler must assume that a write of bytes changes anything but a local.
    uint8_t** const next = places.data();
    const size_t named = column.name.size(), fixed = kShortHeadings + named;
    uint8_t start[128];
    uint8_t* const cell = copy(heading(heading(start, 1, 0), 1, named), column.name.data(), named);
    heading(heading(heading(cell, 2, 0), column.kind, 0), 1, 0);
    for (size_t i = 0; i < column.rows; ++i) {
      if (i + 8 < column.rows) __builtin_prefetch(next[2 * column.row[i + 8]] + 16, 1);
      const size_t size = value_size(column, i);
      uint8_t* const entry = next[2 * column.row[i]];
      uint8_t* const at = copy(entry, start, fixed);
      entry[1] = fixed + size - 2, at[-5] = size + 4, at[-3] = size + 2, at[-1] = size;
      if (column.kind == kInt64) varint(at, load<uint64_t>(column.values + 8 * i));
      if (column.kind == kFloat) copy(at, column.values + 4 * i, 4);
      if (column.kind == kBytes) copy(at, column.values + column.byte_offsets[i], size);
      next[2 * column.row[i]] = at + size;
    }
  }

  // Calls `visit` with a row, its cells' lengths, their number, the index of its first value, and their encoded size.
  template <typename Visit>
  static void for_each_entry(const TableColumn& column, Visit visit) {
    const int64_t* lengths = column.lengths;
    size_t value = 0;
    for (size_t i = 0; i < column.rows; ++i) {
      const size_t first = value, steps = std::max<int64_t>(column.steps[i], 0);
      size_t cells = 0;
      for (size_t step = 0; step < steps; ++step) {
        const size_t cell = CellSizes(column, value, lengths[step]).cell;
        cells += column.is_list ? field_size(cell) : cell;
        value += std::max<int64_t>(lengths[step], 0);
      }
      visit(column.row[i], lengths, steps, first, cells);
      lengths += steps;
    }
  }

  static void write_column(const TableColumn& column, std::vector<uint8_t*>& next) {
    const std::string& name = column.name;
    for_each_entry(column, [&](int64_t row, const int64_t* lengths, size_t steps, size_t value, size_t cells) {
      uint8_t* at = heading(next[2 * row + column.is_list], 1, field_size(name.size()) + field_size(cells));
      at = heading(copy(heading(at, 1, name.size()), name.data(), name.size()), 2, cells);
      for (size_t step = 0; step < steps; ++step) {
        at = write_cell(at, column, value, lengths[step]);
        value += std::max<int64_t>(lengths[step], 0);
      }
      next[2 * row + column.is_list] = at;
    });
  }

  static uint8_t* write_cell(uint8_t* at, const TableColumn& column, size_t first, int64_t length) {
    const CellSizes sizes(column, first, length);
    if (column.is_list) at = heading(at, 1, sizes.cell);
    if (length < 0) return at;
    at = heading(at, column.kind, sizes.list);
    if (column.kind != kBytes && length) at = heading(at, 1, sizes.values);
    if (column.kind == kFloat) return copy(at, column.values + 4 * first, sizes.values);
    for (size_t i = first; i < first + length; ++i) {
      if (column.kind == kInt64) {
        at = varint(at, load<uint64_t>(column.values + 8 * i));
      } else {
        const size_t size = column.byte_offsets[i + 1] - column.byte_offsets[i];
        at = copy(heading(at, 1, size), column.values + column.byte_offsets[i], size);
      }
    }
    return at;
  }

  static uint8_t* varint(uint8_t* at, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *at++ = value | 0x80;
    *at = value;
    return at + 1;
  }

  static uint8_t* heading(uint8_t* at, uint32_t number, size_t size) {
    *at = tag(number, kDelimited);
    return varint(at + 1, size);
  }

  static uint8_t* copy(uint8_t* at, const void* from, size_t size) {
    const auto* bytes = static_cast<const uint8_t*>(from);
    if (size >= 8 && size <= 16) {  // Two moves, where a call would cost more than the copying.
      std::memcpy(at, bytes, 8);
      std::memcpy(at + size - 8, bytes + size - 8, 8);
    } else if (size) {
      std::memcpy(at, bytes, size);
    }
    return at + size;
  }

  size_t payload_size(size_t row) const {
    const size_t features = maps_[2 * row], lists = maps_[2 * row + 1];
    return (features ? field_size(features) : 0) + (lists ? field_size(lists) : 0);
  }

  std::vector<size_t> maps_;  // The encoded size of each row's features, and of its feature lists.
  std::vector<TableColumn> columns_;
  std::vector<uint8_t> are_short_;
};

}  // namespace shardwise
