// Writes the wire format, as protobuf's own writers do.
#pragma once

#include <string>

#include "example.h"
#include "framing.h"

namespace shardwise {

inline void put_varint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

inline size_t varint_size(uint64_t value) { return 1 + (63 - __builtin_clzll(value | 1)) / 7; }

// Of a delimited field whose number is under 16.
inline size_t field_size(size_t content) { return 1 + varint_size(content) + content; }

inline void put_heading(std::string& out, uint32_t number, size_t size) {
  put_varint(out, tag(number, kDelimited));
  put_varint(out, size);
}

inline void put_field(std::string& out, uint32_t number, std::string_view content) {
  put_heading(out, number, content.size());
  out.append(content);
}

template <typename T>
inline void put_raw(std::string& out, const T* values, size_t count) {
  if (count) out.append(reinterpret_cast<const char*>(values), count * sizeof(T));
}

inline void put_frame(std::string& out, std::string_view payload) {
  const uint64_t length = payload.size();
  const uint32_t checksums[] = {masked(crc32c(reinterpret_cast<const uint8_t*>(&length), sizeof length)),
                                masked(crc32c(reinterpret_cast<const uint8_t*>(payload.data()), length))};
  put_raw(out, &length, 1);
  put_raw(out, &checksums[0], 1);
  out.append(payload);
  put_raw(out, &checksums[1], 1);
}

// Builds one map entry at a time: values, then the cell that holds them, then the entry that holds the cells.
class EntryWriter {
 public:
  void add_int(int64_t value) { put_varint(values_, value); }
  void add_floats(const void* values, size_t count) { put_raw(values_, static_cast<const char*>(values), 4 * count); }
  void add_bytes(std::string_view value) { put_field(values_, 1, value); }

  void end_cell(Kind kind, bool is_step) {
    list_.clear();
    if (kind != kBytes && !values_.empty()) put_field(list_, 1, values_);
    cell_.clear();
    if (kind != kNoKind) put_field(is_step ? cell_ : cells_, kind, kind == kBytes ? values_ : list_);
    if (is_step) put_field(cells_, 1, cell_);
    values_.clear();
  }

  void end_entry(std::string_view name, std::string& map) {
    entry_.clear();
    put_field(entry_, 1, name);
    put_field(entry_, 2, cells_);
    put_field(map, 1, entry_);
    cells_.clear();
  }

  // A parsed entry in the usual encoding, without any unknown fields. It is sized first, so a value is copied once.
  void copy(const Example& example, const Entry& entry, std::string& map) {
    sizes_.clear();
    size_t cells = 0;
    for (uint32_t c = entry.first_cell; c != entry.end_cell; ++c) {
      const size_t cell = sizes_.emplace_back(CellSizes::of(example, example.cells[c])).cell;
      cells += entry.is_list ? field_size(cell) : cell;
    }
    put_heading(map, 1, field_size(entry.name.size()) + field_size(cells));
    put_field(map, 1, entry.name.view());
    put_heading(map, 2, cells);
    for (uint32_t c = entry.first_cell; c != entry.end_cell; ++c) {
      const Cell& cell = example.cells[c];
      const CellSizes& sizes = sizes_[c - entry.first_cell];
      if (entry.is_list) put_heading(map, 1, sizes.cell);
      if (cell.kind != kNoKind) put_heading(map, cell.kind, sizes.list);
      if (cell.kind != kBytes && sizes.values) put_heading(map, 1, sizes.values);
      for (uint32_t r = cell.first_run; r != cell.end_run; ++r) {
        const Span run = example.runs[r];
        if (cell.kind == kBytes) put_field(map, 1, run.view());
        if (cell.kind == kFloat) map.append(run.view());
        uint64_t value;
        for (const uint8_t* at = run.begin; cell.kind == kInt64 && read_varint(at, run.end, value);) put_varint(map, value);
      }
    }
  }

 private:
  // The encoded bytes of a cell's values, of the list that holds them, and of the Feature that holds that.
  struct CellSizes {
    size_t values, list, cell;

    static CellSizes of(const Example& example, const Cell& cell) {
      size_t values = 0;
      for (uint32_t r = cell.first_run; r != cell.end_run; ++r) {
        const Span run = example.runs[r];
        if (cell.kind == kBytes) values += field_size(run.size());
        if (cell.kind == kFloat) values += run.size();
        uint64_t value;
        for (const uint8_t* at = run.begin; cell.kind == kInt64 && read_varint(at, run.end, value);) {
          values += varint_size(value);
        }
      }
      const size_t list = cell.kind == kBytes || !values ? values : field_size(values);
      return {values, list, cell.kind == kNoKind ? 0 : field_size(list)};
    }
  };

  std::vector<CellSizes> sizes_;
  std::string values_, list_, cell_, cells_, entry_;
};

}  // namespace shardwise
