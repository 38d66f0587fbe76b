// Hashes of decoded records. A record's hash is the sum of its features', so the order of its keys does not count.
#pragma once

#include <cmath>

#include "columns.h"
#include "hashing.h"

namespace shardwise {

// Each feature adds to one of a record's hashes, or to none.
enum Part : uint8_t { kInputs, kLabels, kOthers, kParts };

constexpr uint16_t kMaxFilled = 8;

struct RowHashes {
  uint64_t sums[kParts];  // 0 where the record has no value in that part.
  uint32_t detail;        // Roughly the bits in its measured features, counted no further than is asked for.
  uint16_t held;          // Its inputs that have a value, modulo 65,536.
  uint16_t filled;        // Those that are neither zero nor blank, up to kMaxFilled.
};

class RowHasher {
 public:
  RowHasher(uint64_t seed, uint32_t enough_detail, RowHashes* out) : seed_(seed), enough_(enough_detail), out_(out) {}

  void add(const Column& column, Part part, bool is_measured) {
    const uint64_t name = scramble(hash_bytes(column.name) + 2 * seed_ + column.is_list);
    size_t cell = 0;
    Cursor next{column.ints.data(), column.floats.data(), column.byte_offsets.data(), column.bytes.data()};
    for (size_t i = 0; i < column.rows.size(); ++i) {
      RowHashes& row = out_[column.rows[i]];
      const Cursor first = next;
      uint64_t state = name;
      for (const size_t end = cell + (column.is_list ? column.steps[i] : 1); cell != end; ++cell) {
        state = absorb_cell(state, column.kinds[cell], column.lengths[cell], next);
      }
      if (next.ints == first.ints && next.floats == first.floats && next.offsets == first.offsets) continue;
      row.sums[part] += scramble(state);
      if (part != kInputs) continue;
      ++row.held;
      if (row.filled < kMaxFilled) row.filled += is_filled(first, next);
      if (is_measured) measure(first, next, row.detail);
    }
  }

 private:
  struct Cursor {
    const int64_t* ints;
    const float* floats;
    const int64_t* offsets;
    const uint8_t* bytes;
  };

  static uint64_t absorb(uint64_t state, uint64_t word) {
    const __uint128_t product = static_cast<__uint128_t>(state ^ word) * 0x9e3779b97f4a7c15;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  }

  // Unlike hash_bytes it starts from a state, so that two seeds give independent hashes.
  static uint64_t absorb_run(uint64_t state, const void* start, size_t size) {
    const uint8_t *at = static_cast<const uint8_t*>(start), *const end = at + size;
    state = absorb(state, size);
    if (size >= 64) {
      uint64_t lanes[] = {state, ~state, scramble(state), scramble(~state)};
      for (; end - at >= 32; at += 32) {
        for (int lane = 0; lane < 4; ++lane) lanes[lane] = absorb(lanes[lane], load<uint64_t>(at + 8 * lane));
      }
      for (const uint64_t lane : lanes) state = absorb(state, lane);
    }
    for (; end - at > 8; at += 8) state = absorb(state, load<uint64_t>(at));
    if (size >= 8) return absorb(state, load<uint64_t>(end - 8));
    if (size >= 4) return absorb(state, uint64_t{load<uint32_t>(at)} << 32 | load<uint32_t>(end - 4));
    return size ? absorb(state, at[0] << 16 | at[size / 2] << 8 | end[-1]) : state;
  }

  static uint64_t absorb_cell(uint64_t state, uint8_t kind, uint32_t length, Cursor& next) {
    state = absorb(state, length ? uint64_t{length} << 8 | kind : 0);
    if (kind == kInt64) {
      state = length == 1 ? absorb(state, *next.ints) : absorb_run(state, next.ints, length * sizeof(int64_t));
      next.ints += length;
    } else if (kind == kFloat) {
      const auto* values = reinterpret_cast<const uint8_t*>(next.floats);
      state = length == 1 ? absorb(state, load<uint32_t>(values)) : absorb_run(state, values, length * sizeof(float));
      next.floats += length;
    } else {
      for (; length; --length, ++next.offsets) {
        state = absorb_run(state, next.bytes + *next.offsets, next.offsets[1] - *next.offsets);
      }
    }
    return state;
  }

  static bool is_filled(const Cursor& from, const Cursor& to) {
    const auto is_set = [](auto value) { return value != 0; };
    const auto is_ink = [](uint8_t byte) { return byte && byte != ' ' && (byte < '\t' || byte > '\r'); };
    return std::any_of(from.ints, to.ints, is_set) || std::any_of(from.floats, to.floats, is_set) ||
           std::any_of(from.bytes + *from.offsets, from.bytes + *to.offsets, is_ink);
  }

  // A value that repeats the one before it adds nothing, so neither does padding. A token or a word is worth about
  // six bits, a Chinese, Japanese or Korean character four, a round number five, and any other float sixteen. Another
  // byte is worth two thirds of one, or one and a half in a string without spaces, such as a gene or a molecule.
  void measure(const Cursor& from, const Cursor& to, uint32_t& detail) const {
    const auto whole_bits = [](double value) { return value ? std::min(std::ilogb(value), 5) + 1 : 0; };
    for (const int64_t* at = from.ints; at != to.ints && detail < enough_; ++at) {
      if (at == from.ints || *at != at[-1]) detail += whole_bits(*at);
    }
    for (const float* at = from.floats; at != to.floats && detail < enough_; ++at) {
      if (!std::isfinite(*at) || (at != from.floats && *at == at[-1])) continue;
      const bool is_round = static_cast<float>(std::round(*at * 100.0) / 100) == *at;
      detail += *at == std::trunc(*at) ? whole_bits(*at) : is_round ? 5 : 16;
    }
    for (const int64_t* offset = from.offsets; offset != to.offsets && detail < enough_; ++offset) {
      const uint8_t *at = from.bytes + *offset, *const end = from.bytes + offset[1];
      uint32_t words = 0, changes = 0, ideographs = 0;
      for (uint8_t last = ' '; at != end && changes < 2 * enough_; last = *at++) {
        words += last == ' ' && *at != ' ';
        changes += *at != last;
        ideographs += *at >= 0xe3 && *at <= 0xed;
      }
      detail += std::max({6 * words, 4 * ideographs, words > 1 ? 2 * changes / 3 : 3 * changes / 2});
    }
  }

  uint64_t seed_;
  uint32_t enough_;
  RowHashes* out_;
};

}  // namespace shardwise
