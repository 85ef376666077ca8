#include <algorithm>

#include "engine/access.h"

namespace tk {
namespace {

// Loads that a thread should have in flight. With 2,048 threads on a multiprocessor, two vectors
// each cover the latency of HBM.
constexpr int kBytesInFlight = 32;
constexpr int kMaxRuns = 8;

// A costly program hides latency behind arithmetic, and more copies of it only compile slower.
constexpr int kCostlyElements = 8;

// At least a cache line on a side. Tiles of bytes in vectors get twice that.
constexpr int kTileSide = 64;

// Below this a transposed dim gives a tile too little to coalesce, and the caches serve as well.
constexpr int64_t kMinTileSide = 8;

// Tiles less full than this lose to a gather.
constexpr double kMinTileFill = 0.35;

Space output_space(const Program& program) {
  return make_space(program, order_of(program, *program.operands().back()));
}

int map_runs(const Program& program, int width) {
  int widest = 1;
  for (const Node* operand : program.operands()) {
    if (program.is_streamed(*operand)) widest = std::max(widest, element_size(operand->dtype));
  }
  const int runs =
      std::clamp(kBytesInFlight / (widest * width), 1, width > 1 ? kMaxRuns / 2 : kMaxRuns);
  return program.costly() ? std::min(runs, std::max(1, kCostlyElements / width)) : runs;
}

// The dim along which the operand's elements lie closest.
size_t fastest_dim(const Space& space, size_t operand) {
  size_t fastest = 0;
  for (size_t dim = 1; dim < space.size(); ++dim) {
    const int64_t stride = space[dim].strides[operand];
    if (stride != 0 && stride < space[fastest].strides[operand]) fastest = dim;
  }
  return fastest;
}

// What makes a square tile with 256 threads. Single elements take a register each, so unless they
// are bytes their tiles are half as large.
int tile_runs(const Program& program, int width) {
  const bool bytes = element_size(program.operands().back()->dtype) == 1;
  const int elements = width == kVectorBytes ? 64 : width == 1 && !bytes ? 8 : 16;
  return std::max(elements / width / (program.costly() ? 2 : 1), 1);
}

int shared_bytes(const Program& program, const Variant& variant) {
  const auto operands = program.operands();
  int bytes = 0;
  for (size_t operand = 0; operand < operands.size(); ++operand) {
    if (variant.modes[operand].transposed) bytes += variant.tile_bytes(operands[operand]->dtype);
  }
  return bytes;
}

// The share of the tiles' area that a plane covers.
double tile_fill(const Variant& variant, int64_t width, int64_t height) {
  return static_cast<double>(width * height) /
         static_cast<double>(round_up(width, variant.tile_width) *
                             round_up(height, variant.tile_height()));
}

// Square tiles coalesce best, so another shape must be clearly fuller to be chosen.
void shape_tile(Variant& variant, int64_t width, int64_t height) {
  constexpr double kClearlyFuller = 1.2;
  const int square = variant.width == kVectorBytes ? 2 * kTileSide : kTileSide;
  Variant other = variant;
  variant.tile_width = square;
  for (const int tile_width : {square / 2, square * 2, square / 4, square * 4}) {
    other.tile_width = tile_width;
    const bool possible =
        other.tile_height() >= kVectorBytes && tile_width <= other.threads * other.width;
    if (possible &&
        tile_fill(other, width, height) > kClearlyFuller * tile_fill(variant, width, height)) {
      variant.tile_width = tile_width;
    }
  }
}

}  // namespace

Schedule schedule_map(const Program& program, const Limits& limits) {
  Schedule schedule{.inner = output_space(program)};
  Variant& variant = schedule.variant;
  if (is_small(program, limits)) {
    fit_variant(schedule, program, limits, 1);
    forget_layout(variant, variant.inner_rank > 1 ? 4 : 1);
  } else {
    int width = coalescing_width(program, schedule.inner, natural_width(program.operands()));
    // Half a vector that stays within a row beats locating each element.
    if (schedule.inner.size() > 1 && schedule.inner.front().size * 2 == width) width /= 2;
    fit_variant_to_outputs(schedule, program, limits, width);
    variant.runs = map_runs(program, variant.width);
    // A flat kernel loses nothing by checking for the end, and then one serves every length.
    variant.ragged |= variant.inner_rank == 1;
  }
  variant.outer_rank = 0;
  schedule.groups = ceil_div(count_of(schedule.inner), variant.group_elements());
  return schedule;
}

std::optional<Schedule> schedule_tile(const Program& program, const Limits& limits) {
  if (is_small(program, limits)) return std::nullopt;
  const auto operands = program.operands();
  const Space space = output_space(program);
  const size_t inputs = program.find(Node::Kind::kInput).size();
  size_t y = 0;
  for (size_t operand = 0; operand < inputs && y == 0; ++operand) {
    const size_t fastest = fastest_dim(space, operand);
    if (space[fastest].size >= kMinTileSide) y = fastest;
  }
  if (y == 0) return std::nullopt;

  Schedule schedule{.variant = {.family = Family::kTile},
                    .inner = {space.begin(), space.begin() + y},
                    .outer = {space.begin() + y, space.end()}};
  Variant& variant = schedule.variant;
  int width = natural_width(operands);
  while (space.front().size % width != 0) width /= 2;
  fit_variant_to_outputs(schedule, program, limits, width);

  const Space column{space[y]};
  Space others = space;
  others.erase(others.begin() + y);
  for (size_t operand = 0; operand < inputs; ++operand) {
    if (fastest_dim(space, operand) != y) continue;
    const int piece = kVectorBytes / element_size(operands[operand]->dtype);
    variant.modes[operand] = {
        .access = choose_mode(*operands[operand], operand, column, others, piece).access,
        .linear = is_linear(schedule.inner, operand),
        .transposed = true};
  }

  const int64_t plane_width = count_of(schedule.inner);
  const int64_t plane_height = space[y].size;
  for (variant.runs = tile_runs(program, variant.width); variant.runs > 0; variant.runs /= 2) {
    shape_tile(variant, plane_width, plane_height);
    if (variant.tile_height() < kVectorBytes ||
        shared_bytes(program, variant) > limits.shared_bytes ||
        tile_fill(variant, plane_width, plane_height) < kMinTileFill) {
      continue;
    }
    if (variant.width == 1) variant.groups_per_unit = roomy_groups_per_unit(program, variant);
    schedule.grid = {ceil_div(plane_width, variant.tile_width),
                     ceil_div(plane_height, variant.tile_height())};
    schedule.groups =
        schedule.grid[0] * schedule.grid[1] * (count_of(schedule.outer) / plane_height);
    return schedule;
  }
  return std::nullopt;
}

}  // namespace tk
