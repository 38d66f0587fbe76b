// The distribution of integer keys, in bounded space.
//
// It is a sorted list of points, each a key and its weight. That is exact until there are more than kMaxExact distinct
// keys. From then on neighbours are joined into one point of at most 1/kResolution of the weight, whose key is drawn
// from theirs in proportion to weight. The draw keeps ranks unbiased, so that errors do not add up over many merges.
// Points are lighter near either end, and the least and the greatest key always keep their exact weights.
#pragma once

#include "hashing.h"
#include "radix_sort.h"
#include "sketch_io.h"

namespace shardwise {

struct Point {
  int64_t key;
  double weight;
};

class QuantileSketch {
 public:
  void add(int64_t key) {
    keys_.push_back(key);
    if (keys_.size() >= kMaxPending) settle_keys();
  }

  void add(const int64_t* keys, size_t count) {
    keys_.insert(keys_.end(), keys, keys + count);
    if (keys_.size() >= kMaxPending) settle_keys();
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

  static void append(std::vector<Point>& points, Point point) {
    if (!points.empty() && points.back().key == point.key) {
      points.back().weight += point.weight;
    } else {
      points.push_back(point);
    }
  }

  // In [0, 1). It depends on what the sketch holds and on nothing else, so the same input gives the same result.
  double draw() { return (scramble(random_ += 0x9e3779b97f4a7c15) >> 11) * 0x1p-53; }

  // Once the sketch is inexact, sorted keys are joined here already, which saves making a point of each.
  void settle_keys() {
    if (keys_.empty()) return;
    std::vector<int64_t> keys = std::exchange(keys_, {});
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
      append(runs, {key, static_cast<double>(end - start)});
    }
    absorb(runs);
  }

  void settle_weighted() {
    std::vector<Point> pending = std::exchange(weighted_, {});
    std::sort(pending.begin(), pending.end(), [](Point a, Point b) { return a.key < b.key; });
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
  bool is_exact_ = true;
  uint64_t random_ = 0;
};

}  // namespace shardwise
