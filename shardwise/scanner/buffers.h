// Guesses what a raw buffer holds, from a few of its bytes.
#pragma once

#include <algorithm>
#include <cmath>

#include "damage.h"

namespace shardwise {

// As Guess in state/media.py.
enum Guess : uint8_t {
  kNoGuess, kAllZeros, kUint16, kInt16, kFloat16, kInt32, kFloat32, kInt64Items, kFloat64,
  kPacked, kLooseTensor, kTiff, kHeif, kJpeg2000, kJpegXl
};

namespace buffers {

using namespace content;

constexpr size_t kWords = 32;

template <typename T, typename Test>
bool all(Span sample, Test test) {
  for (const uint8_t* at = sample.begin; at != sample.end; at += sizeof(T)) {
    if (!test(load<T>(at))) return false;
  }
  return true;
}

// Whether nearly all are of a size that measurements have. The bits of other types mostly give absurd exponents.
template <typename T>
bool are_moderate(Span sample) {
  size_t moderate = 0, extreme = 0;
  for (const uint8_t* at = sample.begin; at != sample.end; at += sizeof(T)) {
    const T size = std::abs(load<T>(at));
    if (size > 0) ++(size > T(1e-12) && size < T(1e12) ? moderate : extreme);
  }
  return moderate > 9 * extreme;
}

inline Guess guess_dtype(Span value) {
  const size_t unit = value.size() % 8 == 0 ? 8 : value.size() % 4 == 0 ? 4 : 2, units = value.size() / unit;
  if (value.size() % 2 || value.size() < 4) return kNoGuess;
  uint8_t bytes[8 * kWords];
  const size_t taken = std::min(units, sizeof bytes / unit);
  for (size_t i = 0; i < taken; ++i) {
    // Evenly spread, but not in step with the rows of a matrix.
    const size_t stride = units / taken;
    std::memcpy(bytes + i * unit, value.begin + (i * stride + i * 7 % stride) * unit, unit);
  }
  const Span sample{bytes, bytes + taken * unit};
  if (all<uint16_t>(sample, [](uint16_t v) { return !v; })) return kAllZeros;
  // Neighbouring pixels are alike, and can all look like exponents. The low bytes of real numbers do not.
  const auto is_exponent = [](uint8_t byte) { return (byte & 0x7f) > 0x20 && (byte & 0x7f) < 0x60; };
  if (all<uint8_t>(sample, [&](uint8_t v) { return v == bytes[0]; })) return kNoGuess;
  if (sample.size() >= 32 && all<uint8_t>(sample, is_exponent)) return kNoGuess;
  if (unit == 8) {
    if (all<int64_t>(sample, [](int64_t v) { return v > -(1 << 28) && v < 1 << 28; })) return kInt64Items;
    const bool are_round = all<uint64_t>(sample, [](uint64_t v) { return !(v << 36); });
    if ((are_round || !are_moderate<float>(sample)) && are_moderate<double>(sample)) return kFloat64;
  }
  if (unit >= 4 && all<int32_t>(sample, [](int32_t v) { return v > -(1 << 19) && v < 1 << 19; })) return kInt32;
  size_t high_exponents = 0, low_exponents = 0;
  for (size_t i = 0; i < sample.size(); i += 2) {
    low_exponents += is_exponent(bytes[i]);
    high_exponents += is_exponent(bytes[i + 1]);
  }
  const size_t halves = sample.size() / 2;
  if (halves >= 16 && 10 * high_exponents >= 9 * halves && 4 * low_exponents < 3 * halves) return kFloat16;
  if (unit >= 4 && are_moderate<float>(sample)) return kFloat32;
  if (halves < 8 || all<uint8_t>(sample, [](uint8_t v) { return v < 32 || v >= 224; })) return kNoGuess;
  if (all<uint16_t>(sample, [](uint16_t v) { return v < 1 << 13; })) return kUint16;
  return all<int16_t>(sample, [](int16_t v) { return std::abs(v) < 1 << 13; }) ? kInt16 : kNoGuess;
}

// Compressed data, or a file with a header, whose size says nothing of its shape.
inline bool is_packed(Span value) {
  const auto magics = {"\x78\x01"sv, "\x78\x5e"sv, "\x78\x9c"sv, "\x78\xda"sv, "\x1f\x8b\x08"sv, "\x28\xb5\x2f\xfd"sv,
                       "\x04\x22\x4d\x18"sv, "BZh"sv, "\xfd" "7zXZ"sv, "PK\x03\x04"sv, "\x80\x04\x95"sv, "\x80\x05\x95"sv,
                       "fLaC"sv, "OggS"sv, "ID3"sv, "RIFF"sv, "\x1a\x45\xdf\xa3"sv, "\x76\x2f\x31\x01"sv, "\x89HDF"sv};
  return has(value, 4, "ftyp"sv) || has(value, 128, "DICM"sv) ||
         std::any_of(magics.begin(), magics.end(), [&](auto magic) { return has(value, 0, magic); });
}

}  // namespace buffers

inline Guess guess_buffer(Span value) {
  using namespace buffers;
  if (starts_as_tiff(value)) return kTiff;
  if (starts_as_heif(value)) return kHeif;
  if (starts_as_jpeg2000(value)) return kJpeg2000;
  if (starts_as_jpeg_xl(value)) return kJpegXl;
  if (damage::may_parse_as_tensor(value)) return kLooseTensor;
  return is_packed(value) ? kPacked : guess_dtype(value);
}

// All that is told of one value without decoding it. As _INSPECTED in state/media.py.
struct Inspected {
  int64_t dims[kMaxRank];
  double decoded_size;
  uint32_t dtype;
  uint8_t format, rank, damage, orientation, guess, has_colours, padding[6];
};

inline void inspect(Span value, Inspected& out) {
  Content content;
  identify(value, content);
  const Structure structure = check_structure(value, content);
  const Guess guess = content.format == kRaw ? guess_buffer(value) : kNoGuess;
  out = {{}, structure.decoded_size, content.dtype, content.format, content.rank, structure.damage,
         structure.orientation, guess, structure.has_colours, {}};
  std::copy_n(content.dims.begin(), content.rank, out.dims);
}

}  // namespace shardwise
