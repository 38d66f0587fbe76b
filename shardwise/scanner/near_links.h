// From hashes to pairs that are worth comparing, and from the pairs that match to clusters.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <tuple>
#include <vector>

namespace shardwise {

#pragma pack(push, 4)
struct BandEntry {
  uint32_t key;
  uint64_t record, bits;
};
#pragma pack(pop)

// Among the entries of one key, each is paired with two at most, whose bits are within `max_distance` of its own.
// One is among the `window` lowest records, so that a large cluster gathers around a few. The other is the nearest of
// those and of its neighbours in the order of their bits, so that a pair is still found in a crowd of strangers.
inline std::vector<uint64_t> candidate_pairs(std::vector<BandEntry>& entries, int max_distance, size_t window) {
  const auto order = [](const BandEntry& entry) { return std::make_tuple(+entry.key, +entry.bits, +entry.record); };
  std::sort(entries.begin(), entries.end(), [&](auto& a, auto& b) { return order(a) < order(b); });
  const auto same = [&](auto& a, auto& b) { return order(a) == order(b); };
  entries.erase(std::unique(entries.begin(), entries.end(), same), entries.end());
  std::vector<uint64_t> pairs;
  std::vector<BandEntry> lowest;
  for (auto start = entries.begin(), end = start; start != entries.end(); start = end) {
    while (end != entries.end() && end->key == start->key) ++end;
    if (end - start == 1) continue;
    lowest.resize(std::min<size_t>(window, end - start));
    std::partial_sort_copy(start, end, lowest.begin(), lowest.end(), [](auto& a, auto& b) { return a.record < b.record; });
    for (auto entry = start; entry != end; ++entry) {
      const BandEntry *first = nullptr, *nearest = nullptr;
      int least = max_distance + 1;
      const auto consider = [&](const BandEntry& other) {
        const int distance = __builtin_popcountll(other.bits ^ entry->bits);
        if (other.record >= entry->record || distance > max_distance) return;
        if (!first) first = &other;
        if (distance < least) least = distance, nearest = &other;
      };
      std::for_each(lowest.begin(), lowest.end(), consider);
      if (size_t(end - start) > window) {
        std::for_each(entry - std::min<size_t>(window, entry - start), entry + std::min<size_t>(window, end - entry), consider);
      }
      if (first) pairs.insert(pairs.end(), {first->record, entry->record});
      if (first && nearest->record != first->record) pairs.insert(pairs.end(), {nearest->record, entry->record});
    }
  }
  return pairs;
}

// Each node's leader. The node with the most links leads those within `reach` links that have no leader yet, and so
// on. A node that would be left alone joins a neighbour. So a long chain is cut up, and every node keeps a partner.
inline std::vector<int64_t> leaders_of(const int64_t* ends, size_t size, size_t nodes, int reach) {
  std::vector<int64_t> starts(nodes + 1), neighbours(size), order(nodes), leaders(nodes, -1), ring, next;
  for (size_t i = 0; i < size; ++i) ++starts[ends[i]];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (size_t i = 0; i < size; ++i) neighbours[--starts[ends[i]]] = ends[i ^ 1];
  const auto links = [&](int64_t node) { return starts[node + 1] - starts[node]; };
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) { return links(a) > links(b); });
  for (const int64_t leader : order) {
    if (leaders[leader] >= 0) continue;
    leaders[leader] = leader, ring = {leader};
    for (int step = 0; step < reach && !ring.empty(); ++step, ring.swap(next)) {
      next.clear();
      for (const int64_t node : ring) {
        for (int64_t at = starts[node]; at < starts[node + 1]; ++at) {
          if (leaders[neighbours[at]] < 0) leaders[neighbours[at]] = leader, next.push_back(neighbours[at]);
        }
      }
      if (!step && next.empty() && links(leader)) {
        leaders[leader] = leaders[*std::min_element(&neighbours[starts[leader]], neighbours.data() + starts[leader + 1])];
      }
    }
  }
  return leaders;
}

}  // namespace shardwise
