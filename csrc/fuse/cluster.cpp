#include "fuse/cluster.h"

#include <c10/util/ScopeExit.h>

#include <algorithm>

namespace tk {
namespace {

// Beyond these a kernel runs out of registers, and is slow to compile.
constexpr int64_t kMaxCalls = 48;
constexpr int64_t kMaxSources = 14;
constexpr size_t kMaxOutputs = 6;

// A kernel computes the chain before each of its stages anew. A norm's gradient has this many sums.
constexpr size_t kMaxReducers = 4;

const Node& output_of(const Step& step) {
  return step.call()->program().nodes[*step.call()->results[step.making.number].output];
}

// For each dim of a program, its stride among the terms of a row, in the order of memory.
DimVector row_strides(const Program& own) {
  DimVector strides(own.sizes.size());
  int64_t stride = 1;
  for (const size_t dim : select(own, reading_order(own), /*reduced=*/true))
    strides[dim] = std::exchange(stride, stride * own.sizes[dim]);
  return strides;
}

// A result that has one element per row does not tell the terms apart, so they get digits above all
// of its own. They run along the dims that it is broadcast along, or else along new ones.
std::optional<DimMask> rows_beside(Grid& grid, const Program& own, DimVector& weights,
                                   Place& place) {
  int64_t span = 1;
  for (size_t dim = 0; dim < weights.size(); ++dim)
    span = std::max(span, weights[dim] * own.sizes[dim]);
  DimMask rows = grid.free_dims(place);
  const bool adds = rows.none();
  const DimVector terms = row_strides(own);
  for (size_t dim = 0; dim < weights.size(); ++dim) {
    if (terms[dim] == 0) continue;
    weights[dim] = span * terms[dim];
    if (adds) rows.set(grid.add_dim(own.sizes[dim], terms[dim]));
  }
  grid.extend(place.strides);
  int64_t length = 1;
  for (const size_t dim : grid.in_order(rows))
    place.strides[dim] = span * std::exchange(length, length * grid.sizes()[dim]);
  return length == own.reduced_numel() ? std::optional(rows) : std::nullopt;
}

// Of a result that has every term, as a softmax does. Each row must be there whole, and once.
std::optional<DimMask> rows_within(Grid& grid, const Program& own, const DimVector& weights,
                                   const Place& place) {
  DimVector between = weights;
  for (size_t dim = 0; dim < between.size(); ++dim) between[dim] *= own.reduced[dim] ? 0 : 1;
  const auto term = grid.follow(place, own.sizes, weights, row_strides(own));
  const auto row = grid.follow(place, own.sizes, weights, between);
  if (!term || !row || grid.free_dims(place).any() || !grid.covers(*term, own.reduced_numel()))
    return std::nullopt;
  const DimMask rows = grid.free_dims(*row);
  return (rows ^ grid.free_dims(*term)).count() == grid.sizes().size() ? std::optional(rows)
                                                                       : std::nullopt;
}

bool reduces(const Step& step) { return step.call()->program().reduced_numel() > 1; }

int constants_of(Steps steps) {
  size_t count = 0;
  for (const StepPtr& step : steps) count += step->making.constants.size();
  return static_cast<int>(count);
}

// Of the step's call, if it is among `steps`.
std::optional<int> result_of(const Step& step, int number, Steps steps) {
  if (number == step.making.number) return step.index;
  const auto found = std::ranges::find_if(steps, [&](const StepPtr& other) {
    return other->call() != nullptr && other->call_id() == step.call_id() &&
           other->making.number == number;
  });
  return found != steps.end() ? std::optional((*found)->index) : std::nullopt;
}

}  // namespace

int64_t Cluster::count(const Place& place) const {
  return c10::multiply_integers(Region::of(program.sizes, place).sizes);
}

std::expected<void, Obstacle> Grower::write(int step, const Place& place, int buffer,
                                            int64_t shift) {
  written_ = place;
  const Grown member = grow(step, place, /*forced=*/step == buffer);
  if (!member) return std::unexpected(member.error());
  if (steps_[cluster_.members[*member].step]->kind != Step::Kind::kBlank)
    add_output(*member, buffer, {place.start + shift, place.strides});
  return {};
}

bool Grower::write_whole(int member) {
  const Member& whole = cluster_.members[member];
  const DimMask free = grid_.free_dims(whole.place);
  if (whole.loaded || !has_room_for_output() || (free.any() && free != grid_.reduced) ||
      !grid_.covers(whole.place, steps_[whole.step]->layout.numel()))
    return false;
  add_output(member, whole.step, whole.place);
  return true;
}

bool Grower::has_room_for_output() const { return cluster_.outputs.size() < kMaxOutputs; }

void Grower::add_output(int member, int buffer, Place place) {
  cluster_.program.add_output(cluster_.members[member].node,
                              {.buffer = buffer,
                               .misalignment = steps_[buffer % steps_.size()]->misalignment(),
                               .offset = place.start,
                               .strides = place.strides});
  cluster_.outputs.push_back({member, buffer, std::move(place)});
}

Cluster Grower::finish() && {
  for (Node& node : cluster_.program.nodes) {
    if (node.has_operand()) grid_.extend(node.operand.strides);
  }
  for (Member& member : cluster_.members) grid_.extend(member.place.strides);
  for (Output& output : cluster_.outputs) grid_.extend(output.place.strides);
  cluster_.program.sizes = grid_.sizes();
  cluster_.program.reduced = grid_.reduced;
  return std::move(cluster_);
}

Grower::Grown Grower::grow(int index, Place place, bool forced) {
  grid_.extend(place.strides);
  for (int known = 0; known < std::ssize(cluster_.members); ++known) {
    Member& member = cluster_.members[known];
    if (member.step != index || member.node < 0 || (forced && member.loaded)) continue;
    grid_.extend(member.place.strides);
    if (member.place != place) continue;
    member.incidental = false;
    return known;
  }
  const Step& step = *steps_[index];
  if (step.kind == Step::Kind::kBlank) {
    const int node = cluster_.program.add({.kind = Node::Kind::kConstant,
                                           .dtype = step.layout.dtype,
                                           .constant = constants_of(steps_)});
    return add({.step = index, .place = std::move(place), .incidental = true, .node = node});
  }
  if ((*in_memory_)[index] && !forced) return load(index, std::move(place));
  if (step.kind == Step::Kind::kPatched) return grow_patched(index, std::move(place), forced);

  const std::optional<Fit> fitted = fit(step, place);
  if (!fitted && forced) return std::unexpected(Obstacle{});
  if (!fitted) return load(index, std::move(place));
  grid_ = fitted->grid;
  reducers_ += reduces(step) ? 1 : 0;
  contracts_ |= reduces(step) && step.call()->contracts;
  Grown member = splice(index, *fitted);
  if (member || forced) return member;
  Obstacle& obstacle = member.error();
  if (obstacle.step < 0) obstacle.step = index;
  if (obstacle.reader < 0) obstacle.reader = index;
  return member;
}

Grower::Grown Grower::grow_patched(int index, Place place, bool forced) {
  const Origin& base = steps_[index]->sources[0];
  const Origin& patch = steps_[index]->sources[1];
  const Grid::Side side = grid_.side_of(place, patch.step->layout, patch.offset);
  using enum Grid::Side::Kind;
  if (side.kind == kOutside) return grow(base.step->index, std::move(place), /*forced=*/false);
  if (side.kind == kInside) {
    place.start -= patch.offset;
    return grow(patch.step->index, std::move(place), /*forced=*/false);
  }
  if (side.kind == kUnknown || grid_.reduced[side.dim]) {
    if (forced) return std::unexpected(Obstacle{});
    return load(index, std::move(place));
  }
  grid_.extend(written_.strides);
  Obstacle obstacle{.kind = Obstacle::Kind::kPieces, .step = index};
  DimVector sizes = grid_.sizes();
  sizes[side.dim] = side.at;
  obstacle.pieces.push_back(Region::of(sizes, written_));
  sizes[side.dim] = grid_.sizes()[side.dim] - side.at;
  written_.start += side.at * written_.strides[side.dim];
  obstacle.pieces.push_back(Region::of(sizes, written_));
  return std::unexpected(std::move(obstacle));
}

int Grower::load(int index, Place place) {
  const Step& step = *steps_[index];
  const int node =
      cluster_.program.add_input(step.layout.dtype, {.buffer = index,
                                                     .misalignment = step.misalignment(),
                                                     .offset = place.start,
                                                     .strides = place.strides});
  return add({.step = index, .place = std::move(place), .loaded = true, .node = node});
}

int Grower::add(Member member) {
  cluster_.members.push_back(std::move(member));
  return static_cast<int>(cluster_.members.size()) - 1;
}

std::optional<Grower::Fit> Grower::fit(const Step& step, const Place& place) const {
  const Call& call = *step.call();
  const Program& own = call.program();
  Fit fitted{.grid = grid_};
  Grid& grid = fitted.grid;
  DimVector weights = output_of(step).operand.strides;
  Place walked = place;
  if (reduces(step)) {
    // A contraction's kernel forms no other total, and must form each of its own just once.
    if (reducers_ >= (contracts_ || call.contracts ? 1 : kMaxReducers) ||
        (call.contracts &&
         (grid.free_dims(place).any() || !grid.covers(place, step.layout.numel()))))
      return std::nullopt;
    const auto rows = own.per_row(output_of(step)) ? rows_beside(grid, own, weights, walked)
                                                   : rows_within(grid, own, weights, place);
    if (!rows || (grid.reduced.any() && grid.reduced != *rows)) return std::nullopt;
    grid.reduced = *rows;
  }
  for (const Node& node : own.nodes) {
    if (!node.has_operand()) continue;
    auto followed = grid.follow(walked, own.sizes, weights, node.operand.strides);
    if (!followed) return std::nullopt;
    fitted.places.push_back(std::move(*followed));
  }
  return fitted;
}

// Adds the call's program to the cluster's. Each of its results becomes a member.
Grower::Grown Grower::splice(int index, const Fit& fit) {
  const Step& step = *steps_[index];
  const auto leave = c10::make_scope_exit([this, depth = depth_++] { depth_ = depth; });
  const int first_constant = constants_of(steps_.first(index));

  const size_t members_before = cluster_.members.size();
  Member made;
  c10::SmallVector<Member, 1> results;
  c10::SmallVector<int, 16> renumbered;
  auto place = fit.places.begin();
  for (Node node : step.call()->program().nodes) {
    for (int& argument : node.arguments) argument = renumbered[argument];
    if (node.kind == Node::Kind::kConstant) node.constant += first_constant;
    if (node.kind == Node::Kind::kOutput) {
      const int number = node.operand.buffer - static_cast<int>(step.sources.size());
      renumbered.push_back(node.arguments.front());
      if (const auto other = result_of(step, number, steps_))
        results.push_back({.step = *other, .place = *place, .node = renumbered.back()});
      ++place;
    } else if (node.is_source()) {
      const Grown source = splice_source(step, std::move(node), *place++, made);
      if (!source) return source;
      if (auto obstacle = excess()) return std::unexpected(std::move(*obstacle));
      renumbered.push_back(*source);
    } else {
      renumbered.push_back(cluster_.program.add(std::move(node)));
    }
  }
  int asked = 0;
  const auto cone = static_cast<int>(cluster_.members.size() - members_before) + 1;
  for (Member& member : results) {
    member.reads = made.reads;
    member.incidental = member.step != index;
    member.cone = member.incidental || depth_ == 1 ? 0 : cone;
    const bool is_asked = !member.incidental;
    const int added = add(std::move(member));
    if (is_asked) asked = added;
  }
  return asked;
}

// Gives the node that stands for one of a call's sources.
Grower::Grown Grower::splice_source(const Step& step, Node node, Place place, Member& reader) {
  const int argument = node.operand.buffer;
  const Origin* const origin = argument >= 0 ? &step.sources[argument] : nullptr;
  if (node.operand.reach > 0) node.operand.reach -= place.start;
  place.start += node.operand.offset + (origin != nullptr ? origin->offset : 0);
  if (node.kind == Node::Kind::kInput) {
    const Grown member = grow(origin->step->index, std::move(place), /*forced=*/false);
    if (!member) return member;
    reader.reads.push_back({argument, *member});
    return cluster_.members[*member].node;
  }
  grid_.extend(place.strides);
  node.operand.offset = place.start;
  node.operand.strides = place.strides;
  if (origin != nullptr) {
    node.operand.buffer = origin->step->index;
    node.operand.misalignment = origin->step->misalignment();
    reader.reads.push_back(
        {argument, add({.step = origin->step->index, .place = std::move(place), .loaded = true})});
  }
  for (int known = 0; known < std::ssize(cluster_.program.nodes); ++known) {
    Node& other = cluster_.program.nodes[known];
    if (other.is_source()) grid_.extend(other.operand.strides);
    if (other == node) return known;
  }
  return cluster_.program.add(std::move(node));
}

// It names the member that takes the most with it, if that is much. Otherwise the members are
// spread along the path to here, and the innermost call on it is named instead.
std::optional<Obstacle> Grower::excess() const {
  const auto& members = cluster_.members;
  if (std::ranges::count(members, false, &Member::loaded) < kMaxCalls &&
      std::ranges::count_if(cluster_.program.nodes, &Node::is_source) <= kMaxSources)
    return std::nullopt;
  const Member& largest = *std::ranges::max_element(members, {}, &Member::cone);
  const bool is_outermost = depth_ == 1;
  if (is_outermost && largest.cone == 0 && cluster_.outputs.empty()) return std::nullopt;
  const bool names = largest.cone > 0 && (is_outermost || largest.cone * 4 >= std::ssize(members));
  return Obstacle{.kind = Obstacle::Kind::kTooLarge, .step = names ? largest.step : -1};
}

}  // namespace tk
