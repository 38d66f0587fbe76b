// Whether bytes are UTF-8, with no overlong forms and no surrogates.
#pragma once

#include "bytes.h"

namespace shardwise {

// Moves `at` past a character of two bytes or more, unless none starts there.
inline bool skip_utf8_sequence(const uint8_t*& at, const uint8_t* end) {
  const uint8_t lead = *at++;
  const int more = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : 1;
  if (lead < 0xc2 || lead > 0xf4 || end - at < more) return false;
  const uint8_t low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const uint8_t high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (*at < low || *at > high) return false;
  for (int i = 0; i < more; ++i) {
    if ((*at++ & 0xc0) != 0x80) return false;
  }
  return true;
}

inline bool is_utf8(std::string_view value) {
  const uint8_t* at = reinterpret_cast<const uint8_t*>(value.data());
  for (const uint8_t* const end = at + value.size(); at != end;) {
    if (end - at >= 8 && !(load<uint64_t>(at) & 0x8080808080808080)) {
      at += 8;
    } else if (*at < 0x80) {
      ++at;
    } else if (!skip_utf8_sequence(at, end)) {
      return false;
    }
  }
  return true;
}

}  // namespace shardwise
