// What must hold of the Snappy and LZ4 decoder, and of the hash in ArrayRecord files.
#pragma once

#include "highway_hash.h"
#include "holds.h"
#include "unpacking.h"

namespace shardwise {

struct Unpacked {
  std::vector<uint8_t> output;
  bool is_whole, is_broken;
};

// The input arrives `step` bytes at a time, each time in a buffer of its own, so that a read past its end is caught.
inline Unpacked unpack_all(Span input, bool is_snappy, uint64_t most, size_t step, size_t room) {
  Unpacker unpacker(is_snappy, most);
  std::vector<uint8_t> output;
  for (const uint8_t *at = input.begin, *arrived = at; !unpacker.is_broken();) {
    const std::vector<uint8_t> held(at, arrived);
    const size_t used = unpacker.unpack(held.data(), held.size(), room);
    HOLDS(used <= held.size() && unpacker.output_size() <= room);
    output.insert(output.end(), unpacker.output(), unpacker.output() + unpacker.output_size());
    at += used;
    if (used || unpacker.output_size()) continue;
    if (arrived == input.end) break;
    arrived += std::min<size_t>(step, input.end - arrived);
  }
  return {output, unpacker.is_whole(), unpacker.is_broken()};
}

inline void check_unpacking(Span input, bool is_snappy, uint64_t most, size_t step) {
  const Unpacked at_once = unpack_all(input, is_snappy, most, input.size(), most + 1);
  const Unpacked in_pieces = unpack_all(input, is_snappy, most, step, most < 1000 ? step : step * 1000);
  HOLDS(at_once.output.size() <= most && at_once.output == in_pieces.output);
  HOLDS(at_once.is_whole == in_pieces.is_whole && at_once.is_broken == in_pieces.is_broken);

  std::vector<uint8_t> changed(input.begin, input.end);
  if (changed.empty()) return;
  changed[step % changed.size()] ^= 1;
  HOLDS(HighwayHash::of(input.begin, input.size()) != HighwayHash::of(changed.data(), changed.size()));
}

}  // namespace shardwise
