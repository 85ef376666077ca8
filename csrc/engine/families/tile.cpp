#include <algorithm>

#include "engine/access.h"
#include "engine/families/families.h"

namespace tk {
namespace {

// At least a cache line on a side. Tiles of bytes in vectors get twice that.
constexpr int kTileSide = 64;

// Below this a transposed dim gives a tile too little to coalesce, and the caches serve as well.
constexpr int64_t kMinTileSide = 8;

// Tiles less full than this lose to a gather.
constexpr double kMinTileFill = 0.35;

struct Tile {
  int width = 0;
  int height = 0;
};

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

// See tile_words() in the kernel.
int shared_words(const Program& program, const Variant& variant, Tile tile) {
  const auto operands = program.operands();
  int bytes = 0;
  for (size_t operand = 0; operand < operands.size(); ++operand) {
    if (!variant.modes[operand].staged) continue;
    bytes += (variant.group_elements() * element_size(operands[operand]->dtype)) +
             (tile.width / variant.width * kVectorBytes);
  }
  return bytes / 4;
}

// The share of the tiles' area that a plane covers.
double fill(Tile tile, int64_t width, int64_t height) {
  return static_cast<double>(width * height) /
         static_cast<double>(round_up(width, tile.width) * round_up(height, tile.height));
}

// Square tiles coalesce best, so another shape must be clearly fuller to be chosen.
Tile shape_tile(const Variant& variant, int64_t width, int64_t height) {
  constexpr double kClearlyFuller = 1.2;
  const int square = variant.width == kVectorBytes ? 2 * kTileSide : kTileSide;
  Tile best{square, variant.group_elements() / square};
  for (const int side : {square / 2, square * 2, square / 4, square * 4}) {
    const Tile other{side, variant.group_elements() / side};
    const bool possible = other.height >= kVectorBytes && side <= variant.threads * variant.width;
    if (possible && fill(other, width, height) > kClearlyFuller * fill(best, width, height))
      best = other;
  }
  return best;
}

}  // namespace

std::optional<Schedule> schedule_tile(const Program& program, const Limits& limits) {
  if (is_small(program, limits) || program.computes_addresses()) return std::nullopt;
  const auto operands = program.operands();
  const Space space = make_space(program, order_of(program, program.main_operand()));
  const auto fastest_input_dim = [&](size_t operand) {
    return operands[operand]->kind == Node::Kind::kInput ? fastest_dim(space, operand) : 0;
  };
  size_t y = 0;
  for (size_t operand = 0; operand < operands.size() && y == 0; ++operand) {
    if (space[fastest_input_dim(operand)].size >= kMinTileSide) y = fastest_input_dim(operand);
  }
  if (y == 0) return std::nullopt;

  Schedule schedule{.variant = {.family = "tile"},
                    .inner = {space.begin(), space.begin() + y},
                    .outer = {space.begin() + y, space.end()}};
  Variant& variant = schedule.variant;
  int width = natural_width(program, operands);
  while (space.front().size % width != 0) width /= 2;
  fit_variant_to_outputs(schedule, program, limits, width, RowEnds::kRagged);

  const Space column{space[y]};
  Space others = space;
  others.erase(others.begin() + y);
  for (size_t operand = 0; operand < operands.size(); ++operand) {
    if (fastest_input_dim(operand) != y) continue;
    const int piece = kVectorBytes / element_size(operands[operand]->dtype);
    variant.modes[operand] = {
        .access = choose_mode(*operands[operand], operand, column, others, piece).access,
        .linear = is_linear(schedule.inner, operand),
        .staged = true};
  }

  const int64_t plane_width = count_of(schedule.inner);
  const int64_t plane_height = space[y].size;
  for (variant.runs = tile_runs(program, variant.width); variant.runs > 0; variant.runs /= 2) {
    const Tile tile = shape_tile(variant, plane_width, plane_height);
    variant.shared_words = shared_words(program, variant, tile);
    if (tile.height < kVectorBytes || 4 * variant.shared_words > limits.shared_bytes ||
        fill(tile, plane_width, plane_height) < kMinTileFill) {
      continue;
    }
    if (variant.width == 1) variant.groups_per_unit = roomy_groups_per_unit(program, variant);
    variant.defines = {{"TILE_WIDTH", tile.width}, {"TILE_HEIGHT", tile.height}};
    const int64_t across = ceil_div(plane_width, tile.width);
    const int64_t down = ceil_div(plane_height, tile.height);
    schedule.pass_divisor("tiles_across", across);
    schedule.pass_divisor("tiles_down", down);
    schedule.groups = across * down * (count_of(schedule.outer) / plane_height);
    return schedule;
  }
  return std::nullopt;
}

}  // namespace tk
