// Parses tf.Example and tf.SequenceExample as protobuf does, without copying a value.
//
// An Example is a SequenceExample with no feature lists: both keep their features in field 1.
#pragma once

#include <algorithm>
#include <vector>

#include "wire.h"

namespace shardwise {

// Numbered as the fields of tf.train.Feature.
enum Kind : uint8_t { kNoKind, kBytes, kFloat, kInt64 };

// What became of a payload. From kStrayField on it is a valid proto, which TensorFlow's parser refuses or misreads.
enum ParseResult : uint8_t {
  kSound,
  kMalformed,
  kNestedTooDeep,
  kOtherMessage,
  kListTooSparse,
  kStrayField,
  kPartialEntry,
  kMixedPacking,
  kSeveralLists,
  kPaddedTag,
  kValueBeforeName,
  kParseResults
};

inline bool gives_row(ParseResult result) { return result == kSound || result >= kStrayField; }

// One tf.train.Feature: the value of a feature, or one step of a feature list.
struct Cell {
  Kind kind;
  ParseResult result;
  uint32_t length;
  uint32_t first_run, end_run;
};

// A name and its cells: one for a feature, one a step for a feature list.
struct Entry {
  Span name;
  Span whole;
  bool is_list;
  bool has_unknown;  // Whether its value has fields that tf.train does not define.
  uint32_t first_cell, end_cell;
};

class Example {
 public:
  explicit Example(size_t max_nesting) : max_nesting_(max_nesting) {}

  // In wire order. A name may repeat, and then the last one counts.
  std::vector<Entry> entries;
  std::vector<Cell> cells;
  // A run is one bytes value, or any number of encoded numbers: an unpacked number is a packed run of one.
  std::vector<Span> runs;
  // Top-level fields that neither message defines.
  std::vector<Span> unknown;
  // The same within Features, and within FeatureLists.
  std::vector<Span> strays[2];
  bool has_inner_unknown = false;  // Whether there is any below the top level.
  bool has_lists = false;          // Whether it has FeatureLists, even an empty one.

  bool has_kinds() const {
    return std::any_of(cells.begin(), cells.end(), [](const Cell& cell) { return cell.kind != kNoKind; });
  }

  // The result covers the record's structure. Each cell has its own, which matters only if its entry counts.
  ParseResult parse(Span payload) {
    entries.clear();
    cells.clear();
    runs.clear();
    unknown.clear();
    strays[0].clear();
    strays[1].clear();
    has_inner_unknown = false;
    error_ = kNoError;
    result_ = kSound;
    result_if_lists_ = kSound;
    has_lists = false;
    Field field;
    for (Fields fields = open(payload); fields.next(field);) {
      if (field.tag == tag(1, kDelimited) || field.tag == tag(2, kDelimited)) {
        has_lists |= field.tag == tag(2, kDelimited);
        note_padding(field, result_);
        parse_map(field.value, field.tag == tag(2, kDelimited));
      } else {
        unknown.push_back(field.whole);
        if (field.type() == kGroup) result_ = kStrayField;
      }
    }
    if (error_) return error_ == kTooDeep ? kNestedTooDeep : kMalformed;
    return has_lists && result_if_lists_ ? result_if_lists_ : result_;
  }

 private:
  Fields open(Span message) { return Fields(message, error_, max_nesting_); }

  static void note_padding(const Field& field, ParseResult& result) {
    if (field.has_padded_tag()) result = kPaddedTag;
  }

  void parse_map(Span map, bool is_list) {
    Field field;
    for (Fields fields = open(map); fields.next(field);) {
      note_padding(field, result_);
      if (field.tag != tag(1, kDelimited)) {
        set_aside(field, is_list);
      } else if (is_list || !parse_short_entry(field)) {
        parse_entry(field, is_list);
      }
    }
  }

  // Most entries are a name and one run of values, in so few bytes that each tag and each length takes one.
  bool parse_short_entry(const Field& encoded) {
    const auto [begin, end] = encoded.value;
    if (end - begin < 8 || end - begin >= 0x80 || begin[0] != tag(1, kDelimited) || begin[1] > end - begin - 8) {
      return false;
    }
    const uint8_t* value = begin + 2 + begin[1];
    const Span run{value + 6, end};
    const uint32_t number = value[2] >> 3;
    if (value[0] != tag(2, kDelimited) || value[1] != run.size() + 4 || number - 1 >= kInt64 ||
        value[2] != tag(number, kDelimited) || value[3] != run.size() + 2 || value[4] != tag(1, kDelimited) ||
        value[5] != run.size()) {
      return false;
    }
    // Filled in place: a copy of a struct that was just written stalls the processor.
    Entry& entry = entries.emplace_back();
    entry.name = {begin + 2, value};
    entry.whole = encoded.whole;
    entry.first_cell = cells.size();
    entry.end_cell = entry.first_cell + 1;
    Cell& cell = cells.emplace_back();
    cell.kind = static_cast<Kind>(number);
    cell.length = number == kBytes ? 1 : number == kFloat ? count_floats(run) : count_varints(run);
    cell.first_run = runs.size();
    cell.end_run = cell.first_run + 1;
    runs.emplace_back() = run;
    return true;
  }

  void set_aside(const Field& field, bool is_list) {
    result_ = kStrayField;
    strays[is_list].push_back(field.whole);
    has_inner_unknown = true;
  }

  void parse_entry(const Field& encoded, bool is_list) {
    Span name{encoded.value.begin, encoded.value.begin};
    const uint32_t first_cell = cells.size();
    if (!is_list) add_cell();
    int names = 0, values = 0;
    bool stray = false;
    entry_has_unknown_ = false;
    Field field;
    for (Fields fields = open(encoded.value); fields.next(field);) {
      note_padding(field, result_if_lists_);
      if (field.tag == tag(1, kDelimited)) {
        name = field.value;
        if (values) result_if_lists_ = kValueBeforeName;
        ++names;
      } else if (field.tag == tag(2, kDelimited)) {
        is_list ? parse_steps(field.value) : parse_cell(field.value, false);
        ++values;
      } else {
        stray = true;
      }
    }
    if (names != 1 || values != 1) result_ = kPartialEntry;
    if (stray) return set_aside(encoded, is_list);  // Protobuf takes such an entry, whole, for an unknown field.
    has_inner_unknown |= entry_has_unknown_;
    entries.push_back({name, encoded.whole, is_list, entry_has_unknown_, first_cell, static_cast<uint32_t>(cells.size())});
  }

  void add_cell() {
    const uint32_t run = runs.size();
    cells.push_back({kNoKind, kSound, 0, run, run});
  }

  void parse_steps(Span steps) {
    Field field;
    for (Fields fields = open(steps); fields.next(field);) {
      note_padding(field, result_);
      if (field.tag == tag(1, kDelimited)) {
        add_cell();
        parse_cell(field.value, true);
      } else {
        result_ = kStrayField;
        entry_has_unknown_ = true;
      }
    }
  }

  // Merges an encoded Feature into the last cell: a list of the same kind extends it, and another kind replaces it.
  void parse_cell(Span encoded, bool is_step) {
    Cell& cell = cells.back();
    Field field;
    for (Fields fields = open(encoded); fields.next(field);) {
      const uint32_t number = field.tag >> 3;
      if (field.type() != kDelimited || number > kInt64) {
        // TensorFlow stops reading a feature after its list, but reads a step to its end.
        if (is_step || cell.kind == kNoKind) cell.result = kStrayField;
        entry_has_unknown_ = true;
        continue;
      }
      note_padding(field, cell.result);
      if (cell.kind != kNoKind) cell.result = kSeveralLists;
      if (cell.kind != number) {
        cell.kind = static_cast<Kind>(number);
        cell.length = 0;
        runs.resize(cell.first_run);
      }
      parse_values(field.value, cell, is_step);
    }
    cell.end_run = runs.size();
  }

  void parse_values(Span list, Cell& cell, bool is_step) {
    const uint32_t unpacked_tag = cell.kind == kBytes ? tag(1, kDelimited)
                                  : cell.kind == kFloat ? tag(1, kFixed32)
                                                        : tag(1, kVarint);
    bool any_packed = false, any = false;
    Field field;
    for (Fields fields = open(list); fields.next(field);) {
      if (field.tag == unpacked_tag) {
        if (any_packed) cell.result = kMixedPacking;
        ++cell.length;
      } else if (field.tag == tag(1, kDelimited)) {
        if (any) cell.result = kMixedPacking;
        any_packed = true;
        cell.length += cell.kind == kFloat ? count_floats(field.value) : count_varints(field.value);
      } else {
        if (is_step || !any_packed) cell.result = kStrayField;
        entry_has_unknown_ = true;
        continue;
      }
      note_padding(field, cell.result);
      any = true;
      runs.push_back(field.value);
    }
  }

  uint32_t count_floats(Span packed) {
    if (packed.size() % sizeof(float)) error_ = kBadWire;
    return packed.size() / sizeof(float);
  }

  uint32_t count_varints(Span packed) {
    uint32_t count = 0, unfinished = 0;
    bool too_long = false;
    for (const uint8_t* at = packed.begin; at != packed.end; ++at) {
      const uint32_t continues = *at >> 7;
      count += 1 - continues;
      unfinished = (unfinished + 1) * continues;
      too_long |= unfinished >= 10;
    }
    if (too_long || unfinished) error_ = kBadWire;
    return count;
  }

  size_t max_nesting_;
  WireError error_ = kNoError;
  bool entry_has_unknown_ = false;
  ParseResult result_ = kSound;
  // parse_example takes an entry's two fields in either order and with padded tags. parse_sequence_example does not.
  ParseResult result_if_lists_ = kSound;
};

}  // namespace shardwise
