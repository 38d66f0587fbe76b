// A coarse histogram of a column's values, whose buckets need no knowledge of the data, so that counts simply add up.
#pragma once

#include <cmath>

#include "columns.h"
#include "number_keys.h"

namespace shardwise {

constexpr size_t kFineBuckets = 64;
constexpr size_t kBuckets = kFineBuckets + 32;

// Counts a number twice. The fine buckets are of half an octave for each sign, and wrap round after 31. Zero has its
// own, and so has what is not finite. The wide ones, of eight octaves, tell apart the magnitudes that wrapping joins.
inline void count_number(float value, int64_t* counts, int64_t times = 1) {
  const uint32_t bits = load<uint32_t>(reinterpret_cast<const uint8_t*>(&value));
  const uint32_t half_octave = (bits & 0x7fffffff) >> 22;
  if (half_octave >= 510) {
    counts[1] += times;
  } else if (value == 0) {
    counts[0] += times;
  } else {
    counts[2 + (bits >> 31) * 31 + half_octave % 31] += times;
    counts[kFineBuckets + half_octave / 16] += times;
  }
}

// As count_number for each. A long run is first counted by sign and half octave, which takes one addition a value.
inline void count_floats(const std::vector<float>& values, int64_t* counts) {
  constexpr uint32_t kHeads = 1 << 10;
  if (values.size() < 8 * kHeads) {
    for (const float value : values) count_number(value, counts);
    return;
  }
  int64_t heads[kHeads] = {};
  for (const float& value : values) {
    const uint32_t head = load<uint32_t>(reinterpret_cast<const uint8_t*>(&value)) >> 22;
    if (head & 511) ++heads[head];
    else count_number(value, counts);  // Zero, or nearly.
  }
  for (uint32_t head = 0; head < kHeads; ++head) {
    const uint32_t bits = head << 22;
    count_number(load<float>(reinterpret_cast<const uint8_t*>(&bits)), counts, heads[head]);
  }
}

// `counts` takes kBuckets numbers. `bounds` takes the least and greatest value, or for short strings, hash.
inline void histogram_of(const Column& column, int64_t* counts, double* bounds) {
  double low = INFINITY, high = -INFINITY;
  const auto bound = [&](double value) {
    if (value < low) low = value;
    if (value > high) high = value;
  };
  const auto add = [&](auto number) {
    count_number(number, counts);
    bound(number);
  };
  for (int64_t value : column.ints) add(value);
  count_floats(column.floats, counts);
  if (!column.floats.empty() && all_finite(column.floats.data(), column.floats.size())) {
    const auto [least, greatest] = bounds_of(column.floats.data(), column.floats.size());
    bound(least), bound(greatest);
  } else {
    for (float value : column.floats) bound(value);
  }
  for (size_t i = 1; i < column.byte_offsets.size(); ++i) {
    const size_t size = column.byte_offsets[i] - column.byte_offsets[i - 1];
    if (size > 64) {  // Of a blob or a long text, only the size says anything.
      add(size);
    } else {
      // A checksum is linear in its bytes, so similar strings would share buckets without the multiplication.
      const uint32_t hash = crc32c(column.bytes.data() + column.byte_offsets[i - 1], size) * 0x9e3779b1u;
      ++counts[hash >> 26];
      bound(hash);
    }
  }
  bounds[0] = low + 0.0;  // Not -0.0, or a merged bound would depend on which zero came first.
  bounds[1] = high + 0.0;
}

// The histograms of some columns, as the filled buckets that state/histograms.py describes.
struct HistogramRows {
  std::vector<size_t> columns;  // Their numbers in the table.
  std::vector<int64_t> cells, counts, records;
  std::vector<double> bounds;

  void add(size_t number, const Column& column) {
    int64_t buckets[kBuckets] = {};
    bounds.resize(bounds.size() + 2);
    histogram_of(column, buckets, &bounds[bounds.size() - 2]);
    for (size_t i = 0; i < kBuckets; ++i) {
      if (buckets[i]) cells.push_back(columns.size() * kBuckets + i), counts.push_back(buckets[i]);
    }
    records.push_back(column.rows.size());
    columns.push_back(number);
  }
};

}  // namespace shardwise
