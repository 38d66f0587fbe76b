// Records decoded into one column a feature, in buffers that Arrow can use as they are.
#pragma once

#include <algorithm>
#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "framing.h"
#include "record.h"

namespace shardwise {

// Only records that have the key take up room, so that sparse data stays small. Kinds may be mixed: each cell has
// its own, and takes its values from that kind's buffer.
struct Column {
  std::string name;
  bool is_list = false;
  std::vector<int32_t> rows;      // The records that have the key, ascending.
  std::vector<uint32_t> steps;    // For a feature list, the number of cells in each of those records.
  std::vector<uint8_t> kinds;     // For each cell.
  std::vector<uint32_t> lengths;  // For each cell.
  std::vector<int64_t> ints;
  std::vector<float> floats;
  std::vector<uint8_t> bytes;
  std::vector<int64_t> byte_offsets{0};

  Column* successor = nullptr;  // Writers mostly keep one order of keys, which saves a hash look-up.

  // Reserves `times` the room that each buffer uses now, unless it holds too little to go by.
  void expect(double times) {
    const auto grow = [times](auto&... buffers) {
      (buffers.reserve(buffers.size() < 4 ? 0 : static_cast<size_t>(buffers.size() * times)), ...);
    };
    grow(rows, steps, kinds, lengths, ints, floats, bytes, byte_offsets);
  }

  void add(const Example& example, const Cell& cell) {
    kinds.push_back(cell.kind);
    lengths.push_back(cell.length);
    // Growing by doubling would hold a huge list nearly twice while it moves.
    if (cell.kind == kInt64 && cell.length > ints.capacity()) ints.reserve(ints.size() + cell.length);
    for (uint32_t i = cell.first_run; i != cell.end_run; ++i) {
      const Span run = example.runs[i];
      if (cell.kind == kBytes) {
        bytes.insert(bytes.end(), run.begin, run.end);
        byte_offsets.push_back(bytes.size());
      } else if (cell.kind == kInt64) {
        uint64_t value;
        for (const uint8_t* at = run.begin; read_varint(at, run.end, value);) ints.push_back(value);
      } else if (run.size() == sizeof(float)) {
        floats.push_back(load<float>(run.begin));
      } else if (!run.empty()) {
        const size_t had = floats.size();
        floats.resize(had + run.size() / sizeof(float));
        std::memcpy(&floats[had], run.begin, run.size());
      }
    }
  }
};

class Table {
 public:
  explicit Table(size_t max_names) : max_names_(max_names) {}
  Table(const Table&) = delete;

  std::deque<Column> columns;
  int32_t rows = 0;
  int32_t first_row_over_limit = -1;  // The first row with a name that there was no room for.
  std::vector<uint8_t> types;         // Each row's RecordType.
  std::vector<uint32_t> item_counts;  // For each row that is a ranking list.

  // Adds a row for each payload that can be read as features, and gives every payload's result.
  // `data` is the window that the frames were found in, and starts at byte `offset` of the stream.
  // It is flattened, because the parser has other callers, and the compiler would otherwise not inline it here.
  __attribute__((flatten)) void decode(const uint8_t* data, int64_t offset, const Frame* frames, size_t count,
                                       size_t max_nesting, uint8_t* results) {
    Record example(max_nesting);
    types.reserve(types.size() + count);
    // The first sixteenth of the bytes predicts each column's size, which saves copying it at every doubling.
    const auto bytes_to = [&](size_t i) { return frames[i].offset - frames[0].offset + 1.0; };
    bool is_sized = rows > 0 || count < 64;
    for (size_t i = 0; i < count; ++i) {
      if (!is_sized && 16 * bytes_to(i) > bytes_to(count - 1)) {
        is_sized = true;
        const double times = 1.1 * bytes_to(count - 1) / bytes_to(i);
        if (times > 2) std::for_each(columns.begin(), columns.end(), [times](Column& each) { each.expect(times); });
      }
      const uint8_t* payload = data + (frames[i].offset - offset) + kHeaderBytes;
      const ParseResult result = example.parse({payload, payload + frames[i].length});
      results[i] = gives_row(result) ? add_row(example, result) : result;
    }
  }

  Column* find(std::string_view name, bool is_list) const {
    const auto found = by_name_[is_list].find(name);
    return found == by_name_[is_list].end() ? nullptr : found->second;
  }

  Column* find_or_add(std::string_view name, bool is_list) {
    if (Column* found = find(name, is_list)) return found;
    if (columns.size() >= max_names_) return nullptr;
    Column& column = columns.emplace_back();
    column.name = name;
    column.is_list = is_list;
    return by_name_[is_list][column.name] = &column;
  }

 private:
  ParseResult add_row(const Record& example, ParseResult result) {
    types.push_back(example.type());
    if (example.is_example_list) item_counts.push_back(example.parts.items.size());
    Column** expected = &first_;
    // Backwards, so that of two entries with one name it is the earlier that finds the row taken.
    for (auto entry = example.entries.rbegin(); entry != example.entries.rend(); ++entry) {
      const auto is_its = [&](const Column* column) {
        return column && column->is_list == entry->is_list && same_text(column->name, entry->name.view());
      };
      Column* column = *expected;
      if (!is_its(column)) {
        // An optional feature may be all that is missing.
        const bool skips_one = column && is_its(column->successor);
        column = skips_one ? column->successor : *expected = find_or_add(entry->name.view(), entry->is_list);
      }
      if (!column) {
        if (first_row_over_limit < 0) first_row_over_limit = rows;
        continue;
      }
      expected = &column->successor;
      if (!column->rows.empty() && column->rows.back() == rows) continue;
      column->rows.push_back(rows);
      if (entry->is_list) column->steps.push_back(entry->end_cell - entry->first_cell);
      for (uint32_t i = entry->first_cell; i != entry->end_cell; ++i) {
        if (example.cells[i].result) result = example.cells[i].result;
        column->add(example, example.cells[i]);
      }
    }
    ++rows;
    return result;
  }

  size_t max_names_;
  std::unordered_map<std::string_view, Column*> by_name_[2];
  Column* first_ = nullptr;
};

}  // namespace shardwise
