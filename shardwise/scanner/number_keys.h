// Numbers as integer keys that sort in their order. Unlike floats, those can be compared several at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bytes.h"

namespace shardwise {

// A float's key is its magnitude bits, negated if the float is negative.
inline int64_t key_of(int64_t value) { return value; }
inline int32_t key_of(float value) {
  const int32_t bits = load<int32_t>(reinterpret_cast<const uint8_t*>(&value)), sign = bits >> 31;
  return ((bits & 0x7fffffff) ^ sign) - sign;
}

inline float float_of(int64_t key) {
  const uint32_t bits = key < 0 ? -static_cast<uint32_t>(key) | 0x80000000 : key;
  return load<float>(reinterpret_cast<const uint8_t*>(&bits));
}

inline bool all_finite(const int64_t*, size_t) { return true; }
inline bool all_finite(const float* values, size_t count) {
  int32_t others = 0;
  for (size_t i = 0; i < count; ++i) others |= !std::isfinite(values[i]);
  return !others;
}

// The least and the greatest of one or more finite values.
inline std::pair<float, float> bounds_of(const float* values, size_t count) {
  int32_t least = INT32_MAX, greatest = INT32_MIN;
  for (size_t i = 0; i < count; ++i) {
    const int32_t key = key_of(values[i]);
    least = std::min(least, key), greatest = std::max(greatest, key);
  }
  return {float_of(least), float_of(greatest)};
}

}  // namespace shardwise
