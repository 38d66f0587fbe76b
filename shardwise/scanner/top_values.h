// The commonest strings and their weights, by the algorithm of Misra and Gries.
//
// It is exact up to kMaxExact distinct strings. Beyond that, a string's weight is too low by at most 1/kCounters of the
// total. One that was common from its first appearance on loses nothing.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "hashing.h"
#include "sketch_io.h"

namespace shardwise {

class TopValues {
 public:
  // Adds to a string that is there already, and says whether it was.
  bool increment(std::string_view value, uint64_t hash, double weight) {
    Entry* const entry = find(value, hash);
    if (entry) entry->weight += weight, entry->counter += weight;
    return entry;
  }

  // For a string that is not there.
  void insert(std::string_view value, uint64_t hash, double weight) {
    append(value, hash, weight, weight);
    if (entries_.size() > kMaxExact) prune();
  }

  // The heaviest first. Of equal weights the greater string comes first, as in TFDV.
  std::vector<std::pair<std::string_view, double>> ranked(size_t count) const {
    std::vector<std::pair<std::string_view, double>> ranks;
    for (const Entry& entry : entries_) ranks.emplace_back(text_of(entry), entry.weight);
    count = std::min(count, ranks.size());
    std::partial_sort(ranks.begin(), ranks.begin() + count, ranks.end(), [](const auto& a, const auto& b) {
      return a.second != b.second ? a.second > b.second : a.first > b.first;
    });
    ranks.resize(count);
    return ranks;
  }

  size_t memory() const { return memory_of(entries_) + memory_of(slots_) + texts_.capacity(); }

  void save(SketchWriter& writer) {
    if (is_pruned_ && entries_.size() > kCounters) prune();
    writer.count(is_pruned_);
    writer.count(entries_.size());
    for (const Entry& entry : entries_) {
      writer.text(text_of(entry));
      writer.real(entry.weight);
      writer.real(entry.weight - entry.counter);
    }
  }

  void merge(SketchReader& reader) {
    is_pruned_ |= reader.count() != 0;
    const size_t count = reader.size();
    reader.require(count <= kMaxExact);
    for (size_t i = 0; i < count; ++i) {
      const std::string_view value = reader.text();
      const double weight = reader.real(), counter = weight - reader.real();
      reader.require(counter <= weight);
      const uint64_t hash = hash_bytes(value);
      if (Entry* const entry = find(value, hash)) {
        entry->weight += weight, entry->counter += counter;
      } else {
        append(value, hash, weight, counter);
      }
    }
    if (entries_.size() > kMaxExact) prune();
  }

 private:
  static constexpr size_t kMaxExact = 2048, kCounters = 1024;
  static constexpr size_t kFewestKept = 20;  // So that even ids, which never repeat, have some values to show.

  struct Entry {
    uint64_t hash;
    double weight;   // Since the string was last inserted.
    double counter;  // That, less what pruning has taken from every string.
    uint32_t offset, size;
  };

  std::string_view text_of(const Entry& entry) const { return {texts_.data() + entry.offset, entry.size}; }

  Entry* find(std::string_view value, uint64_t hash) {
    if (slots_.empty()) return nullptr;
    const size_t mask = slots_.size() - 1;
    for (size_t slot = hash & mask; slots_[slot]; slot = (slot + 1) & mask) {
      Entry& entry = entries_[slots_[slot] - 1];
      if (entry.hash == hash && same_text(text_of(entry), value)) return &entry;
    }
    return nullptr;
  }

  void append(std::string_view value, uint64_t hash, double weight, double counter) {
    entries_.push_back({hash, weight, counter, static_cast<uint32_t>(texts_.size()), static_cast<uint32_t>(value.size())});
    texts_.append(value);
    if (entries_.size() * 3 > slots_.size()) return index_all(std::max<size_t>(slots_.size() * 2, 8));
    index(entries_.size() - 1);
  }

  void index(size_t entry) {
    const size_t mask = slots_.size() - 1;
    size_t slot = entries_[entry].hash & mask;
    while (slots_[slot]) slot = (slot + 1) & mask;
    slots_[slot] = entry + 1;
  }

  void index_all(size_t slots) {
    slots_.assign(slots, 0);
    for (size_t entry = 0; entry < entries_.size(); ++entry) index(entry);
  }

  // Takes the same amount from every counter, so that at most kCounters stay above zero, and drops the others.
  void prune() {
    is_pruned_ = true;
    std::vector<double> counters;
    for (const Entry& entry : entries_) counters.push_back(entry.counter);
    std::nth_element(counters.begin(), counters.begin() + kCounters, counters.end(), std::greater<>());
    const double taken = counters[kCounters];
    const auto survives = [&](const Entry& entry) { return entry.counter > taken; };
    auto end = std::partition(entries_.begin(), entries_.end(), survives);
    if (const auto fewest = entries_.begin() + kFewestKept; end < fewest) {
      std::partial_sort(end, fewest, entries_.end(), [&](const Entry& a, const Entry& b) {
        return a.weight != b.weight ? a.weight > b.weight : a.hash > b.hash;
      });
      end = fewest;
    }
    entries_.erase(end, entries_.end());
    std::string texts;
    for (Entry& entry : entries_) {
      texts.append(text_of(entry));
      entry.offset = texts.size() - entry.size;
      entry.counter = std::max(entry.counter - taken, 0.0);
    }
    texts_ = std::move(texts);
    index_all(slots_.size());
  }

  std::vector<Entry> entries_;
  std::vector<uint16_t> slots_;  // Open addressing: an entry's place plus one, or 0.
  std::string texts_;
  bool is_pruned_ = false;
};

}  // namespace shardwise
