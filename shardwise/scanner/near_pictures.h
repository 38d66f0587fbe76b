// How alike two small grey thumbnails are, once one is mirrored and trimmed to fit the other.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace shardwise {

constexpr int kThumbnailSide = 32;

namespace pictures {

constexpr int kGrid = 26, kMargin = (kThumbnailSide - kGrid) / 2;  // The margin is what a trim may have taken.
constexpr float kMaxMove = 4;

using Grid = std::array<float, kGrid * kGrid>;
using Moves = std::array<float, 4>;  // Of the grid's left, right, top and bottom edges, in pixels.

inline Grid sample(const uint8_t* pixels, const Moves& moves, bool mirrored) {
  const auto place = [&](int step, int edge) {
    const float move = moves[edge] + (moves[edge + 1] - moves[edge]) * step / (kGrid - 1);
    return std::clamp(kMargin + step + move, 0.001f, kThumbnailSide - 1.001f);
  };
  std::array<float, kGrid> columns;
  for (int x = 0; x < kGrid; ++x) columns[x] = mirrored ? kThumbnailSide - 1 - place(x, 0) : place(x, 0);
  Grid grid;
  for (int y = 0; y < kGrid; ++y) {
    const float row = place(y, 2), down = row - int(row);
    const uint8_t* above = pixels + int(row) * kThumbnailSide;
    std::array<float, kThumbnailSide> line;
    for (int x = 0; x < kThumbnailSide; ++x) line[x] = above[x] + down * (above[x + kThumbnailSide] - above[x]);
    for (int x = 0; x < kGrid; ++x) {
      const int left = int(columns[x]);
      grid[y * kGrid + x] = line[left] + (columns[x] - left) * (line[left + 1] - line[left]);
    }
  }
  return grid;
}

inline float correlation(const Grid& a, const Grid& b) {
  constexpr int kLanes = 4;  // Separate sums, which the compiler can vectorise.
  float sums[5][kLanes] = {};
  for (size_t i = 0; i < a.size(); i += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const float x = a[i + lane] - 128, y = b[i + lane] - 128;
      sums[0][lane] += x, sums[1][lane] += y, sums[2][lane] += x * x, sums[3][lane] += y * y, sums[4][lane] += x * y;
    }
  }
  const auto sum = [&](int of) { return double(sums[of][0]) + sums[of][1] + sums[of][2] + sums[of][3]; };
  const double n = a.size(), spread = (sum(2) - sum(0) * sum(0) / n + 1) * (sum(3) - sum(1) * sum(1) / n + 1);
  return (sum(4) - sum(0) * sum(1) / n) / std::sqrt(std::max(spread, 1.0));
}

// The slopes, with steep ones flattened, so that one strong outline cannot outweigh all that lies inside it.
inline std::array<Grid, 2> slopes(const Grid& grid) {
  constexpr float kFaint = 10;  // Levels between neighbours. Fainter slopes count for less, as they may be noise.
  std::array<Grid, 2> found = {};
  for (int y = 0; y + 1 < kGrid; ++y) {
    for (int at = y * kGrid; at + 1 < (y + 1) * kGrid; ++at) {
      const float falling = (grid[at + kGrid + 1] - grid[at]) / 2, rising = (grid[at + 1] - grid[at + kGrid]) / 2;
      const float scale = 1 / std::sqrt(falling * falling + rising * rising + kFaint * kFaint / 2);
      found[0][at] = falling * scale, found[1][at] = rising * scale;
    }
  }
  return found;
}

inline float agreement_of_slopes(const Grid& first, const Grid& second) {
  const auto a = slopes(first), b = slopes(second);
  float product = 0, a_square = 1e-3f, b_square = 1e-3f;
  for (int axis = 0; axis < 2; ++axis) {
    for (size_t i = 0; i < first.size(); ++i) {
      product += a[axis][i] * b[axis][i], a_square += a[axis][i] * a[axis][i], b_square += b[axis][i] * b[axis][i];
    }
  }
  return product / std::sqrt(a_square * b_square);
}

// Whether some 3 by 3 patch differs by more than `max_levels`, or by far more than the usual patch does, once the two
// are alike in brightness and contrast. Near white is left out, since brightening clips it.
inline bool has_odd_patch(const Grid& a, const Grid& b, float max_levels) {
  constexpr float kClipped = 235, kNoise = 6, kTimesUsual = 8;
  const auto counts = [&](size_t i) { return a[i] < kClipped && b[i] < kClipped; };
  double n = 1e-3, a_sum = 0, b_sum = 0, a_squares = 0, b_squares = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (counts(i)) ++n, a_sum += a[i], b_sum += b[i], a_squares += a[i] * a[i], b_squares += b[i] * b[i];
  }
  const float gain = std::sqrt((a_squares - a_sum * a_sum / n + n) / (b_squares - b_sum * b_sum / n + n));
  Grid differences;
  for (size_t i = 0; i < a.size(); ++i) {
    const float expected = (b[i] - b_sum / n) * gain + a_sum / n;
    const bool is_clipped = (a[i] >= kClipped && expected > a[i]) || (b[i] >= kClipped && expected < a[i]);
    differences[i] = is_clipped ? 0 : a[i] - expected;
  }
  std::array<float, (kGrid - 2) * (kGrid - 2)> patches;
  auto patch = patches.begin();
  for (int y = 0; y + 2 < kGrid; ++y) {
    for (int at = y * kGrid; at + 2 < (y + 1) * kGrid; ++at) {
      float sum = 0;
      for (int cell = 0; cell < 9; ++cell) sum += differences[at + cell / 3 * kGrid + cell % 3];
      *patch++ = std::abs(sum) / 9 / std::max(gain, 1.0f);
    }
  }
  const auto usual = patches.begin() + patches.size() * 3 / 4;
  std::nth_element(patches.begin(), usual, patches.end());
  return *std::max_element(usual, patches.end()) > std::min(max_levels, kNoise + kTimesUsual * *usual);
}

// Moves one edge at a time while that helps, in ever smaller steps. It gives up early on pictures that are unalike.
inline Grid fitted(const uint8_t* pixels, const Grid& target, bool mirrored) {
  constexpr float kHopelessAtFirst = 0.2f, kHopeless = 0.75f;
  Moves moves = {};
  float best = correlation(sample(pixels, moves, mirrored), target);
  for (float step = 1.2f; step > 0.2f && best > (step > 1 ? kHopelessAtFirst : kHopeless); step /= 2) {
    for (bool has_moved = true; has_moved;) {
      has_moved = false;
      for (int choice = 0; choice < 8; ++choice) {
        Moves tried = moves;
        if (std::abs(tried[choice / 2] += choice % 2 ? step : -step) > kMaxMove) continue;
        const float fit = correlation(sample(pixels, tried, mirrored), target);
        if (fit > best) best = fit, moves = tried, has_moved = true, choice |= 1;
      }
    }
  }
  return sample(pixels, moves, mirrored);
}

}  // namespace pictures

// Whether the slopes agree as well as `likeness`, and no patch differs by more than `max_patch` levels, as it does
// where something else stands before the same background. Without `fits`, `b` is neither mirrored nor trimmed.
inline bool pictures_match(const uint8_t* a, const uint8_t* b, bool fits, float likeness, float max_patch) {
  using namespace pictures;
  const Grid target = sample(a, {}, false);
  const auto matches = [&](const Grid& grid) {
    return agreement_of_slopes(target, grid) >= likeness && !has_odd_patch(target, grid, max_patch);
  };
  return matches(sample(b, {}, false)) || (fits && (matches(fitted(b, target, false)) || matches(fitted(b, target, true))));
}

}  // namespace shardwise
