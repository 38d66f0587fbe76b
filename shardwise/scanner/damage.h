// Tells from its structure whether TensorFlow will fail to decode an image, a sound or a tensor.
//
// Nothing that TensorFlow decodes may be called damaged, so these follow its decoders, which forgive more than the
// formats' standards do. Compressed data is not looked into.
#pragma once

#include <algorithm>

#include "content.h"

namespace shardwise {

// As MediaDamage in state/media.py.
enum Damage : uint8_t { kIntact, kIncomplete, kInvalid, kVariant, kOversized };

struct Structure {
  Damage damage = kIntact;
  uint8_t orientation = 0;  // From a JPEG's EXIF data.
  bool has_colours = false;  // Whether a PNG has a palette that decoding turns into other values than its indexes.
  double decoded_size = 0;  // About the bytes that decoding takes.
};

namespace damage {

using namespace content;

constexpr double kMaxSamples = 1 << 29;  // TensorFlow's own limit, for JPEG and PNG.

inline uint8_t exif_orientation(Span segment) {
  if (segment.size() < 14 || !has(segment, 0, "Exif\0\0"sv)) return 0;
  const Span tiff{segment.begin + 6, segment.end};
  const bool is_big = tiff.begin[0] == 'M';
  const auto short_at = [&](size_t at) { return is_big ? big16(tiff.begin + at) : load<uint16_t>(tiff.begin + at); };
  const size_t directory = is_big ? big32(tiff.begin + 4) : load<uint32_t>(tiff.begin + 4);
  if (directory + 2 > tiff.size()) return 0;
  for (size_t at = directory + 2, left = short_at(directory); left && at + 12 <= tiff.size(); at += 12, --left) {
    if (short_at(at) == 0x0112) return short_at(at + 8) <= 8 ? short_at(at + 8) : 0;
  }
  return 0;
}

// Moves `at` past the next marker and returns it, or returns 0 at the end. Like libjpeg, it skips any other bytes.
inline uint8_t next_marker(const uint8_t*& at, const uint8_t* end) {
  while (at != end) {
    const void* next = std::memchr(at, 0xff, end - at);
    at = next ? static_cast<const uint8_t*>(next) : end;
    while (at != end && *at == 0xff) ++at;
    if (at != end && *at++) return at[-1];
  }
  return 0;
}

inline bool stands_alone(uint8_t marker) { return marker == 0x01 || (marker >= 0xd0 && marker <= 0xd7); }

// Takes the segment that starts with its length at `at`.
inline bool take_segment(const uint8_t*& at, const uint8_t* end, Span& body) {
  if (end - at < 2 || static_cast<size_t>(end - at) < big16(at)) return false;
  body = {at + 2, at + std::max(big16(at), 2u)};
  at = body.end;
  return true;
}

inline Damage check_frame(uint8_t marker, Span frame, Content& content, Structure& out) {
  if (frame.size() < 6 || frame.size() != 6 + 3u * frame.begin[5]) return kInvalid;
  const int channels = frame.begin[5];
  found(content, kJpeg, big16(frame.begin + 1), big16(frame.begin + 3), channels);
  const double samples = static_cast<double>(content.dims[0]) * content.dims[1] * channels;
  out.decoded_size = samples * ((marker & 3) == 2 ? 3 : 1);  // A progressive image keeps its coefficients too.
  if (!samples) return kInvalid;
  if ((marker & 7) > 2 || frame.begin[0] != 8 || channels == 2 || channels > 4) return kVariant;
  for (const int shift : {0, 4}) {  // Each channel's sampling factor must divide the largest, across and down.
    int largest = 0;
    for (int i = 0; i < channels; ++i) largest = std::max(largest, frame.begin[7 + 3 * i] >> shift & 15);
    for (int i = 0; i < channels; ++i) {
      const int factor = frame.begin[7 + 3 * i] >> shift & 15;
      if (!factor || factor > 4 || largest % factor) return kInvalid;
    }
  }
  return samples >= kMaxSamples ? kOversized : kIntact;
}

// An image in one scan is complete at any marker. One in several scans needs its end marker.
inline Damage check_scans(Span scans, bool is_one_scan) {
  if (scans.size() >= 2 && big16(scans.end - 2) == 0xffd9) return kIntact;
  const uint8_t* at = scans.begin;
  Span body;
  while (const uint8_t marker = next_marker(at, scans.end)) {
    if (stands_alone(marker) && (marker != 0x01 || !is_one_scan)) continue;
    if (is_one_scan || marker == 0xd9) return kIntact;
    if (marker >= 0xc0 && !take_segment(at, scans.end, body)) break;
  }
  // With only the end marker's last byte missing, libjpeg may have read all that it needs.
  return is_one_scan && !scans.empty() && scans.end[-1] == 0xff ? kIntact : kIncomplete;
}

inline Damage check_jpeg(Span value, Content& content, Structure& out) {
  found(content, kJpeg, 0, 0, 0);
  const uint8_t* at = value.begin + 2;
  uint8_t frame = 0;
  Span body;
  while (const uint8_t marker = next_marker(at, value.end)) {
    if (stands_alone(marker)) continue;
    if (marker < 0xc0 || marker == 0xd8 || marker == 0xd9) return kInvalid;
    if (!take_segment(at, value.end, body)) break;
    if (marker == 0xe1 && !out.orientation) out.orientation = exif_orientation(body);
    if ((marker & 0xf0) == 0xc0 && marker != 0xc4 && marker != 0xcc) {
      if (frame || marker == 0xc8) return kInvalid;
      if (const Damage damage = check_frame(frame = marker, body, content, out)) return damage;
    }
    if (marker == 0xda) {
      if (!frame || body.empty()) return kInvalid;
      return check_scans({at, value.end}, (frame & 3) != 2 && body.begin[0] >= content.dims[2]);
    }
  }
  return kIncomplete;
}

// Writers pad a palette with black.
inline bool is_grey_ramp(Span palette) {
  for (size_t index = 0; 3 * index + 3 <= palette.size(); ++index) {
    const uint32_t colour = big16(palette.begin + 3 * index) << 8 | palette.begin[3 * index + 2];
    if (colour && colour != index * 0x010101) return false;
  }
  return true;
}

inline Damage check_png(Span value, Content& content, Structure& out) {
  if (content.format != kPng) found(content, kPng, 0, 0, 0);
  bool has_pixels = false, is_indexed = false;
  for (size_t at = 8; at + 12 <= value.size(); at += 12 + static_cast<size_t>(big32(value.begin + at))) {
    const uint8_t* name = value.begin + at + 4;
    if (!std::all_of(name, name + 4, [](uint8_t c) { return (c | 32) >= 'a' && (c | 32) <= 'z'; })) return kInvalid;
    if (big32(value.begin + at) > value.size() - at - 12) break;
    if (has(value, at + 4, "IHDR"sv)) {
      if (big32(value.begin + at) != 13) return kInvalid;
      const double pixels = static_cast<double>(big32(name + 4)) * big32(name + 8);
      if (!pixels) return kInvalid;
      if (pixels >= kMaxSamples) return kOversized;
      out.decoded_size = std::max(out.decoded_size, pixels * 4);
      is_indexed = name[13] == 3;
    }
    if (is_indexed && has(value, at + 4, "PLTE"sv)) {
      out.has_colours = !is_grey_ramp({name + 4, name + 4 + big32(value.begin + at)});
    }
    has_pixels |= has(value, at + 4, "IDAT"sv);
    if (has(value, at + 4, "IEND"sv)) return has_pixels ? kIntact : kInvalid;
  }
  return kIncomplete;
}

// TensorFlow uses the frames before any damage, so only a GIF with no whole frame is sure to fail.
inline Damage check_gif(Span value, Content& content, Structure& out) {
  if (content.format != kGif) found(content, kGif, 0, 0, 3);
  if (value.size() < 13) return kIncomplete;
  const auto palette = [](uint8_t flags) { return flags & 0x80 ? 6u << (flags & 7) : 0; };
  double frames = 0, height = content.dims[0], width = content.dims[1];
  bool has_whole_frame = false;
  size_t at = 13 + palette(value.begin[10]);
  for (; at < value.size() && (value.begin[at] == '!' || value.begin[at] == ','); ++at) {
    if (value.begin[at] == ',' && at + 10 > value.size()) return has_whole_frame ? kIntact : kIncomplete;
    if (value.begin[at] == ',') {
      width = std::max<double>(width, load<uint16_t>(value.begin + at + 5));
      height = std::max<double>(height, load<uint16_t>(value.begin + at + 7));
      out.decoded_size = ++frames * height * width * 4;
      at += 9 + palette(value.begin[at + 9]);
    }
    for (at += 2; at < value.size() && value.begin[at];) at += 1 + value.begin[at];
    has_whole_frame |= frames && at < value.size();
  }
  return has_whole_frame ? kIntact : at < value.size() ? kInvalid : kIncomplete;
}

inline Damage check_bmp(Span value, Structure& out) {
  if (value.size() < 32) return kIncomplete;
  const int64_t start = load<int32_t>(value.begin + 10), width = load<int32_t>(value.begin + 18);
  const int64_t height = std::abs(static_cast<int64_t>(load<int32_t>(value.begin + 22)));
  const int channels = load<int16_t>(value.begin + 28) / 8;
  if (channels != 1 && channels != 3 && channels != 4) return kVariant;
  if (width <= 0 || !height || start < 0) return kInvalid;
  if (width * height >= INT32_MAX / 8) return kOversized;
  out.decoded_size = width * height * channels;
  const size_t size = start + (channels * width + 3) / 4 * 4 * height;
  if (value.size() == size) return kIntact;
  return value.size() > size || load<uint16_t>(value.begin + 30) % 3 ? kVariant : kIncomplete;  // Or compressed.
}

inline Damage check_wav(Span value, Content& content, Structure& out) {
  if (content.format != kWav) found(content, kWav, 0, 0, 0);
  out.decoded_size = 4.0 * value.size();
  size_t at = 12;
  for (; !has(value, at, "fmt "sv); at += 8 + static_cast<size_t>(load<uint32_t>(value.begin + at + 4))) {
    if (at + 8 > value.size()) return kIncomplete;
    const auto skipped = {"JUNK"sv, "bext"sv, "iXML"sv, "qlty"sv, "mext"sv, "levl"sv, "link"sv, "axml"sv};
    if (std::none_of(skipped.begin(), skipped.end(), [&](auto name) { return has(value, at, name); })) return kVariant;
  }
  if (at + 24 > value.size()) return kIncomplete;
  const uint8_t* format = value.begin + at + 8;
  const uint32_t format_size = load<uint32_t>(format - 4), frame = load<uint16_t>(format + 12);
  if ((format_size != 16 && format_size != 18) || load<uint16_t>(format) != 1) return kVariant;
  if (load<uint16_t>(format + 14) != 16) return kVariant;
  if (!frame || frame != 2u * load<uint16_t>(format + 2)) return kInvalid;
  if (load<uint32_t>(format + 8) != frame * load<uint32_t>(format + 4)) return kInvalid;
  bool has_samples = false;
  for (at += 8 + format_size; at < value.size();) {
    if (at + 8 > value.size()) return has_samples ? kInvalid : kIncomplete;
    const size_t size = load<uint32_t>(value.begin + at + 4);
    const bool is_data = has(value, at, "data"sv);
    if (size > INT32_MAX || (is_data && has_samples)) return kInvalid;
    at += 8 + (is_data ? size / frame * frame : size);
    if (is_data && at > value.size()) return kIncomplete;
    has_samples |= is_data;
  }
  return has_samples ? kIntact : kIncomplete;
}

// Reads the dtype and shape that start a tensor of numbers. Returns the bytes that they call for, or -1.
inline double read_tensor_head(Span value, Content& tensor, const uint8_t*& rest) {
  if (!starts_as_tensor(value) || value.begin[1] >= sizeof kItemSizes || !kItemSizes[value.begin[1]]) return -1;
  tensor = {kTensor, 0, value.begin[1], {}};
  WireError error = kNoError;
  Field shape;
  if (!Fields({value.begin + 2, value.end}, error, 0).next(shape) || !read_shape(shape.value, error, tensor)) return -1;
  double size = kItemSizes[tensor.dtype];
  for (size_t i = 0; i < tensor.rank; ++i) size *= tensor.dims[i];
  rest = shape.value.end;
  return size;
}

// Whether the value is a truncated tensor: its shape matches its declared content length, but the bytes are missing.
inline bool is_cut_tensor(Span value, Content& content) {
  Content tensor;
  const uint8_t* at;
  uint64_t promised;
  const double size = read_tensor_head(value, tensor, at);
  if (size < 0 || at == value.end || *at++ != tag(4, kDelimited) || !read_varint(at, value.end, promised)) return false;
  if (promised != size || promised <= static_cast<uint64_t>(value.end - at)) return false;
  content = tensor;
  return true;
}

// TensorFlow fills out a tensor that lists too few values, so any whole message may parse, unless it has raw content
// of the wrong size.
inline bool may_parse_as_tensor(Span value) {
  if (!starts_as_tensor(value)) return value.size() == 2 && value.begin[0] == tag(1, kVarint);
  Content tensor;
  const uint8_t* rest;
  const double size = read_tensor_head(value, tensor, rest);
  bool fits = true;
  WireError error = kNoError;
  Field field;
  for (Fields fields(value, error, 100); fields.next(field);) {
    if (field.tag == tag(4, kDelimited)) fits = size < 0 || field.value.empty() || field.value.size() == size;
  }
  return fits && !error;
}

}  // namespace damage

// Takes what `identify` found, and corrects it where only the first bytes of a format are left.
inline Structure check_structure(Span value, Content& content) {
  using namespace damage;
  Structure out;
  if (content.format == kText || content.format == kEmpty) return out;
  if (has(value, 0, "\xff\xd8\xff"sv)) {
    out.damage = check_jpeg(value, content, out);
  } else if (has(value, 0, "\x89PNG\r\n\x1a\n"sv)) {
    out.damage = check_png(value, content, out);
  } else if (has(value, 0, "GIF8"sv)) {
    out.damage = check_gif(value, content, out);
  } else if (has(value, 0, "RIFF"sv) && has(value, 8, "WAVE"sv)) {
    out.damage = check_wav(value, content, out);
  } else if (has(value, 0, "BM"sv)) {
    const Damage damage = check_bmp(value, out);
    if (content.format == kBmp) out.damage = damage;
    else if (!damage) found(content, kBmp, 0, 0, 0);  // TensorFlow reads less of the header than `identify` does.
  } else if (content.format == kWebp) {
    out.decoded_size = 4.0 * content.dims[0] * content.dims[1];
    if (load<uint32_t>(value.begin + 4) > value.size() - 8) out.damage = kIncomplete;
  } else if (content.format == kRaw && is_cut_tensor(value, content)) {
    out.damage = kIncomplete;
  }
  return out;
}

}  // namespace shardwise
