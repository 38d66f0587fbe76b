// Finds the sound records in a TFRecord stream, and the gaps between them.
//
// A record is: length (8 bytes), the length's checksum (4), the payload, the payload's checksum (4).
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "crc32c.h"

namespace shardwise {

constexpr size_t kHeaderBytes = 12;
constexpr size_t kFramingBytes = 16;

inline bool is_header(const uint8_t* at) { return masked(crc32c(at, 8)) == load<uint32_t>(at + 8); }

// A sound record. `offset` is that of its header in the stream.
struct Frame {
  int64_t index, offset, length;
};

enum Cause : int64_t { kBadHeader, kBadPayload, kOverrun, kCutShort, kTooLong, kCauses };

// Bytes that hold no sound record. A gap takes up one record index, since it held at least one record.
struct Gap {
  int64_t index, offset, length;
  int64_t cause;  // A Cause, as the plain number that NumPy reads.
};

struct Scan {
  std::vector<Frame> frames;
  std::vector<Gap> gaps;
  size_t consumed = 0;  // The next window must start at this byte of the last one...
  size_t wanted = 0;    // ...and makes progress only if it is at least this long.
};

class Framer {
 public:
  // Reading starts with record `index` at `offset`. `end` is where the stream ends, if that is known in advance.
  Framer(int64_t index, uint64_t offset, uint64_t end, uint64_t max_length)
      : index_(index), offset_(offset), end_(end), max_length_(max_length) {}

  Scan scan(const uint8_t* data, size_t size, bool is_last) {
    if (is_last) end_ = offset_ + size;
    Window window{data, size, RangeChecksums(data)};
    Scan found;
    size_t at = 0;
    while (!found.wanted) {
      if (open_) at = seek_header(window, at);
      if (size - at < kHeaderBytes) break;
      at = step(window, at, found);
    }
    if (is_last) {
      if (at < size && !open_) open(kCutShort, at);
      at = size;
      close(at, found);
    }
    found.consumed = at;
    found.wanted = std::max(found.wanted, kHeaderBytes);
    offset_ += at;
    return found;
  }

  uint64_t damage_end() const { return damage_end_; }

 private:
  struct Window {
    const uint8_t* data;
    size_t size;
    RangeChecksums ranges;
  };

  // Deals with whatever starts at `at`, and returns where to look next.
  size_t step(Window& window, size_t at, Scan& found) {
    const uint8_t* header = window.data + at;
    if (!is_header(header)) return open(kBadHeader, at);
    if (open_ && open_->cause == kCutShort) open_->cause = kOverrun;  // The file goes on, so it was not cut here.
    close(at, found);

    const uint64_t length = load<uint64_t>(header);
    if (length > max_length_) return open(kTooLong, at);
    const size_t next = at + kFramingBytes + length;
    if (offset_ + next > end_) return open(kCutShort, at);
    // The following header is needed too, to tell a changed payload from one that gained or lost bytes.
    const size_t needed = std::min<uint64_t>(next + kHeaderBytes, end_ - offset_);
    if (needed > window.size) {
      found.wanted = needed - at;
      return at;
    }

    const bool is_in_damage = offset_ + at < damage_end_;
    const uint32_t checksum =
        is_in_damage ? window.ranges.of(at + kHeaderBytes, next - 4) : crc32c(header + kHeaderBytes, length);
    if (masked(checksum) == load<uint32_t>(window.data + next - 4)) {
      found.frames.push_back({index_++, static_cast<int64_t>(offset_ + at), static_cast<int64_t>(length)});
      return next;
    }
    damage_end_ = std::max<uint64_t>(damage_end_, offset_ + next);
    open(kBadPayload, at);
    if (is_in_damage || !ends_as_claimed(window, at, next)) return at + 1;
    close(next, found);
    return next;
  }

  // Whether a damaged record still has its length, so that nothing inside it should be taken for a record.
  bool ends_as_claimed(const Window& window, size_t at, size_t next) const {
    const bool followed = window.size - next >= kHeaderBytes ? is_header(window.data + next) : offset_ + next == end_;
    if (!followed) return false;
    // If exactly the size of the following records was lost, the length looks right by coincidence.
    for (size_t inner = at + 1; inner + kFramingBytes <= next; ++inner) {
      if (load<uint64_t>(window.data + inner) == next - inner - kFramingBytes && is_header(window.data + inner)) {
        return false;
      }
    }
    return true;
  }

  // The first header at or after `at`, or failing that the first byte too near the end of the window to tell.
  size_t seek_header(const Window& window, size_t at) const {
    while (window.size - at >= kHeaderBytes) {
      const uint8_t* header = window.data + at;
      const uint64_t length = load<uint64_t>(header);
      if (length == 0 && load<uint32_t>(header + 8) == 0) {
        // No header is all zeros, so a hole can be crossed a word at a time.
        while (window.size - at >= kHeaderBytes + 8 && load<uint64_t>(window.data + at + kHeaderBytes) == 0) at += 8;
      } else if (length <= max_length_ && is_header(header)) {
        break;
      }
      ++at;
    }
    return at;
  }

  size_t open(Cause cause, size_t at) {
    open_ = Gap{index_++, static_cast<int64_t>(offset_ + at), 0, cause};
    return at + 1;
  }

  void close(size_t at, Scan& found) {
    if (!open_) return;
    open_->length = offset_ + at - open_->offset;
    found.gaps.push_back(*open_);
    open_.reset();
  }

  int64_t index_;
  uint64_t offset_, end_, max_length_;
  uint64_t damage_end_ = 0;  // Bytes before this offset have already been part of a payload that failed its checksum.
  std::optional<Gap> open_;
};

}  // namespace shardwise
