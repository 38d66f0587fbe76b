// Counts distinct values by their hashes: one by one up to kMaxExact, and with HyperLogLog beyond that.
// Either way the result is the same in any order and grouping.
#pragma once

#include <cmath>

#include "radix_sort.h"
#include "sketch_io.h"

namespace shardwise {

// It keeps the first kHashBits of each hash.
template <int kHashBits, size_t kMaxExact>
class BasicDistinctCounter {
 public:
  void add(uint64_t hash) {
    const int64_t kept = hash >> (64 - kHashBits);
    if (!registers_.empty()) return mark(kept);
    pending_.push_back(kept);
    if (pending_.size() >= kMaxPending) settle();
  }

  // The estimator is that of O. Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017).
  uint64_t count() {
    settle();
    if (registers_.empty()) return hashes_.size();
    double shares[kMaxRank + 1] = {};
    for (const uint8_t rank : registers_) shares[rank] += 1.0 / kRegisters;
    double root = 1 - shares[kMaxRank], sum = 1 - root;  // The first loop allows for the registers that are full.
    for (double factor = 0.5; root > 0 && factor > 1e-9; factor /= 2) {
      root = std::sqrt(root);
      sum -= (1 - root) * (1 - root) * factor;
    }
    sum = root > 0 ? sum / 3 : 1.0 / kRegisters;
    for (int rank = kMaxRank - 1; rank > 0; --rank) sum = (sum + shares[rank]) / 2;
    sum += shares[0];
    for (double power = shares[0] * shares[0], factor = 1; power > 0 && power < 1; power *= power, factor *= 2) {
      sum += power * factor;
    }
    return std::max<uint64_t>(std::llround(kRegisters / (2 * std::log(2.0) * sum)), kMaxExact + 1);
  }

  size_t memory() const { return memory_of(hashes_) + memory_of(pending_) + memory_of(registers_); }

  void save(SketchWriter& writer) {
    settle();
    writer.text({reinterpret_cast<const char*>(registers_.data()), registers_.size()});
    writer.count(hashes_.size());
    int64_t previous = 0;
    for (const int64_t hash : hashes_) writer.count(hash - std::exchange(previous, hash));
  }

  void merge(SketchReader& reader) {
    if (const std::string_view others = reader.text(); !others.empty()) {
      reader.require(others.size() == kRegisters);
      start_estimating();
      for (size_t i = 0; i < kRegisters; ++i) {
        registers_[i] = std::max(registers_[i], std::min<uint8_t>(others[i], kMaxRank));
      }
    }
    std::vector<int64_t> others(reader.size());
    uint64_t sum = 0;
    for (int64_t& hash : others) hash = (sum += reader.count()) & ((uint64_t{1} << kHashBits) - 1);
    absorb(others);
  }

 private:
  static constexpr int kIndexBits = 14, kMaxRank = kHashBits - kIndexBits + 1;
  static constexpr size_t kMaxPending = 2048, kRegisters = size_t{1} << kIndexBits;

  void mark(uint64_t hash) {
    uint8_t& highest = registers_[hash & (kRegisters - 1)];
    const uint8_t rank = 1 + __builtin_ctzll((hash | uint64_t{1} << kHashBits) >> kIndexBits);
    highest = std::max(highest, rank);
  }

  void start_estimating() {
    registers_.resize(kRegisters);
    for (const int64_t hash : std::exchange(hashes_, {})) mark(hash);
  }

  void settle() {
    std::vector<int64_t> pending = std::exchange(pending_, {});
    radix_sort(pending);
    pending.erase(std::unique(pending.begin(), pending.end()), pending.end());
    absorb(pending);
  }

  void absorb(const std::vector<int64_t>& sorted) {
    if (sorted.empty()) return;
    std::vector<int64_t> both(hashes_.size() + sorted.size());
    both.erase(std::set_union(hashes_.begin(), hashes_.end(), sorted.begin(), sorted.end(), both.begin()), both.end());
    hashes_ = std::move(both);
    if (hashes_.size() > kMaxExact || !registers_.empty()) start_estimating();
  }

  std::vector<int64_t> hashes_;  // Sorted, and empty once there are registers.
  std::vector<int64_t> pending_;
  std::vector<uint8_t> registers_;
};

// Among 10,000 values, two share a hash of 40 bits once in 20,000 times.
using DistinctCounter = BasicDistinctCounter<40, 10'000>;

}  // namespace shardwise
