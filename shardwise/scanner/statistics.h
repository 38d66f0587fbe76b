// The statistics of features: filled from decoded columns, saved, and merged from what was saved.
#pragma once

#include <array>
#include <unordered_map>

#include "columns.h"
#include "value_sketches.h"

namespace shardwise {

// One kind of one feature. A feature list's records that have no typed step are kept under kNoKind.
struct FeatureSketch {
  Lengths cells;         // Of the feature's lists, or of the steps of a feature list.
  Lengths steps;         // For a feature list: the steps of each record that holds this kind.
  Lengths record_sizes;  // For a feature list: the values of each such record.
  Numbers numbers, weighted_numbers;
  PositionMoments positions;
  Texts texts;

  // `weights` has one for each of the table's rows, or is null.
  void add(const Column& column, Kind kind, const float* weights, const std::vector<personal::Mark>& marks) {
    size_t cell = 0, value = 0;
    uint32_t shortest = UINT32_MAX, longest = 0;
    for (size_t row = 0; row < column.rows.size(); ++row) {
      const double weight = weights ? weights[column.rows[row]] : 0;
      const size_t first_value = value, cell_count = column.is_list ? column.steps[row] : 1;
      bool holds_kind = false, is_typed = false;
      for (const size_t end = cell + cell_count; cell < end; ++cell) {
        is_typed |= column.kinds[cell] != kNoKind;
        if (column.kinds[cell] != kind || kind == kNoKind) continue;
        holds_kind = true;
        const uint32_t length = column.lengths[cell];
        cells.add(length, weight);
        if (length) shortest = std::min(shortest, length), longest = std::max(longest, length);
        if (kind == kBytes || weight > 0) add_each(column, kind, value, value + length, weight, marks);
        value += length;
      }
      if (column.is_list && (kind == kNoKind ? !is_typed : holds_kind)) {
        steps.add(cell_count, weight);
        record_sizes.add(value - first_value, weight);
      }
    }
    const auto add_all = [&](const auto& values) {
      numbers.add(values.data(), values.size());
      positions.add(values.data(), values.size(), shortest, longest);
    };
    if (kind == kInt64) add_all(column.ints);
    if (kind == kFloat) add_all(column.floats);
  }

  size_t memory() const {
    return sizeof *this + cells.memory() + steps.memory() + record_sizes.memory() + numbers.sketch.memory() +
           weighted_numbers.sketch.memory() + positions.memory() + texts.memory();
  }

  std::string save() {
    SketchWriter writer;
    for_each_part([&](auto& part) { part.save(writer); });
    writer.out.shrink_to_fit();
    return std::move(writer.out);
  }

  void merge(std::string_view saved) {
    SketchReader reader(saved);
    for_each_part([&](auto& part) { part.merge(reader); });
  }

 private:
  template <typename Visit>
  void for_each_part(Visit visit) {
    visit(cells), visit(steps), visit(record_sizes);
    visit(numbers), visit(weighted_numbers), visit(positions), visit(texts);
  }

  void add_each(const Column& column, Kind kind, size_t first, size_t end, double weight,
                const std::vector<personal::Mark>& marks) {
    const char* const bytes = reinterpret_cast<const char*>(column.bytes.data());
    for (size_t i = first; i < end; ++i) {
      if (kind == kBytes) {
        const size_t start = column.byte_offsets[i], size = column.byte_offsets[i + 1] - start;
        texts.add({bytes + start, size}, weight, marks.empty() ? 0 : marks[i]);
      } else if (kind == kInt64) {
        weighted_numbers.add_weighted(column.ints[i], weight);
      } else {
        weighted_numbers.add_weighted(column.floats[i], weight);
      }
    }
  }
};

struct SavedSketch {
  std::string name;
  bool is_list;
  uint8_t kind;
  std::string saved;
};

// The sketches of all the features of some records.
class Sketches {
 public:
  size_t memory = 0;

  // `wanted` has a flag for each of the table's columns.
  void add(const Table& table, const uint8_t* wanted, const float* weights, const personal::Marks& marks) {
    for (size_t i = 0; i < table.columns.size(); ++i) {
      if (!wanted[i]) continue;
      const Column& column = table.columns[i];
      const unsigned kinds = kinds_in(column);
      for (const Kind kind : {kNoKind, kBytes, kFloat, kInt64}) {
        if (!(kinds >> kind & 1)) continue;
        std::unique_ptr<FeatureSketch>& sketch = features_[column.is_list][column.name][kind];
        if (sketch) {
          memory -= sketch->memory();
        } else {
          sketch = std::make_unique<FeatureSketch>();
        }
        sketch->add(column, kind, weights, marks.at(i));
        memory += sketch->memory();
      }
    }
  }

  // Saves every sketch, and frees it.
  std::vector<SavedSketch> drain() {
    std::vector<SavedSketch> all;
    for (const bool is_list : {false, true}) {
      for (auto& [name, sketches] : std::exchange(features_[is_list], {})) {
        for (uint8_t kind = 0; kind < sketches.size(); ++kind) {
          if (const auto sketch = std::move(sketches[kind])) all.push_back({name, is_list, kind, sketch->save()});
        }
      }
    }
    memory = 0;
    return all;
  }

 private:
  // A bit for each kind that needs a sketch.
  static unsigned kinds_in(const Column& column) {
    unsigned kinds = 0;
    for (const uint8_t kind : column.kinds) kinds |= 1u << kind;
    kinds &= ~(1u << kNoKind);
    const uint8_t* cell = column.kinds.data();
    for (const uint32_t steps : column.steps) {
      if (std::all_of(cell, cell + steps, [](uint8_t kind) { return kind == kNoKind; })) return kinds | 1u << kNoKind;
      cell += steps;
    }
    return kinds;
  }

  std::unordered_map<std::string, std::array<std::unique_ptr<FeatureSketch>, kInt64 + 1>> features_[2];
};

// Each group of saved sketches, as one.
inline std::vector<std::string> merge_each(const std::vector<std::vector<std::string_view>>& groups) {
  std::vector<std::string> merged;
  for (const auto& group : groups) {
    FeatureSketch sketch;
    for (const std::string_view saved : group) sketch.merge(saved);
    merged.push_back(sketch.save());
  }
  return merged;
}

}  // namespace shardwise
