// Decodes one chunk of raw Snappy or LZ4, a piece at a time.
//
// Their libraries take only a whole chunk whose decoded size is known. Hadoop does not store that size for LZ4, a chunk
// may be of any size, and the records before a cut or damage in it are still wanted.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

namespace shardwise {

class Unpacker {
 public:
  // The chunk is damaged if it decodes to more than `most` bytes.
  Unpacker(bool is_snappy, uint64_t most) : most_(most), phase_(is_snappy ? kSize : kToken), is_snappy_(is_snappy) {}

  // Decodes up to `room` bytes into `output()`, and returns how many bytes of the input it used.
  size_t unpack(const uint8_t* data, size_t size, size_t room) {
    if (window_.size() > kHistory) window_.erase(window_.begin(), window_.end() - kHistory);
    start_ = window_.size();
    const size_t limit = start_ + room;
    const uint8_t *at = data, *end = data + size;
    while (!is_broken_ && window_.size() < limit) {
      const size_t space = limit - window_.size();
      if (phase_ == kLiterals) {
        const size_t count = std::min<uint64_t>({length_, space, static_cast<uint64_t>(end - at)});
        window_.insert(window_.end(), at, at + count);
        at += count;
        if (length_ -= count) break;
        phase_ = is_snappy_ ? kToken : kDistance;
      } else if (phase_ == kMatch) {
        const size_t count = std::min<uint64_t>(length_, space);
        repeat(count);
        if (length_ -= count) break;
        phase_ = kToken;
      } else {
        const size_t used = at == end ? 0 : is_snappy_ ? parse_snappy(at, end - at) : parse_lz4(at, end - at);
        if (!used) break;
        at += used;
      }
    }
    return at - data;
  }

  const uint8_t* output() const { return window_.data() + start_; }
  size_t output_size() const { return window_.size() - start_; }
  bool is_broken() const { return is_broken_; }
  // Whether the chunk may end here.
  bool is_whole() const { return !is_broken_ && (is_snappy_ ? phase_ == kToken && total_ == most_ : phase_ == kDistance); }

 private:
  enum Phase { kSize, kToken, kLiteralLength, kLiterals, kDistance, kMatchLength, kMatch };
  static constexpr size_t kHistory = 1 << 16;  // No compressor of either format looks further back.

  static uint64_t little_endian(const uint8_t* at, size_t size) {
    uint64_t value = 0;
    while (size--) value = value << 8 | at[size];
    return value;
  }

  // Each parser returns the bytes that it used, or 0 if it needs more.
  size_t parse_snappy(const uint8_t* at, size_t size) {
    if (phase_ == kSize) {
      length_ |= static_cast<uint64_t>(*at & 0x7f) << shift_;
      shift_ += 7;
      is_broken_ = length_ > most_ || shift_ > 35;
      if (*at < 0x80) most_ = length_, phase_ = kToken;
      return 1;
    }
    const size_t kind = *at & 3, high = *at >> 2;
    const size_t extra = kind == 0 ? (high < 60 ? 0 : high - 59) : kind == 3 ? 4 : kind;
    if (size <= extra) return 0;
    const uint64_t value = little_endian(at + 1, extra);
    length_ = kind == 1 ? (high & 7) + 4 : (kind == 0 && extra ? value : high) + 1;
    distance_ = kind == 1 ? (high >> 3) << 8 | value : value;
    begin(kind == 0 ? kLiterals : kMatch);
    return 1 + extra;
  }

  size_t parse_lz4(const uint8_t* at, size_t size) {
    if (phase_ == kToken) {
      token_ = *at;
      length_ = token_ >> 4;
      begin(length_ == 15 ? kLiteralLength : kLiterals);
    } else if (phase_ == kDistance) {
      if (size < 2) return 0;
      distance_ = little_endian(at, 2);
      length_ = (token_ & 15) + 4;
      begin(length_ == 19 ? kMatchLength : kMatch);
      return 2;
    } else {
      length_ += *at;
      begin(*at == 255 ? phase_ : phase_ == kLiteralLength ? kLiterals : kMatch);
    }
    return 1;
  }

  void begin(Phase phase) {
    phase_ = phase;
    is_broken_ = length_ > most_ - total_;
    if (phase == kMatch) is_broken_ |= !distance_ || distance_ > std::min<uint64_t>(total_, kHistory);
    if (phase == kMatch || phase == kLiterals) total_ += length_;
  }

  // A match may overlap its own output, so each pass copies all that is already there.
  void repeat(size_t count) {
    const size_t from = window_.size() - distance_, end = window_.size() + count;
    size_t to = window_.size();
    window_.resize(end);
    while (to < end) {
      const size_t step = std::min(to - from, end - to);
      std::memcpy(window_.data() + to, window_.data() + from, step);
      to += step;
    }
  }

  std::vector<uint8_t> window_;  // The history, and from `start_` on the latest output.
  size_t start_ = 0;
  uint64_t most_, total_ = 0, length_ = 0, distance_ = 0;
  Phase phase_;
  unsigned shift_ = 0;
  uint8_t token_ = 0;
  bool is_snappy_, is_broken_ = false;
};

}  // namespace shardwise
