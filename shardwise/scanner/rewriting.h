// Edits records, and gives them a form that does not depend on how they were encoded.
#pragma once

#include <algorithm>
#include <set>

#include "encoding.h"
#include "record.h"

namespace shardwise {

// Byte strings end to end.
struct Strings {
  std::string data;
  std::vector<int64_t> sizes;

  void end_one() {
    sizes.push_back(data.size() - ended_);
    ended_ = data.size();
  }

 private:
  size_t ended_ = 0;
};

inline Span payload_of(const uint8_t* window, int64_t offset, const Frame& frame) {
  const uint8_t* start = window + (frame.offset - offset) + kHeaderBytes;
  return {start, start + frame.length};
}

// The entries that count, which of several with one name is the last, in the order of their names.
inline void effective_entries(const Example& example, std::vector<const Entry*>& out) {
  out.clear();
  for (const Entry& entry : example.entries) out.push_back(&entry);
  const auto key = [](const Entry* entry) { return std::make_pair(entry->is_list, entry->name.view()); };
  std::sort(out.begin(), out.end(), [&](const Entry* a, const Entry* b) {
    if (a->is_list != b->is_list) return b->is_list;
    const int order = a->name.view().compare(b->name.view());
    return order ? order < 0 : a > b;
  });
  out.erase(std::unique(out.begin(), out.end(), [&](const Entry* a, const Entry* b) { return key(a) == key(b); }),
            out.end());
}

// One feature's new values in some rows. The arrays are as in Column, but hold one kind.
struct Replacement {
  Kind kind;
  size_t rows;
  const int64_t* row;
  const int64_t* steps;
  const int64_t* lengths;  // For each cell, or -1 if it has no kind.
  const uint8_t* values;
  const int64_t* byte_offsets;
};

class Splicer {
 public:
  // A record with no keys could be of any type. With `writes_lists`, one that gains a feature becomes a ranking list.
  Splicer(size_t rows, bool drops_unknown, bool writes_lists = false)
      : edits_(rows), drops_unknown_(drops_unknown), writes_lists_(writes_lists) {}

  // Have these rows written in the usual encoding, even if nothing else about them changes.
  void mend(const int64_t* rows, size_t count) {
    for (size_t i = 0; i < count; ++i) edit(rows[i]).mends = true;
  }

  void remove(const std::string& name, bool is_list, const int64_t* rows, size_t count) {
    const std::string* shared = &*names_.insert(name).first;
    for (size_t i = 0; i < count; ++i) edit(rows[i]).removed[is_list].push_back(*shared);
  }

  void put(const std::string& name, bool is_list, Replacement with) {
    remove(name, is_list, with.row, with.rows);
    size_t next = 0;
    for (size_t i = 0; i < with.rows; ++i) {
      for (int64_t step = 0; step < with.steps[i]; ++step) {
        const int64_t length = *with.lengths++;
        const size_t end = next + std::max<int64_t>(length, 0);
        if (with.kind == kFloat) writer_.add_floats(with.values + 4 * next, end - next);
        for (; next < end; ++next) {
          if (with.kind == kInt64) writer_.add_int(load<int64_t>(with.values + 8 * next));
          if (with.kind == kBytes) {
            writer_.add_bytes(Span{with.values + with.byte_offsets[next], with.values + with.byte_offsets[next + 1]}.view());
          }
        }
        writer_.end_cell(length < 0 ? kNoKind : with.kind, is_list);
      }
      writer_.end_entry(name, edit(with.row[i]).added[is_list]);
    }
  }

  // The rows as framed records. One that is not `wanted`, or whose edit would lose an unknown field, has size 0.
  Strings splice(const uint8_t* window, int64_t offset, const Frame* frames, const uint8_t* wanted, size_t max_nesting) {
    Strings out;
    Record example(max_nesting);
    for (size_t row = 0; row < edits_.size(); ++row) {
      const Span payload = payload_of(window, offset, frames[row]);
      if (wanted[row] && !edits_[row].any) {
        put_raw(out.data, payload.begin - kHeaderBytes, payload.size() + kFramingBytes);
      } else if (wanted[row]) {
        example.parse(payload);
        const bool is_list =
            example.is_example_list || (writes_lists_ && example.type() == kNoKeys && example.parts.split(payload));
        if (is_list ? rebuild_list(example.parts, edits_[row], max_nesting) : rebuild(example, edits_[row])) {
          put_frame(out.data, is_list ? list_ : record_);
        }
      }
      out.end_one();
    }
    return out;
  }

 private:
  struct Edit {
    bool any = false, mends = false;
    std::vector<std::string_view> removed[2];  // Features, then feature lists.
    std::string added[2];
  };

  Edit& edit(int64_t row) {
    Edit& found = edits_.at(row);
    found.any = true;
    return found;
  }

  bool rebuild(const Example& example, Edit& edit) {
    entries_.clear();
    if (edit.mends) {
      effective_entries(example, entries_);
    } else {
      for (const Entry& entry : example.entries) entries_.push_back(&entry);
    }
    for (bool is_list : {false, true}) {
      maps_[is_list].clear();
      std::sort(edit.removed[is_list].begin(), edit.removed[is_list].end());
    }
    for (const Entry* entry : entries_) {
      const auto& removed = edit.removed[entry->is_list];
      const bool keeps_unknown = entry->has_unknown && !drops_unknown_;
      if (std::binary_search(removed.begin(), removed.end(), entry->name.view())) {
        if (keeps_unknown) return false;
      } else if (edit.mends && !keeps_unknown) {
        writer_.copy(example, *entry, maps_[entry->is_list]);
      } else {
        maps_[entry->is_list].append(entry->whole.view());
      }
    }
    record_.clear();
    const bool drops_strays = edit.mends && drops_unknown_;
    for (bool is_list : {false, true}) {
      std::string& map = maps_[is_list].append(edit.added[is_list]);
      for (Span stray : example.strays[is_list]) map.append(drops_strays ? "" : stray.view());
      if (!map.empty()) put_field(record_, 1 + is_list, map);
    }
    for (Span field : example.unknown) {
      if (!drops_strays || (*field.begin & 7) != kGroup) record_.append(field.view());
    }
    return true;
  }

  // Edits the context and each item as an Example. An item loses a feature whose new step has no kind.
  bool rebuild_list(const ListParts& parts, Edit& edit, size_t max_nesting) {
    Example part(max_nesting), added(max_nesting);
    std::string lists, context;
    put_field(lists, 2, edit.added[true]);
    added.parse(span_of(lists));
    list_.clear();

    Edit of_part{true, edit.mends, {edit.removed[true]}, {}};
    for (size_t item = 0; item < parts.items.size(); ++item) {
      of_part.added[false].clear();
      for (const Entry& steps : added.entries) {
        const uint32_t cell = steps.first_cell + item;
        if (cell < steps.end_cell && added.cells[cell].kind != kNoKind) {
          writer_.copy(added, {steps.name, {}, false, false, cell, cell + 1}, of_part.added[false]);
        }
      }
      part.parse(parts.items[item]);
      if (!rebuild(part, of_part)) return false;
      put_field(list_, 1, record_);
    }

    for (Span each : parts.contexts) context.append(each.view());
    part.parse(span_of(context));
    of_part = {true, edit.mends, {edit.removed[false]}, {edit.added[false]}};
    if (!rebuild(part, of_part)) return false;
    if (!parts.contexts.empty() || !record_.empty()) put_field(list_, 2, record_);
    return true;
  }

  static Span span_of(const std::string& bytes) {
    const auto* begin = reinterpret_cast<const uint8_t*>(bytes.data());
    return {begin, begin + bytes.size()};
  }

  std::vector<Edit> edits_;
  bool drops_unknown_, writes_lists_;
  std::set<std::string> names_;
  EntryWriter writer_;
  std::vector<const Entry*> entries_;
  std::string maps_[2], record_, list_;
};

// For each record, bytes that are equal if and only if the records mean the same: the order of their keys and the
// details of their encoding do not count. What is not plainly an Example is taken as it is, and so is a ranking list
// unless `reads_lists`.
//
// Given `keys`, only those features count, and a record that lacks a value for any of them gives no bytes.
inline Strings canonical_forms(const uint8_t* window, int64_t offset, const Frame* frames, size_t count,
                               const std::vector<std::string>& keys, size_t max_nesting, bool reads_lists = true) {
  Strings out;
  Record example(max_nesting);
  EntryWriter writer;
  std::vector<const Entry*> entries;
  const std::set<std::string_view> wanted(keys.begin(), keys.end());
  for (size_t i = 0; i < count; ++i, out.end_one()) {
    const Span payload = payload_of(window, offset, frames[i]);
    const bool is_valid = gives_row(example.parse(payload));
    const auto& cells = example.cells;
    const bool is_plain = is_valid && !example.has_inner_unknown && example.has_kinds() &&
                          (reads_lists || !example.is_example_list);
    if (keys.empty() && !is_plain) out.data.append("?").append(payload.view());
    if (keys.empty() ? !is_plain : !is_valid) continue;
    effective_entries(example, entries);
    if (!keys.empty()) {
      const auto is_other = [&](const Entry* entry) {
        return entry->is_list || !cells[entry->first_cell].length || !wanted.count(entry->name.view());
      };
      entries.erase(std::remove_if(entries.begin(), entries.end(), is_other), entries.end());
      if (entries.size() < wanted.size()) continue;
    }
    if (keys.empty() && example.is_example_list) put_varint(out.data.append("R"), example.parts.items.size());
    for (const Entry* entry : entries) writer.copy(example, *entry, out.data.append(entry->is_list ? "L" : "F"));
    for (Span field : example.unknown) out.data.append(keys.empty() ? field.view() : "");
  }
  return out;
}

}  // namespace shardwise
