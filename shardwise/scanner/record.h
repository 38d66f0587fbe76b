// Tells what message a payload is, from its bytes alone, and reads a ranking list as if it were a SequenceExample.
//
// A ranking list is TensorFlow Serving's ExampleListWithContext: an Example for each item in field 1, and one for the
// context in field 2. Read as an Example it is valid, but each of its map entries has names and no value. So no record
// that has a feature with a value, or that TensorFlow can parse, is ever taken for one.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "example.h"

namespace shardwise {

// A record with no keys could be of any of the types.
enum RecordType : uint8_t { kNoKeys, kExample, kSequenceExample, kExampleList, kRecordTypes };

// Every item takes a cell for every name in its list, so a small list could otherwise ask for gigabytes.
constexpr size_t kMaxCellsAByte = 8;

// The serialized Examples in a ranking list. Protobuf merges several contexts into one.
struct ListParts {
  std::vector<Span> items, contexts;

  // False if the payload has any other field.
  bool split(Span payload) {
    items.clear();
    contexts.clear();
    WireError error = kNoError;
    Field field;
    for (Fields fields(payload, error, 0); fields.next(field);) {
      if (field.tag != tag(1, kDelimited) && field.tag != tag(2, kDelimited)) return false;
      (field.tag == tag(1, kDelimited) ? items : contexts).push_back(field.value);
    }
    return !error;
  }
};

// In a ranking list, the context's features are the features. Each feature of the items is a feature list with a step
// for every item, and the step has no kind if the item lacks the feature. Those entries have no `whole`.
class Record : public Example {
 public:
  explicit Record(size_t max_nesting) : Example(max_nesting), part_(max_nesting), list_(max_nesting) {}

  bool is_example_list = false;
  ListParts parts;  // If it is one.

  ParseResult parse(Span payload) {
    is_example_list = false;
    const ParseResult result = Example::parse(payload);
    if ((result == kSound && !has_inner_unknown) || !gives_row(result) || has_kinds()) return result;
    return parse_as_another_message(payload, result);
  }

  RecordType type() const {
    if (is_example_list) return kExampleList;
    if (entries.empty()) return kNoKeys;
    const auto is_list = [](const Entry& entry) { return entry.is_list; };
    return has_lists && std::any_of(entries.begin(), entries.end(), is_list) ? kSequenceExample : kExample;
  }

 private:
  struct ItemCell {
    uint32_t name, item;
    Cell cell;
  };

  __attribute__((noinline)) ParseResult parse_as_another_message(Span payload, ParseResult as_example) {
    ParseResult as_list = kSound;
    if (!parts.split(payload) || !gather(as_list)) return has_binary_name() ? kOtherMessage : as_example;
    if (names_.size() * parts.items.size() > std::min<size_t>(kMaxCellsAByte * payload.size(), INT32_MAX)) {
      return kListTooSparse;
    }
    transpose();
    return as_list;
  }

  // What an Example's parser takes for a name in another message is mostly a nested message, with its tags.
  bool has_binary_name() const {
    return std::any_of(entries.begin(), entries.end(), [](const Entry& entry) {
      return std::any_of(entry.name.begin, entry.name.end, [](uint8_t byte) { return byte < ' '; });
    });
  }

  // Whether every part is an Example and nothing more, and at least one has a well-formed entry.
  bool gather(ParseResult& result) {
    list_.parse({});
    names_.clear();
    numbers_.clear();
    item_cells_.clear();
    bool has_entry = false;
    const auto read = [&](Span part) {
      const ParseResult found = part_.parse(part);
      if (found != kSound) result = found;
      has_entry |= found == kSound && !part_.entries.empty();
      list_.has_inner_unknown |= part_.has_inner_unknown;
      return gives_row(found) && part_.unknown.empty() && part_.strays[false].empty() && !part_.has_lists;
    };
    for (Span context : parts.contexts) {
      if (!read(context)) return false;
      for (Entry entry : part_.entries) {
        list_.cells.push_back(keep_cell(entry));
        entry.end_cell = list_.cells.size();
        entry.first_cell = entry.end_cell - 1;
        list_.entries.push_back(entry);
      }
    }
    for (uint32_t item = 0; item < parts.items.size(); ++item) {
      if (!read(parts.items[item])) return false;
      for (size_t i = 0; i < part_.entries.size(); ++i) {
        const Entry& entry = part_.entries[i];
        item_cells_.push_back({number_of(entry.name, i), item, keep_cell(entry)});
      }
    }
    return has_entry;
  }

  Cell keep_cell(const Entry& entry) {
    Cell cell = part_.cells[entry.first_cell];
    const uint32_t first_run = list_.runs.size();
    list_.runs.insert(list_.runs.end(), part_.runs.begin() + cell.first_run, part_.runs.begin() + cell.end_run);
    cell.first_run = first_run;
    cell.end_run = list_.runs.size();
    return cell;
  }

  // Items mostly keep one order of keys, so the name's `place` in its item saves a hash look-up.
  uint32_t number_of(Span name, size_t place) {
    if (place < names_.size() && names_[place].view() == name.view()) return place;
    const auto [found, is_new] = numbers_.try_emplace(name.view(), names_.size());
    if (is_new) names_.push_back(name);
    return found->second;
  }

  void transpose() {
    const uint32_t first = list_.cells.size(), steps = parts.items.size();
    list_.cells.resize(first + names_.size() * steps, Cell{kNoKind, kSound, 0, 0, 0});
    for (const ItemCell& each : item_cells_) list_.cells[first + each.name * steps + each.item] = each.cell;
    for (uint32_t i = 0; i < names_.size(); ++i) {
      list_.entries.push_back({names_[i], {}, true, false, first + i * steps, first + (i + 1) * steps});
    }
    std::swap<Example>(*this, list_);
    is_example_list = true;
  }

  Example part_, list_;
  std::vector<Span> names_;
  std::unordered_map<std::string_view, uint32_t> numbers_;
  std::vector<ItemCell> item_cells_;
};

}  // namespace shardwise
