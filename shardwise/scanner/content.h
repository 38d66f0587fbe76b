// Tells what a bytes value holds, from its header alone.
#pragma once

#include <array>
#include <charconv>
#include <string_view>

#include "utf8.h"
#include "wire.h"

namespace shardwise {

enum Format : uint8_t { kEmpty, kText, kRaw, kJpeg, kPng, kGif, kWebp, kBmp, kWav, kTensor, kNpy, kFormats };

constexpr size_t kMaxRank = 8;

// `dims` are: bytes, for text and raw buffers; height, width and channels, for images; frames, channels and sample
// rate, for WAV; and the shape, for tensors and .npy files.
struct Content {
  Format format = kEmpty;
  uint8_t rank = 0;
  // Bits a sample for PNG and WAV; TensorFlow's DataType for a tensor; for .npy, the letter << 16 | the size;
  // for JPEG and BMP, 1 if it is a variant that TensorFlow refuses or misreads.
  uint32_t dtype = 0;
  std::array<int64_t, kMaxRank> dims;
};

namespace content {

using namespace std::literals;

inline bool has(Span value, size_t at, std::string_view magic) {
  return value.size() >= at + magic.size() && std::memcmp(value.begin + at, magic.data(), magic.size()) == 0;
}

inline uint32_t big16(const uint8_t* at) { return at[0] << 8 | at[1]; }
inline uint32_t big32(const uint8_t* at) { return big16(at) << 16 | big16(at + 2); }

inline bool found(Content& out, Format format, int64_t first, int64_t second, int64_t third, uint32_t dtype = 0) {
  out = {format, 3, dtype, {first, second, third}};
  return true;
}

inline bool read_jpeg(Span value, Content& out) {
  if (!has(value, 0, "\xff\xd8\xff"sv)) return false;
  for (size_t at = 2; at + 10 <= value.size() && value.begin[at] == 0xff;) {
    const uint8_t* segment = value.begin + at;
    const uint8_t marker = segment[1];
    if ((marker & 0xf0) == 0xc0 && marker != 0xc4 && marker != 0xc8 && marker != 0xcc) {  // The start of a frame.
      const bool is_plain_dct = (marker & 7) <= 2;  // Neither lossless nor hierarchical.
      const bool is_supported = is_plain_dct && segment[4] == 8 && segment[9] != 2 && segment[9] <= 4;
      return found(out, kJpeg, big16(segment + 5), big16(segment + 7), segment[9], !is_supported);
    }
    at += marker == 0xff ? 1 : 2 + big16(segment + 2);
  }
  return false;
}

inline bool read_png(Span value, Content& out) {
  if (value.size() < 26 || !has(value, 0, "\x89PNG\r\n\x1a\n"sv) || !has(value, 12, "IHDR"sv)) return false;
  constexpr int channels_of_colour_type[] = {1, 0, 3, 3, 2, 0, 4, 0};
  return found(out, kPng, big32(value.begin + 20), big32(value.begin + 16), channels_of_colour_type[value.begin[25] & 7],
               value.begin[24] == 16 ? 16 : 0);
}

inline bool read_gif(Span value, Content& out) {
  if (value.size() < 14 || !(has(value, 0, "GIF87a"sv) || has(value, 0, "GIF89a"sv))) return false;
  return found(out, kGif, load<uint16_t>(value.begin + 8), load<uint16_t>(value.begin + 6), 3);
}

// TensorFlow copies a BMP's rows as they are: it applies no palette, bit masks or compression.
inline bool has_plain_rows(Span value, uint32_t header_size, uint32_t bits) {
  const uint32_t compression = load<uint32_t>(value.begin + 30);
  if (bits == 32 && compression == 3) return has(value, 54, "\0\0\xff\0\0\xff\0\0\xff\0\0\0"sv);
  if (compression != 0) return false;
  if (bits != 8) return bits == 24 || bits == 32;
  const size_t palette = 14 + header_size, pixels = load<uint32_t>(value.begin + 10);
  if (pixels > value.size()) return false;
  for (size_t level = 0; level < 256 && palette + 4 * level + 4 <= pixels; ++level) {
    if ((load<uint32_t>(value.begin + palette + 4 * level) & 0xffffff) != level * 0x010101) return false;
  }
  return true;
}

inline bool read_bmp(Span value, Content& out) {
  if (value.size() < 54 || !has(value, 0, "BM"sv)) return false;
  const uint32_t header_size = load<uint32_t>(value.begin + 14);
  if (header_size < 40 || header_size > 124 || load<uint16_t>(value.begin + 26) != 1) return false;
  const int64_t height = load<int32_t>(value.begin + 22);  // Negative for rows from the top down.
  const uint64_t rows = height < 0 ? -height : height, width = load<uint32_t>(value.begin + 18);
  const uint32_t bits = load<uint16_t>(value.begin + 28);
  const bool is_supported = has_plain_rows(value, header_size, bits) &&
                            value.size() == load<uint32_t>(value.begin + 10) + (width * bits + 31) / 32 * 4 * rows;
  return found(out, kBmp, rows, width, bits / 8, !is_supported);
}

inline bool read_webp(Span value, Content& out) {
  if (value.size() < 30 || !has(value, 0, "RIFF"sv) || !has(value, 8, "WEBPVP8"sv)) return false;
  const uint8_t* at = value.begin;
  if (at[15] == ' ') return found(out, kWebp, load<uint16_t>(at + 28) & 0x3fff, load<uint16_t>(at + 26) & 0x3fff, 3);
  if (at[15] == 'L') {
    const uint32_t bits = load<uint32_t>(at + 21);
    return found(out, kWebp, (bits >> 14 & 0x3fff) + 1, (bits & 0x3fff) + 1, bits >> 28 & 1 ? 4 : 3);
  }
  return found(out, kWebp, (load<uint32_t>(at + 26) >> 8) + 1, (load<uint32_t>(at + 23) >> 8) + 1, at[20] & 0x10 ? 4 : 3);
}

inline bool read_wav(Span value, Content& out) {
  if (!has(value, 0, "RIFF"sv) || !has(value, 8, "WAVE"sv)) return false;
  const uint8_t* format = nullptr;
  for (size_t at = 12; at + 8 <= value.size();) {
    const size_t size = load<uint32_t>(value.begin + at + 4);
    if (has(value, at, "fmt "sv) && at + 24 <= value.size()) format = value.begin + at + 8;
    if (has(value, at, "data"sv) && format && load<uint16_t>(format + 12)) {
      const bool is_pcm = load<uint16_t>(format) == 1;
      return found(out, kWav, size / load<uint16_t>(format + 12), load<uint16_t>(format + 2), load<uint32_t>(format + 4),
                   is_pcm ? load<uint16_t>(format + 14) : 0);
    }
    at += 8 + size + size % 2;
  }
  return false;
}

// The bytes an element takes, by TensorFlow's DataType; 0 for strings and for types that are not recognised.
constexpr uint8_t kItemSizes[] = {0, 4, 8, 4, 1, 2, 1, 0, 8, 8, 1, 0, 0, 0, 2, 0, 0, 2, 16, 2, 0, 0, 4, 8};
constexpr uint32_t kStringDtype = 7;

inline bool read_shape(Span shape, WireError& error, Content& out) {
  Field dim;
  for (Fields dims(shape, error, 0); dims.next(dim);) {
    if (dim.tag != tag(2, kDelimited) || out.rank == kMaxRank) return false;
    uint64_t size = 0;  // A size of zero is left out.
    const uint8_t* at = dim.value.begin;
    if (!dim.value.empty() && (*at++ != tag(1, kVarint) || !read_varint(at, dim.value.end, size))) return false;
    if (size > INT32_MAX) return false;
    out.dims[out.rank++] = size;
  }
  return !error;
}

inline bool starts_as_tensor(Span value) {
  return value.size() >= 4 && value.begin[0] == tag(1, kVarint) && value.begin[2] == tag(2, kDelimited);
}

// A TensorProto has no magic number, so it counts as one only if its values fill its shape.
inline bool read_tensor(Span value, Content& out) {
  if (!starts_as_tensor(value)) return false;
  out = {kTensor, 0, value.begin[1], {}};
  if (out.dtype >= sizeof kItemSizes || (!kItemSizes[out.dtype] && out.dtype != kStringDtype)) return false;
  WireError error = kNoError;
  Fields fields({value.begin + 2, value.end}, error, 0);
  Field field;
  if (!fields.next(field) || !read_shape(field.value, error, out)) return false;
  double elements = 1, held = 0;
  for (size_t i = 0; i < out.rank; ++i) elements *= out.dims[i];
  while (fields.next(field)) {
    if (field.type() != kDelimited || field.tag < tag(4, kDelimited) || field.tag > tag(17, kDelimited)) return false;
    const bool is_raw = field.tag == tag(4, kDelimited) && out.dtype != kStringDtype;
    held += is_raw ? static_cast<double>(field.value.size()) / kItemSizes[out.dtype] : 1;
  }
  return !error && held == elements;
}

inline bool read_npy(Span value, Content& out) {
  if (!has(value, 0, "\x93NUMPY"sv)) return false;
  const std::string_view header = value.view().substr(0, 256);
  const size_t descr = header.find("'descr': '"), shape = header.find("'shape': (");
  if (descr == header.npos || shape == header.npos || descr + 13 > header.size()) return false;
  const char* end = header.data() + header.size();
  uint16_t size = 0;
  const char letter = header[descr + 11] & 0x7f;
  // The size of a string type is only that of the array's longest string.
  if (letter != 'U' && letter != 'S') std::from_chars(&header[descr + 12], end, size);
  out = {kNpy, 0, static_cast<uint32_t>(letter) << 16 | size, {}};
  for (const char* at = header.data() + shape + 10; at != end && out.rank < kMaxRank;) {
    if (*at == ')') return true;
    if (*at == ',' || *at == ' ') {
      ++at;
      continue;
    }
    const auto parsed = std::from_chars(at, end, out.dims[out.rank++]);
    if (parsed.ec != std::errc() || *at == '-') break;
    at = parsed.ptr;
  }
  return false;
}

inline bool starts_as_tiff(Span value) {
  return value.size() >= 64 && (has(value, 0, "II*\0"sv) || has(value, 0, "MM\0*"sv));
}
inline bool starts_as_heif(Span value) {
  if (!has(value, 0, "\0"sv)) return false;  // The top byte of the first box's size, which is small.
  return has(value, 4, "ftypavif"sv) || has(value, 4, "ftypheic"sv) || has(value, 4, "ftypmif1"sv);
}
inline bool starts_as_jpeg2000(Span value) { return has(value, 0, "\0\0\0\x0cjP  "sv); }
inline bool starts_as_jpeg_xl(Span value) {
  return has(value, 0, "\0\0\0\x0cJXL "sv) || (value.size() >= 12 && has(value, 0, "\xff\x0a"sv));
}

// Where the printable ASCII at the start of `value` ends, give or take a word.
inline const uint8_t* skip_ascii(Span value) {
  const uint8_t* at = value.begin;
  for (; value.end - at >= 8; at += 8) {
    const uint64_t word = load<uint64_t>(at);
    if ((word | (word - 0x2020202020202020)) & 0x8080808080808080) break;
  }
  return at;
}

// UTF-8 with no control characters but white space and escape: small integers in a raw buffer are valid UTF-8 too.
inline bool is_text(Span value) {
  for (const uint8_t* at = value.begin; (at = skip_ascii({at, value.end})) != value.end;) {
    if (*at >= 0x80) {
      if (!skip_utf8_sequence(at, value.end)) return false;
    } else if (const uint8_t code = *at++; code < 0x20 && (code < '\t' || code > '\r') && code != 0x1b) {
      return false;
    }
  }
  return true;
}

}  // namespace content

// Whether the first bytes could be those of an image, a sound or a tensor. It is much quicker than `identify`.
inline bool starts_as_media(Span value) {
  using namespace content;
  if (value.size() < 3) return false;
  switch (value.begin[0]) {
    case 0xff: return has(value, 1, "\xd8\xff"sv) || starts_as_jpeg_xl(value);
    case 0x89: return has(value, 1, "PNG"sv);
    case 'G': return has(value, 1, "IF8"sv);
    case 'B': return value.begin[1] == 'M' && value.size() >= 32 && !is_text(value);
    case 'R': return has(value, 1, "IFF"sv);
    case 'I': case 'M': return starts_as_tiff(value);
    case 0: return starts_as_heif(value) || starts_as_jpeg2000(value) || starts_as_jpeg_xl(value);
    default: return starts_as_tensor(value);
  }
}

inline void identify(Span value, Content& out) {
  using namespace content;
  const bool text = is_text(value);
  if (!text && (read_jpeg(value, out) || read_png(value, out) || read_tensor(value, out) || read_gif(value, out) ||
                read_webp(value, out) || read_bmp(value, out) || read_wav(value, out) || read_npy(value, out))) {
    return;
  }
  out.format = value.empty() ? kEmpty : text ? kText : kRaw;
  out.rank = 1;
  out.dtype = 0;
  out.dims[0] = value.size();
}

}  // namespace shardwise
