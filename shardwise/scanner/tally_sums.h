// Adds up rows of tallies, which state/count_tables.py describes.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

namespace shardwise {

constexpr int64_t kNowhere = -1;

struct TallyRow {
  struct Location {
    int64_t path, record, offset;

    bool operator<(const Location& other) const { return std::tie(path, record) < std::tie(other.path, other.record); }
  };

  using Locations = std::array<Location, 10>;

  int64_t feature, field, label, total;
  Locations first;  // In order, and then filled up with kNowhere.

  void add(const TallyRow& other) {
    total += other.total;
    std::array<Location, 2 * std::tuple_size_v<Locations>> both;
    const auto end = std::set_union(first.cbegin(), known_end(), other.first.cbegin(), other.known_end(), both.begin());
    std::copy_n(both.begin(), std::min<size_t>(end - both.begin(), first.size()), first.begin());
  }

 private:
  Locations::const_iterator known_end() const {
    return std::find_if(first.begin(), first.end(), [](const Location& at) { return at.path == kNowhere; });
  }
};

class TallySums {
 public:
  // `features` and `paths` give each of those its new number, and paths keep their order. Rows whose feature becomes
  // kNowhere are left out. Throws std::out_of_range for a number that is not there.
  void add(const TallyRow* rows, size_t count, const std::vector<int64_t>& features, const std::vector<int64_t>& paths) {
    for (const TallyRow* end = rows + count; rows != end; ++rows) {
      TallyRow row = *rows;
      if ((row.feature = features.at(row.feature)) == kNowhere) continue;
      for (TallyRow::Location& at : row.first) at.path = at.path == kNowhere ? kNowhere : paths.at(at.path);
      if (sums_.size() <= static_cast<size_t>(row.feature)) sums_.resize(row.feature + 1);
      const auto [sum, is_new] = sums_[row.feature].try_emplace({row.field, row.label}, row);
      size_ += is_new;
      if (!is_new) sum->second.add(row);
    }
  }

  size_t size() const { return size_; }

  void copy_to(TallyRow* out) const {
    for (const auto& of_feature : sums_) {
      for (const auto& [key, row] : of_feature) *out++ = row;
    }
  }

 private:
  std::vector<std::map<std::pair<int64_t, int64_t>, TallyRow>> sums_;  // By feature, and then by field and label.
  size_t size_ = 0;
};

}  // namespace shardwise
