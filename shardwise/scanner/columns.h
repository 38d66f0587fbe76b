// Records decoded into one column a feature, in buffers that Arrow can use as they are.
#pragma once

#include <algorithm>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "framing.h"
#include "hashing.h"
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

  bool is(std::string_view other, bool as_list) const { return is_list == as_list && same_text(name, other); }

  // Reserves `times` the room that each buffer uses now, unless it holds too little to go by.
  void expect(double times) {
    const auto grow = [times](auto&... buffers) {
      (buffers.reserve(buffers.size() < 4 ? 0 : static_cast<size_t>(buffers.size() * times)), ...);
    };
    grow(rows, steps, kinds, lengths, ints, floats, bytes, byte_offsets);
  }

  // Starts to fetch the memory that the next cell will be written to.
  void prefetch_ends() const {
    const auto fetch = [](const auto&... buffers) { (__builtin_prefetch(buffers.data() + buffers.size(), 1), ...); };
    fetch(rows, kinds, lengths, ints, floats, bytes, byte_offsets);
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

// Columns by a hash of their keys, with open addressing.
class ColumnIndex {
 public:
  static uint64_t hash_of(std::string_view name, bool is_list) { return hash_bytes(name) + is_list; }

  // The first column with this hash that passes the test.
  template <typename Test>
  Column* find(uint64_t hash, Test test) const {
    for (size_t at = hash; const Slot& slot = slots_[at & (slots_.size() - 1)]; ++at) {
      if (slot.hash == hash && test(*slot.column)) return slot.column;
    }
    return nullptr;
  }

  void add(Column& column) {
    if (3 * ++count_ > slots_.size()) {
      for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
        if (slot) place(slot);
      }
    }
    place({hash_of(column.name, column.is_list), &column});
  }

 private:
  struct Slot {
    uint64_t hash;
    Column* column;

    explicit operator bool() const { return column; }
  };

  void place(const Slot& slot) {
    size_t at = slot.hash;
    while (slots_[at & (slots_.size() - 1)]) ++at;
    slots_[at & (slots_.size() - 1)] = slot;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(64);
  size_t count_ = 0;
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
    return index_.find(ColumnIndex::hash_of(name, is_list), [&](const Column& each) { return each.is(name, is_list); });
  }

  Column* find_or_add(std::string_view name, bool is_list) {
    if (Column* found = find(name, is_list)) return found;
    if (columns.size() >= max_names_) return nullptr;
    Column& column = columns.emplace_back();
    column.name = name;
    column.is_list = is_list;
    index_.add(column);
    return &column;
  }

 private:
  // Where keys keep no order, thousands of columns are written to at random, and most time goes in waiting for memory.
  // So a record's columns are all guessed from their hashes first, and fetched at once.
  void guess_columns(const std::vector<Entry>& entries) {
    guesses_.clear();
    for (const Entry& entry : entries) {
      guesses_.push_back(index_.find(ColumnIndex::hash_of(entry.name.view(), entry.is_list), [](auto&) { return true; }));
      if (guesses_.back()) __builtin_prefetch(guesses_.back());
    }
    for (const Column* column : guesses_) {
      if (column) column->prefetch_ends();
    }
  }

  ParseResult add_row(const Record& example, ParseResult result) {
    types.push_back(example.type());
    if (example.is_example_list) item_counts.push_back(example.parts.items.size());
    const bool is_in_order = 2 * std::exchange(out_of_order_, 0) <= example.entries.size();
    if (!is_in_order) guess_columns(example.entries);
    Column** expected = &first_;
    // Backwards, so that of two entries with one name it is the earlier that finds the row taken.
    for (size_t place = example.entries.size(); place--;) {
      const Entry* const entry = &example.entries[place];
      const auto is_its = [&](const Column* column) { return column && column->is(entry->name.view(), entry->is_list); };
      Column* column = is_in_order ? *expected : guesses_[place];
      if (!is_its(column)) {
        // An optional feature may be all that is missing.
        const bool skips_one = column && is_its(column->successor);
        column = skips_one ? column->successor : *expected = find_or_add(entry->name.view(), entry->is_list);
        out_of_order_ += !skips_one;
      } else if (!is_in_order) {
        out_of_order_ += std::exchange(*expected, column) != column;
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
  ColumnIndex index_;
  Column* first_ = nullptr;
  size_t out_of_order_ = 0;       // The keys of the last record that their predecessors did not predict.
  std::vector<Column*> guesses_;  // For each entry of the record.
};

}  // namespace shardwise
