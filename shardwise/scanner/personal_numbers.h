// Finds phone numbers and payment card numbers in a string.
#pragma once

#include <optional>
#include <string>

#include "personal_addresses.h"

namespace shardwise::personal {

constexpr size_t kShortestNumber = 9, kShortestNamedNumber = 7;

// Groups of digits, as in +1 (415) 555-0132.
struct Digits {
  static constexpr size_t kMaxGroups = 10, kMaxDigits = 40;
  struct Group {
    size_t size, end;  // `end` is a place in the text.
    char joint;        // What is between it and the group before: a space, -, ., / or ).
  };

  Group groups[kMaxGroups];
  char all[kMaxDigits];
  size_t start, count = 0, size = 0;
  bool has_plus, has_bracket = false;

  Digits(std::string_view text, size_t at) : start(at), has_plus(text[at] == '+') {
    if (text[at] == '(' && char_at(text, at + 1) == '+') has_plus = true, ++at;
    at += has_plus;
    for (char joint = 0; count < kMaxGroups;) {
      if (char_at(text, at) == '(') has_bracket = true, ++at;
      if (has_plus && count == 1 && text.substr(std::min(at, text.size()), 2) == "0)") {  // +44 (0)20
        at += 2 + (char_at(text, at + 2) == ' ');
      }
      const size_t first = at;
      while (is_digit(char_at(text, at))) ++at;
      if (at == first || size + (at - first) > kMaxDigits) return;
      size += text.copy(all + size, at - first, first);
      groups[count++] = {at - first, at, joint};
      if (at == text.size() || !is_any(joint = text[at], " -./()")) return;
      at += joint != '(';
      if (joint == ')' && is_any(char_at(text, at), " -")) ++at;
    }
  }

  void drop_last() { size -= groups[--count].size; }
  size_t end() const { return groups[count - 1].end; }

  int prefix(size_t digits, size_t from = 0) const {
    int number = 0;
    for (size_t i = from; i < std::min(from + digits, size); ++i) number = 10 * number + all[i] - '0';
    return number;
  }

  bool are(std::initializer_list<size_t> sizes, size_t from = 0) const {
    return std::equal(groups + from, groups + count, sizes.begin(), sizes.end(),
                      [](const Group& group, size_t size) { return group.size == size; });
  }

  // Whether the groups from this one on are all joined by the same one of these characters.
  bool are_joined_by(std::string_view joints, size_t from = 1) const {
    return std::all_of(groups + from, groups + count, [&](const Group& group) {
      return group.joint == groups[from].joint && is_any(group.joint, joints);
    });
  }
};

inline bool passes_luhn(const Digits& digits) {
  int sum = 0;
  for (size_t i = 0; i < digits.size; ++i) {
    const int value = (digits.all[digits.size - 1 - i] - '0') << (i & 1);
    sum += value > 9 ? value - 9 : value;
  }
  return sum % 10 == 0;
}

// Diners Club; American Express; Visa, Mastercard, Mir, JCB, Discover, UnionPay and RuPay.
inline bool has_issuer(const Digits& digits) {
  const int prefix = digits.prefix(4);
  const auto in = [prefix](int low, int high) { return low <= prefix && prefix <= high; };
  if (digits.size == 14) return in(3000, 3059) || in(3600, 3699) || in(3800, 3899);
  if (digits.size == 15) return in(3400, 3499) || in(3700, 3799);
  return in(4000, 5599) || in(2200, 2204) || in(2221, 2720) || in(3528, 3589) || in(6000, 6099) || in(6200, 6299) ||
         in(6440, 6599);
}

// Whether it starts with a country's calling code, and has as many digits after that as the country's numbers have.
inline bool is_international(const Digits& digits) {
  struct Plan { int first, last; size_t shortest, longest; };
  static constexpr Plan kPlans[] = {
      {1, 1, 10, 10},   {7, 7, 10, 10},   {20, 20, 9, 10},  {27, 27, 9, 9},   {30, 30, 10, 10}, {31, 31, 9, 9},
      {32, 32, 8, 9},   {33, 34, 9, 9},   {36, 36, 8, 9},   {39, 39, 8, 11},  {40, 41, 9, 9},   {43, 43, 7, 12},
      {44, 44, 9, 10},  {45, 45, 8, 8},   {46, 46, 7, 9},   {47, 47, 8, 8},   {48, 48, 9, 9},   {49, 49, 7, 12},
      {51, 51, 8, 9},   {52, 52, 10, 11}, {53, 53, 8, 8},   {54, 55, 10, 11}, {56, 56, 9, 9},   {57, 58, 10, 10},
      {60, 60, 8, 10},  {61, 61, 9, 9},   {62, 62, 9, 12},  {63, 64, 8, 10},  {65, 65, 8, 8},   {66, 66, 8, 9},
      {81, 82, 8, 10},  {84, 84, 9, 10},  {86, 86, 10, 11}, {90, 92, 10, 10}, {93, 94, 9, 9},   {95, 95, 8, 10},
      {98, 98, 10, 10}, {211, 269, 7, 10}, {290, 299, 6, 7}, {350, 359, 7, 10}, {370, 389, 7, 9}, {420, 423, 7, 9},
      {500, 509, 7, 8}, {590, 599, 7, 9}, {670, 692, 7, 8}, {850, 856, 8, 10}, {880, 886, 8, 10}, {960, 998, 7, 10}};
  return digits.all[0] != '0' && std::any_of(std::begin(kPlans), std::end(kPlans), [&](const Plan& plan) {
    const size_t size = 1 + (plan.first > 9) + (plan.first > 99);
    const int code = digits.prefix(size);
    const size_t first = digits.groups[0].size;  // The code alone, or with an area's. Not thousands, as in +12 345 678.
    return plan.first <= code && code <= plan.last && (first == size || first > 3) &&
           size + plan.shortest <= digits.size && digits.size <= size + plan.longest && (code > 1 || digits.all[1] > '1');
  });
}

// (415) 555-0132, 415-555-0132 and 415.555.0132, with or without a 1 in front.
inline bool is_north_american(const Digits& digits) {
  const size_t from = digits.count == 4 && digits.groups[0].size <= 3 && digits.prefix(digits.groups[0].size) == 1;
  if (!digits.are({3, 3, 4}, from) || digits.all[digits.size - 10] < '2') return false;
  return digits.groups[from + 1].joint == ')' ? digits.has_bracket : digits.are_joined_by("-.", from + 1);
}

// As 020 7946 0958 and 06 12 34 56 78 are grouped.
inline bool is_grouped_as_national(const Digits& digits) {
  if (digits.size < 10 || digits.size > 11 || digits.count < 2) return false;
  if (digits.are({2, 2, 2, 2, 2})) {
    bool ascends = true;  // As a lottery's draw does.
    for (size_t i = 2; i < 10; i += 2) ascends &= digits.prefix(2, i - 2) < digits.prefix(2, i);
    return !ascends && digits.are_joined_by(" .");
  }
  const auto is_long = [](const Digits::Group& group) { return group.size >= 3; };
  return digits.count <= 3 && digits.groups[0].size >= 2 && digits.groups[0].size <= 5 &&
         std::all_of(digits.groups + 1, digits.groups + digits.count, is_long) &&
         (digits.groups[1].joint == ')' || digits.are_joined_by(digits.count == 2 ? " " : " -"));
}

inline bool starts_as_date(const Digits& digits) {
  const auto* groups = digits.groups;
  return digits.count >= 3 && groups[1].size <= 2 && is_any(groups[1].joint, "-./") && groups[1].joint == groups[2].joint &&
         (groups[0].size == 4 ? groups[2].size <= 2 : groups[0].size <= 2 && groups[2].size == 4);
}

constexpr std::string_view kPhoneWords = " phone phones telephone tel mobile cellphone fax msisdn whatsapp telefon telefono ";
constexpr std::string_view kCardWords = " card creditcard cc visa mastercard amex ";

// Whether the text ends in one of the words, perhaps with "number" and punctuation after it.
inline bool ends_in_word(std::string_view text, std::string_view words) {
  for (size_t end = text.size(), left = 3; left--;) {
    for (size_t gap = 0; end && gap < 5 && is_any(text[end - 1], " \t:=#.\"'_-"); ++gap) --end;
    size_t start = end;
    while (start && end - start < 16 && is_letter(text[start - 1])) {
      if (text[--start] < 'a' && char_at(text, start - 1) >= 'a') break;  // camelCase
    }
    const auto word = text.substr(start, end - start);
    if (is_among(word, words)) return true;
    if (!is_among(word, " number numbers num no nr is ")) return is_among(word, " phonenumber ") && words == kPhoneWords;
    end = start;
  }
  return false;
}

// What the digits are, given the text before them. `is_named` says that they are a whole value of a feature of phones.
inline std::optional<Match> classify(const Digits& digits, std::string_view before, bool is_named) {
  const auto as = [&](Form form, bool is_valid = true) { return Match{digits.start, digits.end(), form, is_valid}; };
  const bool is_bare = digits.count == 1, is_decimal = digits.count == 2 && digits.groups[1].joint == '.';
  const bool is_grouped = digits.are({4, 4, 4, 4}) || digits.are({4, 6, 5}) || digits.are({4, 6, 4});
  if (!digits.has_plus && digits.size >= 14 && digits.size <= 16 && (is_bare || (is_grouped && digits.are_joined_by(" -")))) {
    const bool is_valid = has_issuer(digits) && passes_luhn(digits);
    if (is_valid && ends_in_word(before, kCardWords)) return as(kCard);
    return as(is_bare ? Form(kCardOf14 + digits.size - 14) : kGroupedCard, is_valid);
  }
  if (digits.size > 15 || is_decimal || starts_as_date(digits)) return {};
  if (is_named || (digits.size >= kShortestNumber && ends_in_word(before, kPhoneWords))) return as(kPhone);
  if (digits.size < kShortestNumber) return {};
  if (digits.has_plus) {
    const auto dots = std::count_if(digits.groups, digits.groups + digits.count, [](auto& each) { return each.joint == '.'; });
    if (is_bare) return as(kSignedPhone, is_international(digits));
    const bool has_decimals = dots && !digits.are_joined_by(".", 2);  // As in +48.8577-002.2950.
    return is_international(digits) && !has_decimals ? std::optional(as(kPhone)) : std::nullopt;
  }
  if (is_north_american(digits)) return as(kPhone);
  if (is_grouped_as_national(digits)) return as(kNationalPhone, digits.all[0] == '0' && digits.all[1] != '0');
  return {};
}

// Whether the digits are no part of a word, a decimal, a path, or a longer code or list of numbers.
inline bool stands_alone(std::string_view text, const Digits& digits, size_t groups_after) {
  const bool is_bare = digits.count == 1 && !digits.has_plus;
  const char before = char_at(text, digits.start - 1), after = char_at(text, digits.end());
  const char earlier = digits.start ? char_at(text, digits.start - 2) : ' ', later = char_at(text, digits.end() + 1);
  if (is_alnum(after) && !(after == 'x' && is_digit(later) && !is_bare)) return false;  // An extension may follow.
  if (is_any(after, "-._:/") && (is_bare ? is_alnum(later) && after != ':' : is_digit(later) && after != '/')) return false;
  if (is_any(before, "-._/") && (is_bare || (is_alnum(earlier) && before != '/'))) {
    const auto words = text.substr(0, digits.start);
    if (!ends_in_word(words, kPhoneWords) && !ends_in_word(words, kCardWords)) return false;
  }
  if (digits.count == 1 || !digits.are_joined_by(" ")) return true;
  return (digits.has_plus || before != ' ' || !is_digit(earlier)) && groups_after <= 2;
}

template <typename Found>
void find_numbers(std::string_view text, bool is_of_phones, Found found) {
  const size_t shortest = is_of_phones ? kShortestNamedNumber : kShortestNumber;
  int is_text = -1;
  for (size_t at = 0; at + shortest <= text.size();) {
    // A number that starts in this stretch has a digit among the last four characters of it.
    const char* const last = text.data() + at + shortest - 4;
    if (!(is_digit(last[0]) | is_digit(last[1]) | is_digit(last[2]) | is_digit(last[3]))) {
      at += shortest;
      continue;
    }
    if (!is_digit(text[at])) {
      ++at;
      continue;
    }
    size_t start = at, next = at;
    while (is_digit(char_at(text, next))) ++next;
    for (const char opening : {'(', '+', '('}) start -= char_at(text, start - 1) == opening;
    if (start > 1 && is_alnum(text[start - 1]) && text[start] == '(') ++start;
    // Inside a list of small numbers, such as pixels, nothing but a bracket, a sign or a dash can start one.
    const bool is_in_list = start == at && next - at < kShortestNumber && char_at(text, at - 1) == ' ' &&
                            is_digit(char_at(text, at - 2)) && char_at(text, next) == ' ';
    if (!is_in_list && !is_alnum(char_at(text, start - 1))) {
      Digits digits(text, start);
      for (const size_t count = digits.count; digits.size >= shortest; digits.drop_last()) {
        if (!stands_alone(text, digits, count - digits.count)) continue;
        const bool is_named = is_of_phones && !start && digits.count == count;
        const auto match = classify(digits, text.substr(0, start), is_named);
        if (!match) continue;
        if (is_text < 0) is_text = !has_controls(text);
        if (!is_text) return;
        found(*match);
        next = match->end;
        break;
      }
    }
    at = next;
  }
}

}  // namespace shardwise::personal
