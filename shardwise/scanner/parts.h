// The counts and histograms of consecutive runs of a table's rows, so that small shards can be decoded together.
#pragma once

#include <numeric>
#include <tuple>

#include "counts.h"
#include "histogram.h"

namespace shardwise {

// Each part's first row, ascending from 0, and then the table's number of rows.
using Starts = std::vector<int32_t>;

// Gives a column's cells as each part would have them if it were decoded alone.
class Cutter {
 public:
  explicit Cutter(const Starts& starts) : starts_(starts) {}

  // Calls `visit(part, column)` for the parts that have the key. That column is overwritten by the next.
  template <typename Visit>
  void cut(const Column& whole, Visit visit) {
    if (starts_.size() == 2) return visit(0, whole);
    Place from;
    piece_.name = whole.name, piece_.is_list = whole.is_list;
    for (size_t part = 0; from.row < whole.rows.size(); ++part) {
      const Place to = advanced(whole, from, starts_[part + 1]);
      if (to.row == from.row) continue;
      copy(whole, from, to, starts_[part]);
      visit(part, piece_);
      from = to;
    }
  }

 private:
  struct Place {
    size_t row = 0, cell = 0, values[4] = {};  // Values by Kind.
  };

  static Place advanced(const Column& whole, Place at, int32_t end_row) {
    for (; at.row < whole.rows.size() && whole.rows[at.row] < end_row; ++at.row) {
      for (const size_t end = at.cell + (whole.is_list ? whole.steps[at.row] : 1); at.cell != end; ++at.cell) {
        at.values[whole.kinds[at.cell]] += whole.lengths[at.cell];
      }
    }
    return at;
  }

  void copy(const Column& whole, const Place& from, const Place& to, int32_t first_row) {
    const auto take = [&](auto buffer, size_t begin, size_t end) {
      (piece_.*buffer).assign((whole.*buffer).begin() + begin, (whole.*buffer).begin() + end);
    };
    const int64_t first_byte = whole.byte_offsets[from.values[kBytes]];
    take(&Column::rows, from.row, to.row);
    take(&Column::steps, whole.is_list ? from.row : 0, whole.is_list ? to.row : 0);
    take(&Column::kinds, from.cell, to.cell);
    take(&Column::lengths, from.cell, to.cell);
    take(&Column::ints, from.values[kInt64], to.values[kInt64]);
    take(&Column::floats, from.values[kFloat], to.values[kFloat]);
    take(&Column::bytes, first_byte, whole.byte_offsets[to.values[kBytes]]);
    take(&Column::byte_offsets, from.values[kBytes], to.values[kBytes] + 1);
    for (int32_t& row : piece_.rows) row -= first_row;
    for (int64_t& offset : piece_.byte_offsets) offset -= first_byte;
  }

  const Starts& starts_;
  Column piece_;
};

// `frames` has one for each of the table's rows.
inline std::vector<CountRows> count_parts(const Table& table, const Starts& starts, const Frame* frames) {
  std::vector<CountRows> parts(starts.size() - 1);
  Cutter cutter(starts);
  for (size_t number = 0; number < table.columns.size(); ++number) {
    cutter.cut(table.columns[number], [&](size_t part, const Column& piece) {
      parts[part].add(number, ColumnCounts(piece, starts[part + 1] - starts[part]), frames + starts[part]);
    });
  }
  return parts;
}

// Each part's columns come in the order of their keys.
inline std::vector<HistogramRows> histogram_parts(const Table& table, const Starts& starts) {
  std::vector<size_t> order(table.columns.size());
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](size_t number) { return std::tie(table.columns[number].name, table.columns[number].is_list); };
  std::sort(order.begin(), order.end(), [&](size_t one, size_t other) { return key(one) < key(other); });
  std::vector<HistogramRows> parts(starts.size() - 1);
  Cutter cutter(starts);
  for (const size_t number : order) {
    cutter.cut(table.columns[number], [&](size_t part, const Column& piece) { parts[part].add(number, piece); });
  }
  return parts;
}

}  // namespace shardwise
