// A libFuzzer target over the whole scanner. An input's first byte picks a Mode, and its second the limits.

#include <numeric>

#include "buffers.h"
#include "edits.h"
#include "parts.h"
#include "unpacks.h"
#include "values.h"

namespace {

using namespace shardwise;
using Bytes = std::vector<uint8_t>;

// As Mode in seeds.py.
enum Mode { kStream, kRecipe, kPayload, kValue, kCompressed, kModes };
// A mutation almost never keeps a checksum right, so a recipe says what to write, and the checksums are computed.
enum Step { kRecord, kLoose, kForgedHeader, kZeros, kBadChecksum, kSteps };

constexpr uint64_t kUnknownEnd = 1ull << 63;

template <typename T>
void put(Bytes& to, T value) {
  const auto* at = reinterpret_cast<const uint8_t*>(&value);
  to.insert(to.end(), at, at + sizeof value);
}

void put_header(Bytes& to, uint64_t length) {
  put(to, length);
  put(to, masked(crc32c(&to[to.size() - 8], 8)));
}

void put_record(Bytes& to, Span payload, uint32_t damage = 0) {
  put_header(to, payload.size());
  to.insert(to.end(), payload.begin, payload.end);
  put(to, masked(crc32c(payload.begin, payload.size())) ^ damage);
}

// Each step is its Step, a size in one byte, and for those that need them that many bytes.
Bytes follow(Span recipe) {
  Bytes stream;
  for (const uint8_t* at = recipe.begin; recipe.end - at >= 2;) {
    const int step = *at++ % kSteps;
    const size_t size = *at++;
    if (step == kForgedHeader) {
      put_header(stream, size < 192 ? size : ~0ull >> (size - 192));
    } else if (step == kZeros) {
      stream.resize(stream.size() + size);
    } else {
      const Span content{at, at + std::min<size_t>(size, recipe.end - at)};
      if (step == kLoose) stream.insert(stream.end(), content.begin, content.end);
      if (step != kLoose) put_record(stream, content, step == kBadChecksum);
      at = content.end;
    }
  }
  return stream;
}

// Each window is an allocation of its own, so that AddressSanitizer sees a read past either end.
Scan scan(const Bytes& stream, size_t window_size, uint64_t end, uint64_t max_length) {
  Framer framer(0, 0, end, max_length);
  Scan all;
  for (size_t at = 0, wanted = 0;;) {
    const size_t asked = std::max(window_size, wanted), size = std::min(asked, stream.size() - at);
    const bool is_last = size < asked || at + size == end;
    const Bytes window(stream.begin() + at, stream.begin() + at + size);
    const Scan found = framer.scan(window.data(), size, is_last);
    for (const Frame& frame : found.frames) {
      HOLDS(static_cast<size_t>(frame.offset) >= at && frame.offset + frame.length + kFramingBytes <= at + found.consumed);
    }
    all.frames.insert(all.frames.end(), found.frames.begin(), found.frames.end());
    all.gaps.insert(all.gaps.end(), found.gaps.begin(), found.gaps.end());
    if (is_last) return all;
    HOLDS(found.consumed <= size && (found.consumed || found.wanted > size));
    HOLDS(found.wanted <= max_length + kFramingBytes + kHeaderBytes);
    at += found.consumed;
    wanted = found.wanted;
  }
}

// Frames and gaps cover the stream with no overlap, are numbered in order, and every frame's checksums hold.
void check_tiling(const Bytes& stream, const Scan& found, uint64_t max_length) {
  auto frame = found.frames.begin();
  auto gap = found.gaps.begin();
  int64_t at = 0;
  for (int64_t index = 0; frame != found.frames.end() || gap != found.gaps.end(); ++index) {
    if (frame != found.frames.end() && frame->index == index) {
      HOLDS(frame->offset == at && static_cast<uint64_t>(frame->length) <= max_length);
      HOLDS(is_header(&stream[at]) && load<int64_t>(&stream[at]) == frame->length);
      const uint8_t* payload = &stream[at + kHeaderBytes];
      HOLDS(masked(~crc::by_table(~0u, payload, frame->length)) == load<uint32_t>(payload + frame->length));
      at += frame++->length + kFramingBytes;
    } else {
      HOLDS(gap != found.gaps.end() && gap->index == index && gap->offset == at && gap->length > 0);
      at += gap++->length;
    }
  }
  HOLDS(static_cast<size_t>(at) == stream.size());
}

void check_content(Span value) {
  const Bytes alone(value.begin, value.end);
  Content content;
  identify({alone.data(), alone.data() + alone.size()}, content);
  HOLDS(content.format <= kNpy && content.rank <= kMaxRank && (content.format == kEmpty) == value.empty());
  for (size_t i = 0; i < content.rank; ++i) HOLDS(content.dims[i] >= 0);

  Inspected inspected;
  inspect({alone.data(), alone.data() + alone.size()}, inspected);
  HOLDS(inspected.damage <= kOversized && inspected.orientation <= 8 && inspected.decoded_size >= 0);
  const bool is_media = (inspected.format >= kJpeg && inspected.format <= kTensor) || inspected.guess >= kTiff;
  HOLDS(is_media ? starts_as_media(value) : !inspected.damage);
}

// Arrow is handed these buffers unchecked, so their sizes must agree.
void check_column(const Column& column, int32_t rows) {
  for (size_t i = 0; i < column.rows.size(); ++i) {
    HOLDS(column.rows[i] < rows && column.rows[i] > (i ? column.rows[i - 1] : -1));
  }
  size_t cells = column.is_list ? 0 : column.rows.size(), values[4] = {};
  for (uint32_t steps : column.steps) cells += steps;
  HOLDS(column.steps.size() == (column.is_list ? column.rows.size() : 0));
  HOLDS(column.kinds.size() == cells && column.lengths.size() == cells);
  for (size_t i = 0; i < cells; ++i) values[column.kinds[i]] += column.lengths[i];
  HOLDS(!values[kNoKind] && values[kInt64] == column.ints.size() && values[kFloat] == column.floats.size());
  HOLDS(values[kBytes] + 1 == column.byte_offsets.size());
  HOLDS(std::is_sorted(column.byte_offsets.begin(), column.byte_offsets.end()));
  HOLDS(static_cast<size_t>(column.byte_offsets.back()) == column.bytes.size());

  const ColumnCounts counts(column, rows);
  HOLDS(counts.marks[kMarkNoKey].count + column.rows.size() == static_cast<size_t>(rows));
  size_t typed = 0, identified = 0;
  for (const auto& [length, tally] : counts.lengths) typed += tally.count;
  for (const auto& [key, seen] : counts.contents) identified += seen.tally.count;
  HOLDS(typed + std::count(column.kinds.begin(), column.kinds.end(), kNoKind) == cells);
  HOLDS(identified == values[kBytes]);

  int64_t buckets[kBuckets] = {};
  double bounds[2];
  histogram_of(column, buckets, bounds);
  HOLDS(std::accumulate(buckets, buckets + kFineBuckets, size_t{0}) == values[kInt64] + values[kFloat] + values[kBytes]);
}

// A column that is cut into parts must be as if each part were decoded alone. Here a part is two records.
void check_parts(const Bytes& stream, const std::vector<Frame>& frames, const Table& whole, size_t max_nesting) {
  std::deque<Table> apart;
  Starts starts{0};
  size_t columns = 0;
  for (size_t first = 0; first < frames.size(); first += 2) {
    uint8_t results[2];
    Table& part = apart.emplace_back(whole.columns.size());
    part.decode(stream.data(), 0, &frames[first], std::min<size_t>(2, frames.size() - first), max_nesting, results);
    starts.push_back(starts.back() + part.rows);
    columns += part.columns.size();
  }
  Cutter cutter(starts);
  for (const Column& column : whole.columns) {
    cutter.cut(column, [&](size_t part, const Column& piece) {
      HOLDS(has_column(apart[part], piece));
      --columns;
    });
  }
  HOLDS(columns == 0);
  HOLDS(count_parts(whole, starts, frames.data()).size() == histogram_parts(whole, starts).size());
}

void check_decoding(const Bytes& stream, const std::vector<Frame>& frames, size_t max_names, size_t max_nesting) {
  Table whole(max_names), by_record(max_names);
  Bytes results(frames.size());
  whole.decode(stream.data(), 0, frames.data(), frames.size(), max_nesting, results.data());
  HOLDS(whole.rows == std::count_if(results.begin(), results.end(), is_row) && whole.columns.size() <= max_names);
  for (const Column& column : whole.columns) check_column(column, whole.rows);
  check_values(whole);

  // Decoding record by record must give the same, unless names were dropped.
  for (const Frame& frame : frames) {
    const Bytes alone(&stream[frame.offset], &stream[frame.offset] + kHeaderBytes + frame.length);
    uint8_t result;
    by_record.decode(alone.data(), frame.offset, &frame, 1, max_nesting, &result);
  }
  HOLDS(by_record.rows == whole.rows);
  if (whole.first_row_over_limit >= 0) return;
  HOLDS(by_record.columns.size() == whole.columns.size());
  for (const Column& column : whole.columns) HOLDS(has_column(by_record, column));
  check_parts(stream, frames, whole, max_nesting);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < 2) return -1;
  const int mode = data[0] % kModes, knobs = data[1];
  const Span rest{data + 2, data + size};
  const uint64_t max_length = knobs & 1 ? 40 : 1 << 30;
  const size_t max_names = knobs & 2 ? 2 : 1000, max_nesting = knobs & 4 ? 2 : 100, window_size = 1 + (knobs >> 3) * 5;

  if (mode == kCompressed) {
    check_unpacking(rest, knobs & 1, knobs & 2 ? 300 : 1 << 18, window_size);
  } else if (mode == kValue) {
    check_content(rest);
    check_value(rest);
  } else if (mode == kPayload) {
    Bytes stream;
    put_record(stream, rest);
    check_decoding(stream, {{0, 0, static_cast<int64_t>(rest.size())}}, max_names, max_nesting);
    check_edits(rest, max_nesting);
  } else {
    const Bytes stream = mode == kRecipe ? follow(rest) : Bytes(rest.begin, rest.end);
    const Scan found = scan(stream, stream.size() + 1, stream.size(), max_length);
    check_tiling(stream, found, max_length);
    // What is found depends neither on where windows fall, nor on whether the end is known in advance.
    for (const uint64_t end : {static_cast<uint64_t>(stream.size()), kUnknownEnd}) {
      const Scan windowed = scan(stream, window_size, end, max_length);
      HOLDS(same_bits(found.frames, windowed.frames) && same_bits(found.gaps, windowed.gaps));
    }
    check_decoding(stream, found.frames, max_names, max_nesting);
  }
  return 0;
}
