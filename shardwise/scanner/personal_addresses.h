// Finds e-mail addresses in a string, and holds what the search for numbers shares with that.
#pragma once

#include <algorithm>

#include "utf8.h"

namespace shardwise::personal {

// How a personal value is written. Ids take the forms from kFirstUnsure on by chance, so those need their column's word.
enum Form : uint8_t {
  kAddress, kPhone, kCard,
  kSignedPhone, kNationalPhone, kGroupedCard, kCardOf14, kCardOf15, kCardOf16,
  kForms, kFirstUnsure = kSignedPhone
};

struct Match {
  size_t start, end;
  Form form;
  bool is_valid = true;  // Otherwise it only looks like the form: its check digit or its prefix is wrong.
};

inline bool is_digit(char c) { return uint8_t(c - '0') < 10; }
inline bool is_letter(char c) { return uint8_t((c | 32) - 'a') < 26; }
inline bool is_alnum(char c) { return is_digit(c) || is_letter(c); }
inline bool is_ascii(char c) { return uint8_t(c) < 128; }
inline bool is_any(char c, std::string_view these) { return these.find(c) != these.npos; }
inline bool is_control(char c) { return uint8_t(c) < 32 && !is_any(c, "\t\n\v\f\r\x1b"); }
inline bool has_controls(std::string_view text) { return std::any_of(text.begin(), text.end(), is_control); }

// A space, for a place beyond either end.
inline char char_at(std::string_view text, size_t place) { return place < text.size() ? text[place] : ' '; }

// In any case. `words` has a space on both sides of each.
inline bool is_among(std::string_view word, std::string_view words) {
  char spaced[26];
  if (word.empty() || word.size() + 2 > sizeof spaced) return false;
  std::transform(word.begin(), word.end(), spaced + 1, [](char c) { return is_letter(c) ? c | 32 : c; });
  spaced[0] = spaced[word.size() + 1] = ' ';
  return words.find({spaced, word.size() + 2}) != words.npos;
}

constexpr std::string_view kOldestEndings = " com org net edu gov ";
// Without those that mostly end a file's name or an attribute's, such as py, md and sh.
constexpr std::string_view kOtherEndings =
    " mil int info biz name pro mobi aero coop museum asia cat app dev xyz online site tech store shop blog cloud club"
    " email mail live life world news today space website top vip work team example test invalid local localdomain"
    " corp lan internal ac ad ae af ag ai al am ao ar at au aw az ba bb bd be bf bg bh bi bj bm bn bo br bs bt bw by"
    " bz ca cc cd cf cg ch ci cl cm cn co cr cu cv cx cy cz de dj dk dm do dz ec ee eg er es et eu fi fj fm fo fr ga"
    " gd ge gg gh gi gl gm gn gq gr gt gy hk hn hr ht hu id ie il im in io iq ir is it je jm jo jp ke kg kh kr kw ky"
    " kz la lb lc li lk lr ls lt lu lv ly ma mc me mg mk ml mm mn mo mr mt mu mv mw mx my mz na nc ne ng ni nl no np"
    " nu nz om pa pe pf pg ph pk pl pm pr ps pt pw qa re ro rs ru rw sa sc sd se sg si sk sl sm sn so sr st su sv sy"
    " sz td tg th tj tk tm tn to tr tt tv tw tz ua ug uk us uy uz va vc ve vn vu ws ye za zm zw ";
constexpr std::string_view kOtherSuffixes = " service socket timer target mount slice shape weight weights latest ";

// As in logo@2x.png.
inline bool is_scale(std::string_view label) {
  return label.size() > 1 && label.back() == 'x' && std::all_of(label.begin(), label.end() - 1, is_digit);
}

// Where the domain that starts at `start` ends, or 0 if there is none. `user` is where the address starts.
// Any word may end an address in angle brackets, and any long word one that is a whole value.
inline size_t end_of_domain(std::string_view text, size_t user, size_t start) {
  size_t found = 0;
  for (size_t at = start, labels = 0; at - start < 253; ++at, ++labels) {
    const size_t first = at;
    size_t letters = at;
    while (is_letter(char_at(text, letters))) ++letters;
    while (is_alnum(char_at(text, at)) || char_at(text, at) == '-' || !is_ascii(char_at(text, at))) ++at;
    if (at == first || (!labels && is_scale(text.substr(first, at - first)))) break;
    const bool is_last = char_at(text, at) != '.' || !is_alnum(char_at(text, at + 1));
    if (const auto word = text.substr(first, letters - first); labels && !is_digit(char_at(text, letters))) {
      const bool is_whole = !user && letters == text.size() && word.size() > 4 && !is_among(word, kOtherSuffixes);
      const bool is_new = is_whole || (char_at(text, user - 1) == '<' && char_at(text, letters) == '>' && word.size() > 1);
      const bool can_end = is_last && !is_any(char_at(text, letters), "(_");
      if (is_among(word, kOldestEndings) || (can_end && (is_new || is_among(word, kOtherEndings)))) found = letters;
    }
    if (is_last) break;
  }
  return found;
}

// Whether it is the user of a URL or of a remote path, as in ftp://anna@example.com and git@example.com:a/b.
inline bool is_login(std::string_view text, size_t start, size_t at_sign, size_t end) {
  size_t first = start;
  if (char_at(text, first - 1) == ':') {
    for (--first; start - first < 64 && is_alnum(char_at(text, first - 1));) --first;
  }
  if (first >= 3 && text.substr(first - 3, 3) == "://") return true;
  return char_at(text, end) == ':' && (is_any(char_at(text, end + 1), "/~") || text.substr(start, at_sign - start) == "git");
}

// Binary data spells a short address by chance. It does not spell a long one in plain letters.
inline bool is_beyond_chance(std::string_view address) {
  const auto is_plain = [](char c) { return is_ascii(c) && !is_any(c, "%'"); };
  const auto ending = address.substr(address.rfind('.'));
  return address.size() >= 12 && std::all_of(address.begin(), address.end(), is_plain) &&
         std::all_of(ending.begin() + 1, ending.end(), [](char c) { return c >= 'a'; });
}

// `sign` is @, or %40 as URLs and partition folders have it.
template <typename Found>
void find_addresses(std::string_view text, std::string_view sign, Found found) {
  int is_text = -1;
  for (size_t at = text.find(sign); at != text.npos; at = text.find(sign, at + 1)) {
    size_t start = at;
    while (start && at - start < 64 && (is_alnum(text[start - 1]) || is_any(text[start - 1], "._%+-'"))) --start;
    const bool is_handle = char_at(text, start - 1) == '@';  // @anna@example.social
    while (start < at && is_any(text[start], ".'")) ++start;
    const bool ends_in_accent = at >= 3 && uint8_t(text[at - 2] - 0xc3) < 3 && !is_ascii(text[at - 1]);
    if (start == at && ends_in_accent) {
      for (start -= 2; start && at - start < 64 && (is_alnum(text[start - 1]) || text[start - 1] == '.');) --start;
    }
    if (start == at || is_handle || text[at - 1] == '.') continue;
    const size_t end = end_of_domain(text, start, at + sign.size());
    if (!end || is_login(text, start, at, end)) continue;
    if (is_text < 0) is_text = !has_controls(text) && is_utf8(text);
    if (is_text || is_beyond_chance(text.substr(start, end - start))) found(Match{start, end, kAddress});
  }
}

}  // namespace shardwise::personal
