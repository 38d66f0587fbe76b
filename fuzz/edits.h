// What must hold of a record that the scanner's writing side has edited.
#pragma once

#include "holds.h"
#include "rewriting.h"

namespace shardwise {

// One framed record, and what it decodes to.
struct Decoded {
  Decoded(std::string_view framed, size_t max_nesting)
      : bytes(framed.begin(), framed.end()),
        frame{0, 0, static_cast<int64_t>(framed.size() - kFramingBytes)},
        max_nesting(max_nesting) {
    const Scan found = Framer(0, 0, bytes.size(), frame.length).scan(bytes.data(), bytes.size(), true);
    HOLDS(found.frames.size() == 1 && found.gaps.empty());
    table.decode(bytes.data(), 0, &frame, 1, max_nesting, &result);
  }

  std::string after(Splicer& splicer) const {
    const uint8_t wanted = true;
    return splicer.splice(bytes.data(), 0, &frame, &wanted, max_nesting).data;
  }

  std::string canonical_form() const { return canonical_forms(bytes.data(), 0, &frame, 1, {}, max_nesting).data; }

  const std::vector<uint8_t> bytes;
  const Frame frame;
  const size_t max_nesting;
  Table table{SIZE_MAX};
  uint8_t result;
};

constexpr int64_t kOnlyRow = 0;

inline void check_mending(const Decoded& before, bool drops_unknown) {
  Splicer splicer(1, drops_unknown);
  splicer.mend(&kOnlyRow, 1);
  const std::string mended = before.after(splicer);
  const Decoded after(mended, before.max_nesting);
  if (after.result == kListTooSparse) return;
  HOLDS(after.table.types == before.table.types && after.table.item_counts == before.table.item_counts);
  HOLDS(drops_unknown ? after.result == kSound : is_row(after.result));
  HOLDS(after.table.columns.size() == before.table.columns.size());
  for (const Column& column : before.table.columns) HOLDS(has_column(after.table, column));
  HOLDS(after.after(splicer) == mended);

  const std::string form = before.canonical_form();
  const bool is_taken_as_it_is = form[0] == '?';
  HOLDS(drops_unknown || is_taken_as_it_is || after.canonical_form() == form);
}

inline void check_replacing(const Decoded& before, const Column& old, bool drops_unknown) {
  const bool is_list = before.table.types[0] == kExampleList;
  if (is_list && before.result != kSound) return;  // A list is known by a well-formed item, which the edit may empty.
  const int64_t steps = is_list && old.is_list ? before.table.item_counts[0] : 1, values[] = {-1, 300};
  std::vector<int64_t> lengths(steps, -1);  // Only the last item gets a value.
  const int64_t length = lengths.back() = 2;
  Splicer splicer(1, drops_unknown);
  splicer.put(old.name, old.is_list,
              {kInt64, 1, &kOnlyRow, &steps, lengths.data(), reinterpret_cast<const uint8_t*>(values), nullptr});
  const std::string replaced = before.after(splicer);
  HOLDS(!replaced.empty() || !drops_unknown);
  if (replaced.empty()) return;
  const Decoded after(replaced, before.max_nesting);
  if (after.result == kListTooSparse) return;  // The limit is a share of the size, which an edit can lower.
  HOLDS(after.table.types == before.table.types && after.table.item_counts == before.table.item_counts);
  HOLDS(is_row(after.result) && after.table.columns.size() == before.table.columns.size());
  HOLDS(after.table.find(old.name, old.is_list)->ints == std::vector<int64_t>(values, values + length));
  for (const Column& column : before.table.columns) HOLDS(&column == &old || has_column(after.table, column));
}

// A ranking list has a step for each item in every feature list, and is never what TensorFlow could read as an Example.
inline void check_list(const Decoded& list, Span payload) {
  for (const Column& column : list.table.columns) HOLDS(!column.is_list || column.steps == list.table.item_counts);
  Example example(list.max_nesting);
  HOLDS(example.parse(payload) != kSound && !example.has_kinds());
}

// Whether only entries that do not count have a kind. Mending drops those, and what is left may pass for another message.
inline bool has_only_void_kinds(const Decoded& record, Span payload) {
  const auto has_kind = [](const Column& of) { return of.kinds != std::vector<uint8_t>(of.kinds.size(), kNoKind); };
  Example example(record.max_nesting);
  example.parse(payload);
  return example.has_kinds() && std::none_of(record.table.columns.begin(), record.table.columns.end(), has_kind);
}

inline void check_edits(Span payload, size_t max_nesting) {
  std::string framed;
  put_frame(framed, payload.view());
  const Decoded before(framed, max_nesting);
  HOLDS(!before.canonical_form().empty());
  if (!is_row(before.result)) return;
  if (before.table.types[0] == kExampleList) check_list(before, payload);
  for (const bool drops_unknown : {false, true}) {
    if (!has_only_void_kinds(before, payload)) check_mending(before, drops_unknown);
    if (!before.table.columns.empty()) check_replacing(before, before.table.columns.back(), drops_unknown);
  }
}

}  // namespace shardwise
