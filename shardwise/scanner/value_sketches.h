// What is kept of a feature's list lengths, of its numbers and of its strings.
#pragma once

#include "distinct_counter.h"
#include "moments.h"
#include "personal.h"
#include "quantile_sketch.h"
#include "top_values.h"
#include "utf8.h"

namespace shardwise {

class Lengths {
 public:
  uint64_t lists = 0, total = 0;
  double weighted_lists = 0, weighted_total = 0;

  void add(uint64_t length, double weight) {
    ++lists, total += length;
    weighted_lists += weight, weighted_total += weight * length;
    if (length != run_length_) end_run();
    run_length_ = length, ++run_;
  }

  const std::vector<Point>& points() {
    end_run();
    return sketch_.points();
  }

  size_t memory() const { return sketch_.memory(); }

  void save(SketchWriter& writer) {
    end_run();
    writer.count(lists), writer.count(total), writer.real(weighted_lists), writer.real(weighted_total);
    sketch_.save(writer);
  }

  void merge(SketchReader& reader) {
    lists += reader.count(), total += reader.count();
    weighted_lists += reader.real(), weighted_total += reader.real();
    sketch_.merge(reader);
  }

 private:
  void end_run() {
    run_ == 1 ? sketch_.add(run_length_) : sketch_.add_weighted(run_length_, run_);
    run_ = 0;
  }

  QuantileSketch sketch_;
  uint64_t run_length_ = 0, run_ = 0;  // The latest equal lengths, which are not yet in the sketch.
};

// The moments and the sketch cover the finite numbers.
struct Numbers {
  Moments moments;
  QuantileSketch sketch;
  double zeros = 0, nans = 0, negative_infinities = 0, positive_infinities = 0;

  template <typename T>
  void add(const T* values, size_t count) {
    constexpr size_t kBlock = 1 << 15;
    for (size_t start = 0; start < count; start += kBlock) {
      const size_t size = std::min(count - start, kBlock);
      all_finite(values + start, size) ? add_finite(values + start, size) : add_mixed(values + start, size);
    }
  }

  template <typename T>
  void add_weighted(T value, double weight) {
    if (!std::isfinite(value)) return add_non_finite(value, weight);
    if (value == 0) zeros += weight;
    moments.add({weight, static_cast<double>(value), 0});
    sketch.add_weighted(key_of(value), weight);
  }

  void save(SketchWriter& writer) {
    for (const double field : {zeros, nans, negative_infinities, positive_infinities}) writer.real(field);
    moments.save(writer);
    sketch.save(writer);
  }

  void merge(SketchReader& reader) {
    for (double* field : {&zeros, &nans, &negative_infinities, &positive_infinities}) *field += reader.real();
    moments.merge(reader);
    sketch.merge(reader);
  }

 private:
  template <typename T>
  void add_finite(const T* values, size_t count) {
    zeros += std::count(values, values + count, T{0});
    moments.add(values, count);
    sketch.add(values, count);
  }

  template <typename T>
  void add_mixed(const T* values, size_t count) {
    std::vector<T> finite;
    finite.reserve(count);
    for (size_t i = 0; i < count; ++i) std::isfinite(values[i]) ? finite.push_back(values[i]) : add_non_finite(values[i], 1);
    add_finite(finite.data(), finite.size());
  }

  void add_non_finite(double value, double weight) {
    (std::isnan(value) ? nans : value < 0 ? negative_infinities : positive_infinities) += weight;
  }
};

class Texts {
 public:
  uint64_t bytes = 0, empty = 0, not_utf8 = 0, personal = 0;
  TopValues top, weighted_top;

  // A weight of 0 leaves the weighted top values as they are.
  void add(std::string_view value, double weight, personal::Mark mark) {
    bytes += value.size();
    empty += value.empty();
    uint64_t hash = hash_bytes(value);
    if (mark & personal::kHeld) return add_personal(value, hash, weight, mark);
    if (!top.increment(value, hash, 1)) {
      distinct_.add(hash);
      const bool is_valid = is_utf8(value);
      not_utf8 += !is_valid;
      if (is_valid && value.size() <= kMaxShown) {
        top.insert(value, hash, 1);
      } else {
        value = placeholder(is_valid);
        hash = hash_bytes(value);
        count(top, value, hash, 1);
      }
    }
    if (weight > 0) count(weighted_top, value, hash, weight);
  }

  uint64_t distinct() { return distinct_.count() + std::min(distinct_personal_.count(), personal); }

  size_t memory() const { return distinct_.memory() + distinct_personal_.memory() + top.memory() + weighted_top.memory(); }

  void save(SketchWriter& writer) {
    for (const uint64_t field : {bytes, empty, not_utf8, personal}) writer.count(field);
    distinct_.save(writer), distinct_personal_.save(writer), top.save(writer), weighted_top.save(writer);
  }

  void merge(SketchReader& reader) {
    for (uint64_t* field : {&bytes, &empty, &not_utf8, &personal}) *field += reader.count();
    distinct_.merge(reader), distinct_personal_.merge(reader), top.merge(reader), weighted_top.merge(reader);
  }

 private:
  static constexpr size_t kMaxShown = 1024;

  // TFDV's, for a long string and for a binary one.
  static std::string_view placeholder(bool is_utf8) { return is_utf8 ? "__LARGE_BYTES__" : "__BYTES_VALUE__"; }

  void add_personal(std::string_view value, uint64_t hash, double weight, personal::Mark mark) {
    const bool is_valid = is_utf8(value);
    ++personal, not_utf8 += !is_valid;
    distinct_personal_.add(hash);
    const std::string shown(is_valid && value.size() <= kMaxShown ? personal::stand_in(value, mark) : placeholder(is_valid));
    count(top, shown, hash_bytes(shown), 1);
    if (weight > 0) count(weighted_top, shown, hash_bytes(shown), weight);
  }

  static void count(TopValues& values, std::string_view value, uint64_t hash, double weight) {
    if (!values.increment(value, hash, weight)) values.insert(value, hash, weight);
  }

  DistinctCounter distinct_;
  // Always an estimate: the hashes of an exact count would give phone numbers away to anyone who tried them all.
  BasicDistinctCounter<personal::kKeptHashBits, 0> distinct_personal_;
};

}  // namespace shardwise
