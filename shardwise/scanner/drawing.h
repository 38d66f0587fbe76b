// Quantiles and TFDV's two kinds of histogram, from ascending distinct values and their weights.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

namespace shardwise {

using Doubles = std::vector<double>;

struct Ranked {
  Doubles values;
  Doubles cumulative;  // The weight up to and with each.
};

// The `count + 1` values at even ranks from the least to the greatest. There must be at least one value.
inline Ranked quantiles(const Doubles& values, const Doubles& weights, size_t count) {
  double total = 0;
  for (const double weight : weights) total += weight;
  Ranked ranked;
  double up_to = weights.at(0);
  for (size_t rank = 0, at = 0; rank <= count; ++rank) {
    while (at + 1 < weights.size() && up_to <= rank * total / count) up_to += weights[++at];
    ranked.values.push_back(values.at(at));
    ranked.cumulative.push_back(up_to);
  }
  return ranked;
}

// The buckets of a Histogram proto, on the wire.
struct Buckets {
  std::string serialized;

  void add(double low, double high, double count) {
    serialized += "\x1a\x1b";  // The field's tag and its length.
    put('\x09', low), put('\x11', high), put('\x21', count);
  }

  // A value that fills several buckets is shared out among them, as TFDV does.
  void add_equal_shares(const Doubles& values, const Doubles& weights, size_t count) {
    const auto [edges, cumulative] = quantiles(values, weights, count);
    for (size_t i = 1; i <= count; ++i) {
      const size_t first = std::find(edges.begin(), edges.end(), edges[i]) - edges.begin();
      const double gained = cumulative[first] - (first ? cumulative[first - 1] : 0);
      const double share = gained / std::count(edges.begin() + 1, edges.end(), edges[i]);
      add(edges[i - 1], edges[i], i == 1 && first ? share + cumulative[0] : share);
    }
  }

  // A value on an edge is in the bucket below. Each infinity has a bucket of its own.
  void add_equal_widths(const Doubles& values, const Doubles& weights, size_t count) {
    size_t at = 0, end = values.size();
    if (values.at(0) == -INFINITY) add(-INFINITY, -INFINITY, weights.at(at++));
    end -= values.back() == INFINITY;
    if (at < end) {
      const double least = values[at], greatest = values[end - 1], width = (greatest - least) / count;
      if (least == greatest) count = 1;
      for (size_t i = 1; i <= count; ++i) {
        const double high = i < count ? i * width + least : greatest;
        double held = 0;
        while (at < end && values[at] <= high) held += weights.at(at++);
        add((i - 1) * width + least, high, held);
      }
    }
    if (end < values.size()) add(INFINITY, INFINITY, weights.back());
  }

 private:
  void put(char tag, double value) {
    serialized += tag;
    serialized.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
};

}  // namespace shardwise
