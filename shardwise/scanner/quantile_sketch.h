// The distribution of integer keys, in bounded space.
//
// It is a sorted list of points, each a key and its weight. That is exact until there are more than kMaxExact distinct
// keys. From then on neighbours are joined into one point of at most 1/kResolution of the weight, whose key is drawn
// from theirs in proportion to weight. The draw keeps ranks unbiased, so that errors do not add up over many merges.
// Points are lighter near either end, and the least and the greatest key always keep their exact weights.
//
// Sorting is most of the work. So after millions of keys, those that lie between the two tails are sampled first: one
// is drawn from each few, and takes their weight. That adds a standard error of under 0.05% of rank.
#pragma once

#include "hashing.h"
#include "number_keys.h"
#include "radix_sort.h"
#include "sketch_io.h"

namespace shardwise {

struct Point {
  int64_t key;
  double weight;

  bool operator<(const Point& other) const { return key < other.key; }
};

class QuantileSketch {
 public:
  void add(int64_t key) {
    keys_.push_back(key);
    if (keys_.size() >= kMaxPending) settle_keys();
  }

  // The keys of these finite numbers.
  template <typename T>
  void add(const T* values, size_t count) {
    keys_.resize(keys_.size() + count);
    std::transform(values, values + count, keys_.end() - count, [](T value) { return key_of(value); });
    if (keys_.size() >= kMaxPending * stride()) settle_keys();
  }

  void add_weighted(int64_t key, double weight) {
    if (weight > 0) weighted_.push_back({key, weight});
    if (weighted_.size() >= kMaxPending) settle_weighted();
  }

  const std::vector<Point>& points() {
    settle_keys();
    settle_weighted();
    return points_;
  }

  // Whether each point is one distinct key. Call points() first.
  bool is_exact() const { return is_exact_; }

  size_t memory() const { return memory_of(points_) + memory_of(keys_) + memory_of(weighted_); }

  void save(SketchWriter& writer) {
    writer.count(points().size());
    writer.count(is_exact_);
    uint64_t previous = 0;
    for (const Point& point : points_) writer.count(point.key - std::exchange(previous, point.key));
    for (const Point& point : points_) writer.real(point.weight);
  }

  void merge(SketchReader& reader) {
    std::vector<Point> others(reader.size());
    is_exact_ &= reader.count() != 0;
    uint64_t key = 0;
    for (Point& point : others) point.key = key += reader.count();
    for (Point& point : others) point.weight = reader.real();
    absorb(others);
  }

 private:
  static constexpr size_t kMaxExact = 2048, kResolution = 1024, kMaxPending = 4096;
  static constexpr size_t kTailResolution = 8;  // A joined point has at most 1/8 of the weight that lies beyond it.
  static constexpr size_t kFewestDrawn = 1 << 20, kMaxStride = 32;
  static constexpr double kTail = 1.0 / 64;  // Of the weight.

  static void append(std::vector<Point>& points, Point point) {
    if (!points.empty() && points.back().key == point.key) {
      points.back().weight += point.weight;
    } else {
      points.push_back(point);
    }
  }

  // In [0, 1). It depends on what the sketch holds and on nothing else, so the same input gives the same result.
  double draw() { return (scramble(random_ += 0x9e3779b97f4a7c15) >> 11) * 0x1p-53; }

  // How many keys each drawn one stands for.
  size_t stride() const { return is_exact_ ? 1 : std::clamp<size_t>(settled_ / kFewestDrawn, 1, kMaxStride); }

  void settle_keys() {
    std::vector<int64_t> keys = std::exchange(keys_, {});
    const size_t weight = stride();
    settled_ += keys.size();
    const std::vector<Point> drawn = weight > 1 ? runs_of(draw_from_middle(keys, weight), weight) : std::vector<Point>();
    std::vector<Point> runs = runs_of(std::move(keys), 1);
    const auto middle = runs.insert(runs.end(), drawn.begin(), drawn.end());
    std::inplace_merge(runs.begin(), middle, runs.end());
    absorb(runs);
  }

  // Takes the keys between the tails out of `keys`, `stride` at a time, and gives one of each such group.
  std::vector<int64_t> draw_from_middle(std::vector<int64_t>& keys, size_t stride) {
    const int64_t low = tail_end(points_.begin(), points_.end()), high = tail_end(points_.rbegin(), points_.rend());
    std::vector<int64_t> drawn;
    int64_t group[kMaxStride];
    size_t kept = 0, grouped = 0;
    for (const int64_t key : keys) {
      const bool is_middle = (low < key) & (key < high);
      group[grouped] = keys[kept] = key;
      grouped += is_middle, kept += !is_middle;
      if (grouped == stride) drawn.push_back(group[static_cast<size_t>(draw() * std::exchange(grouped, 0))]);
    }
    keys.resize(kept);
    keys.insert(keys.end(), group, group + grouped);
    return drawn;
  }

  template <typename Iterator>
  int64_t tail_end(Iterator point, Iterator end) const {
    for (double rest = kTail * settled_; point + 1 != end && (rest -= point->weight) > 0;) ++point;
    return point->key;
  }

  // Keys of one weight as points. Once the sketch is inexact they are joined here already, which saves making each.
  std::vector<Point> runs_of(std::vector<int64_t> keys, double weight) {
    if (keys.empty()) return {};
    radix_sort(keys);
    const size_t widest = is_exact_ ? 1 : keys.size() / (2 * kResolution);
    const size_t greatest = std::lower_bound(keys.begin(), keys.end(), keys.back()) - keys.begin();
    std::vector<Point> runs;
    runs.reserve(keys.size() / std::max<size_t>(widest, 1) + kResolution / 4);
    for (size_t start = 0, end; start < keys.size(); start = end) {
      const size_t beyond = std::min(start, greatest - start);
      end = start + std::max<size_t>(std::min(widest, beyond / kTailResolution), 1);
      int64_t key = keys[start];
      if (key == keys[end - 1]) {
        while (end < keys.size() && keys[end] == key) ++end;
      } else {
        key = keys[start + static_cast<size_t>(draw() * (end - start))];
      }
      append(runs, {key, weight * (end - start)});
    }
    return runs;
  }

  void settle_weighted() {
    std::vector<Point> pending = std::exchange(weighted_, {});
    std::sort(pending.begin(), pending.end());
    absorb(pending);
  }

  void absorb(const std::vector<Point>& sorted) {
    if (sorted.empty()) return;
    std::vector<Point> merged;
    merged.reserve(points_.size() + sorted.size());
    auto own = points_.cbegin();
    for (const Point& point : sorted) {
      while (own != points_.cend() && own->key <= point.key) append(merged, *own++);
      append(merged, point);
    }
    merged.insert(merged.end(), own, points_.cend());
    if (merged.size() > kMaxExact) join_neighbours(merged);
    points_.assign(merged.begin(), merged.end());
  }

  void join_neighbours(std::vector<Point>& points) {
    is_exact_ = false;
    double total = 0, below = 0;
    for (const Point& point : points) total += point.weight;
    random_ ^= load<uint64_t>(reinterpret_cast<const uint8_t*>(&total)) + points[points.size() / 2].key;
    const size_t last = points.size() - 1;
    size_t kept = 0;
    for (size_t start = 0, end; start <= last; start = end) {
      double weight = points[start].weight;
      const double beyond = std::min(below, total - below - weight);
      const double limit = std::min(total / kResolution, beyond / kTailResolution);
      for (end = start + 1; end < last && weight + points[end].weight <= limit; ++end) weight += points[end].weight;
      size_t chosen = start;
      if (end - start > 1) {
        for (double rest = draw() * weight; chosen + 1 < end && (rest -= points[chosen].weight) >= 0;) ++chosen;
      }
      points[kept++] = {points[chosen].key, weight};
      below += weight;
    }
    points.resize(kept);
  }

  std::vector<Point> points_;
  std::vector<int64_t> keys_;    // Not yet among the points, each of weight 1.
  std::vector<Point> weighted_;  // Not yet among the points.
  size_t settled_ = 0;           // How many of `keys_` have joined the points.
  bool is_exact_ = true;
  uint64_t random_ = 0;
};

}  // namespace shardwise
