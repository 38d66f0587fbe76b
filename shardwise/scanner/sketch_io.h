// How sketches are written down. Any change here, or in what a sketch saves, needs a new format_version in
// statistics/state.py.
#pragma once

#include <stdexcept>
#include <string>

#include "encoding.h"

namespace shardwise {

class SketchWriter {
 public:
  std::string out;

  void count(uint64_t value) { put_varint(out, value); }

  // Most weights are small whole numbers, which take a byte or two.
  void real(double value) {
    if (value >= 0 && value < 0x1p53 && value == static_cast<double>(static_cast<uint64_t>(value))) {
      return count(static_cast<uint64_t>(value) << 1);
    }
    count(1);
    put_raw(out, &value, 1);
  }

  void text(std::string_view value) {
    count(value.size());
    out.append(value);
  }
};

// Throws std::invalid_argument rather than read past the end.
class SketchReader {
 public:
  explicit SketchReader(std::string_view saved)
      : at_(reinterpret_cast<const uint8_t*>(saved.data())), end_(at_ + saved.size()) {}

  static void require(bool holds) {
    if (!holds) throw std::invalid_argument("these bytes are not a saved sketch");
  }

  uint64_t count() {
    uint64_t value;
    require(read_varint(at_, end_, value));
    return value;
  }

  // The number of items that follow, each of which takes at least a byte.
  size_t size() {
    const uint64_t items = count();
    require(items <= static_cast<uint64_t>(end_ - at_));
    return items;
  }

  double real() {
    const uint64_t code = count();
    return code & 1 ? load<double>(take(sizeof(double))) : static_cast<double>(code >> 1);
  }

  std::string_view text() {
    const size_t length = size();
    return {reinterpret_cast<const char*>(take(length)), length};
  }

 private:
  const uint8_t* take(size_t length) {
    require(length <= static_cast<size_t>(end_ - at_));
    return (at_ += length) - length;
  }

  const uint8_t *at_, *end_;
};

template <typename T>
inline size_t memory_of(const std::vector<T>& items) {
  return items.capacity() * sizeof(T);
}

}  // namespace shardwise
