#include <algorithm>

#include "engine/families/segments.h"

namespace tk {
namespace {

const Node& sort_of(const Program& program) {
  return program.nodes[program.find(Node::Kind::kSort).front()];
}

// A key and its place.
int pair_words(const Program& program) { return words_in(sort_of(program).dtype) + 1; }

// The bits of the exponent, or 0 for an integer.
int exponent_bits(ScalarType dtype) {
  switch (dtype) {
    case c10::kHalf:
      return 5;
    case c10::kBFloat16:
    case c10::kFloat:
      return 8;
    case c10::kDouble:
      return 11;
    default:
      return 0;
  }
}

Schedule schedule_pairs(std::string_view family, const Program& program, int64_t segment,
                        int64_t splits, const Limits& limits) {
  Schedule schedule = schedule_segments(family, program, pair_words(program), segment, splits,
                                        lies_across_rows(program), limits);
  const ScalarType key = program.nodes[sort_of(program).arguments.front()].dtype;
  schedule.variant.defines.append({{"KEY_BITS", 8 * element_size(key)},
                                   {"KEY_HAS_SIGN", c10::isSignedType(key) ? 1 : 0},
                                   {"KEY_EXPONENT_BITS", exponent_bits(key)}});
  schedule.pass("key_flip", sort_of(program).descending ? -1 : 0);
  return schedule;
}

}  // namespace

int64_t sorted_at_once(const Program& program, const Limits& limits) {
  return slots_for(pair_words(program), limits);
}

Schedule schedule_sort(const Program& program, const Limits& limits) {
  const int64_t segment = fitting_segment(program, sorted_at_once(program, limits), limits);
  Schedule schedule =
      schedule_pairs("sort", program, segment, ceil_div(program.reduced_numel(), segment), limits);
  schedule.pass("kept", std::min(sort_of(program).kept, segment));
  return schedule;
}

Schedule schedule_merge(const Program& program, int64_t sorted, const Limits& limits) {
  const int64_t segment = sorted_at_once(program, limits);
  Schedule schedule =
      schedule_pairs("merge", program, segment, ceil_div(sort_of(program).kept, segment), limits);
  schedule.pass("sorted", sorted);
  return schedule;
}

}  // namespace tk
