// Means and variances that merge, by the formulas of Chan, Golub and LeVeque.
#pragma once

#include <algorithm>
#include <cmath>

#include "number_keys.h"
#include "sketch_io.h"

namespace shardwise {

struct Moments {
  double weight = 0, mean = 0;
  double squares = 0;  // The sum of squared distances from the mean.

  void add(const Moments& other) {
    if (other.weight <= 0) return;
    const double distance = other.mean - mean, share = other.weight / (weight + other.weight);
    squares += other.squares + distance * distance * weight * share;
    mean += distance * share;
    weight += other.weight;
  }

  template <typename T>
  void add(const T* values, size_t count) {
    if (!count) return;
    // Summing distances from the first value makes the mean of equal values exact.
    const double first = values[0];
    const double centre = first + sum(values, count, [&](double value) { return value - first; }) / count;
    const double spread = sum(values, count, [&](double value) { return (value - centre) * (value - centre); });
    add({static_cast<double>(count), centre, spread});
  }

  void save(SketchWriter& writer) const {
    for (const double field : {weight, mean, squares}) writer.real(field);
  }

  void merge(SketchReader& reader) { add({reader.real(), reader.real(), reader.real()}); }

 private:
  // In four lanes, since the compiler may not reorder additions itself.
  template <typename T, typename Term>
  static double sum(const T* values, size_t count, Term term) {
    double lanes[4] = {};
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
      for (int lane = 0; lane < 4; ++lane) lanes[lane] += term(values[i + lane]);
    }
    for (; i < count; ++i) lanes[0] += term(values[i]);
    return lanes[0] + lanes[1] + lanes[2] + lanes[3];
  }
};

// The moments of the finite values at each position, while every list that has values has the same few.
class PositionMoments {
 public:
  const std::vector<Moments>& positions() const { return positions_; }

  // `count` values, in lists of `shortest` to `longest`.
  template <typename T>
  void add(const T* values, size_t count, size_t shortest, size_t longest) {
    if (!count || !keep_width(shortest == longest ? longest : kNoWidth)) return;
    const size_t width = positions_.size();
    std::vector<double> scratch(4 * width);
    double *const origins = scratch.data(), *const counts = origins + width;
    double *const sums = counts + width, *const squares = sums + width;
    // Distances from a value of the same position keep the sums small. Few rows share one, in case it is an outlier.
    for (size_t start = 0; start < count; start += kRowsPerOrigin * width) {
      const size_t end = std::min(count, start + kRowsPerOrigin * width);
      std::fill(scratch.begin(), scratch.end(), 0);
      for (size_t position = 0; position < width; ++position) {
        size_t first = start + position;
        while (first < end && !std::isfinite(values[first])) first += width;
        if (first < end) origins[position] = values[first];
      }
      for (const T* row = values + start; row != values + end; row += width) {
        const bool is_finite = all_finite(row, width);  // Then the loop takes several positions at a time.
        for (size_t position = 0; position < width; ++position) {
          if (!is_finite && !std::isfinite(row[position])) continue;
          const double distance = row[position] - origins[position];
          counts[position] += 1, sums[position] += distance, squares[position] += distance * distance;
        }
      }
      for (size_t position = 0; position < width; ++position) {
        const double shift = sums[position] / std::max(counts[position], 1.0);
        const double spread = std::max(squares[position] - shift * sums[position], 0.0);
        positions_[position].add({counts[position], origins[position] + shift, spread});
      }
    }
  }

  size_t memory() const { return memory_of(positions_); }

  void save(SketchWriter& writer) const {
    writer.count(width_);
    for (const Moments& moments : positions_) moments.save(writer);
  }

  void merge(SketchReader& reader) {
    const size_t width = reader.count();
    if (!width) return;
    const bool is_kept = keep_width(width);
    Moments dropped;
    for (size_t i = 0; width != kNoWidth && i < width; ++i) (is_kept ? positions_[i] : dropped).merge(reader);
  }

 private:
  static constexpr size_t kMaxWidth = 4096, kRowsPerOrigin = 256;
  static constexpr size_t kNoWidth = 1;  // Lists that vary or are too long have no positions, and nor do scalars.

  bool keep_width(size_t width) {
    width_ = width > kMaxWidth || (width_ && width_ != width) ? kNoWidth : width;
    positions_.resize(width_ == kNoWidth ? 0 : width_);
    return width_ != kNoWidth;
  }

  size_t width_ = 0;  // 0 until there are values.
  std::vector<Moments> positions_;
};

}  // namespace shardwise
