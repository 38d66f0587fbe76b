// HighwayHash-64 with Riegeli's key: the checksum of every header and chunk in an ArrayRecord file.
#pragma once

#include <cstdint>
#include <cstring>

namespace shardwise {

class HighwayHash {
 public:
  static uint64_t of(const uint8_t* data, size_t size) {
    HighwayHash hash;
    for (; size >= 32; data += 32, size -= 32) hash.add(data);
    if (size) hash.add_remainder(data, size);
    return hash.finish();
  }

 private:
  HighwayHash() {
    uint64_t key[4];
    std::memcpy(key, "Riegeli/records\nRiegeli/records\n", sizeof key);
    for (int i = 0; i < 4; ++i) v0_[i] = mul0_[i] ^ key[i], v1_[i] = mul1_[i] ^ swapped(key[i]);
  }

  static uint64_t swapped(uint64_t word) { return word >> 32 | word << 32; }

  static void zip(const uint64_t* from, uint64_t* to) {
    const uint64_t a = from[0], b = from[1];
    to[0] += ((a & 0xff000000) | (b & 0xff00000000)) >> 24 | ((a & 0xff0000000000) | (b & 0xff000000000000)) >> 16 |
             (a & 0xff0000) | (a & 0xff00) << 32 | (b & 0xff00000000000000) >> 8 | a << 56;
    to[1] += ((b & 0xff000000) | (a & 0xff00000000)) >> 24 | (b & 0xff0000) | (b & 0xff0000000000) >> 16 |
             (b & 0xff00) << 24 | (a & 0xff000000000000) >> 8 | (b & 0xff) << 48 | (a & 0xff00000000000000);
  }

  void add(const void* packet) {
    uint64_t lanes[4];
    std::memcpy(lanes, packet, sizeof lanes);
    for (int i = 0; i < 4; ++i) {
      v1_[i] += mul0_[i] + lanes[i];
      mul0_[i] ^= (v1_[i] & 0xffffffff) * (v0_[i] >> 32);
      v0_[i] += mul1_[i];
      mul1_[i] ^= (v0_[i] & 0xffffffff) * (v1_[i] >> 32);
    }
    zip(v1_, v0_), zip(v1_ + 2, v0_ + 2), zip(v0_, v1_), zip(v0_ + 2, v1_ + 2);
  }

  // `size` is from 1 to 31.
  void add_remainder(const uint8_t* data, uint64_t size) {
    const auto rotated = [size](uint32_t half) -> uint64_t { return half << size | half >> (32 - size); };
    for (int i = 0; i < 4; ++i) {
      v0_[i] += size << 32 | size;
      v1_[i] = rotated(static_cast<uint32_t>(v1_[i] >> 32)) << 32 | rotated(static_cast<uint32_t>(v1_[i]));
    }
    uint8_t packet[32] = {};
    const size_t odd = size & 3, whole = size - odd;
    std::memcpy(packet, data, whole);
    if (size & 16) {
      std::memcpy(packet + 28, data + size - 4, 4);
    } else if (odd) {
      packet[16] = data[whole], packet[17] = data[whole + odd / 2], packet[18] = data[size - 1];
    }
    add(packet);
  }

  uint64_t finish() {
    for (int round = 0; round < 4; ++round) {
      const uint64_t permuted[4] = {swapped(v0_[2]), swapped(v0_[3]), swapped(v0_[0]), swapped(v0_[1])};
      add(permuted);
    }
    return v0_[0] + v1_[0] + mul0_[0] + mul1_[0];
  }

  uint64_t mul0_[4] = {0xdbe6d5d5fe4cce2f, 0xa4093822299f31d0, 0x13198a2e03707344, 0x243f6a8885a308d3};
  uint64_t mul1_[4] = {0x3bd39e10cb0ef593, 0xc0acf169b5f18a8c, 0xbe5466cf34e90c6c, 0x452821e638d01377};
  uint64_t v0_[4], v1_[4];
};

}  // namespace shardwise
