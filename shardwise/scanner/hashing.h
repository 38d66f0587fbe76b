// A fast hash of bytes that is the same on every machine, since stored sketches hold its results.
#pragma once

#include "bytes.h"

namespace shardwise {

// The finalizer of SplitMix64.
inline uint64_t scramble(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

inline uint64_t hash_bytes(std::string_view value) {
  const auto absorb = [](uint64_t state, uint64_t word) {
    const __uint128_t product = static_cast<__uint128_t>(state ^ word) * 0x9e3779b97f4a7c15;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  };
  const uint8_t* at = reinterpret_cast<const uint8_t*>(value.data());
  const uint8_t* const end = at + value.size();
  uint64_t state = (value.size() + 1) * 0xd6e8feb86659fd93;
  if (value.size() >= 64) {  // Four independent lanes, for blobs.
    uint64_t lanes[] = {state, ~state, scramble(state), scramble(~state)};
    for (; end - at >= 32; at += 32) {
      for (int lane = 0; lane < 4; ++lane) lanes[lane] = absorb(lanes[lane], load<uint64_t>(at + 8 * lane));
    }
    for (const uint64_t lane : lanes) state = absorb(state, lane);
  }
  for (; end - at > 8; at += 8) state = absorb(state, load<uint64_t>(at));
  uint64_t last = 0;
  if (value.size() >= 8) {
    last = load<uint64_t>(end - 8);
  } else {
    for (; at != end; ++at) last = last << 8 | *at;
  }
  return scramble(absorb(state, last));
}

}  // namespace shardwise
