// Each step that must be in memory gets a cluster, after those that it loads, unless one that comes
// earlier can write it too. The cuts are further steps that must be. The cost model finds some in
// an earlier attempt. Each attempt adds its own where a cluster grows too large.

#include "fuse/partition.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "fuse/cuts.h"

namespace tk {
namespace {

// Each piece may take a launch. Beyond this many, the patched step is stored, and read as one.
constexpr size_t kMaxPieces = 8;

// Unless the edges come from this many calls, as in a sum of the gradients of slices. Storing the
// sum so far then takes one tensor, where its terms would take one each.
constexpr size_t kManyReaders = 4;

Region whole(const Step& step) {
  if (step.call() == nullptr) return Region::of(step.layout);
  const Program& own = step.call()->program();
  const Node& output = own.nodes[*step.call()->results[step.making.number].output];
  return Region::of(own.sizes, {.strides = output.operand.strides});
}

// Whether the two have their elements in the same places, and so are likely to share inputs.
bool lie_alike(const Step& a, const Step& b) {
  const auto is_contiguous = [](const Layout& layout) {
    return layout.is_dense() &&
           std::ranges::is_sorted(Region::of(layout).place.strides, std::greater{});
  };
  return a.device == b.device &&
         ((a.layout.sizes == b.layout.sizes && a.layout.strides == b.layout.strides) ||
          (a.layout.numel() == b.layout.numel() && is_contiguous(a.layout) &&
           is_contiguous(b.layout)));
}

class Partitioner {
 public:
  Partitioner(Steps steps, const std::vector<bool>& cuts, Partition& made)
      : steps_(steps), cuts_(cuts), made_(made), in_memory_(cuts) {
    made.clusters.clear();
    made.reached_limit = false;
    for (const StepPtr& step : steps) {
      stored_.push_back(step->is_input() || step->kind == Step::Kind::kBlank);
      if (step->is_input()) in_memory_[step->index] = true;
    }
  }

  // What was called before an update goes first, since it may read the old values.
  void run() && {
    int last_update = 0;
    for (const StepPtr& step : steps_) last_update = step->is_update() ? step->index : last_update;
    for (const bool first : {true, false}) {
      for (const StepPtr& step : steps_ | std::views::reverse) {
        if (step->wanted && first == (step->index < last_update && !step->is_update()))
          store(step->index);
      }
    }
  }

 private:
  using Growers = std::vector<Grower>;

  [[nodiscard]] bool is_due(int step) const {
    return !stored_[step] && !begun_[step] && (steps_[step]->wanted || cuts_[step]);
  }

  void mark_stored(int step) { stored_[step] = in_memory_[step] = true; }

  void store(int step) {
    if (stored_[step]) return;
    begun_[step] = true;
    write(step, step, 0);
    mark_stored(step);
  }

  // Writes all of `step`, `shift` bytes into the memory of `target`.
  void write(int step, int target, int64_t shift) {
    std::expected<Growers, Obstacle> growers;
    while (!(growers = grow_pieces(step, target, shift)) || store_loaded(*growers)) {
      if (growers) continue;
      const Step& patched = *steps_[step];
      if (patched.kind == Step::Kind::kPatched &&
          growers.error().kind != Obstacle::Kind::kTooLarge) {
        for (const Origin& layer : patched.sources)
          write(layer.step->index, target, shift + layer.offset);
        return;
      }
      const int cut = growers.error().step;
      TORCH_INTERNAL_ASSERT(cut >= 0 && !in_memory_[cut], "a chain cannot be partitioned");
      cuts_[cut] = in_memory_[cut] = true;
      made_.reached_limit |= growers.error().kind == Obstacle::Kind::kTooLarge;
    }
    if (step == target && growers->size() == 1 && growers->front().so_far().outputs.size() == 1 &&
        steps_[step]->call() != nullptr)
      add_alike(growers->front(), step);
    for (Grower& grower : *growers) {
      if (grower.so_far().outputs.empty()) continue;
      add_due_members(grower);
      made_.clusters.push_back(std::move(grower).finish());
    }
  }

  // A region is cut at the edges of the patches that it reads. Pieces of one shape share a cluster:
  // the two halves of a rotary embedding read the same elements.
  std::expected<Growers, Obstacle> grow_pieces(int step, int target, int64_t shift) const {
    std::vector<Region> pieces{whole(*steps_[step])};
    Growers growers;
    std::vector<DimVector> shapes;
    int patched = -1;
    std::set<int> readers;
    for (size_t next = 0; next < pieces.size();) {
      const Region piece = pieces[next];
      Grower alone(steps_, in_memory_, piece);
      if (auto written = alone.write(step, piece.place, target, shift); !written) {
        Obstacle& obstacle = written.error();
        if (obstacle.kind == Obstacle::Kind::kMisfit) obstacle.step = patched;
        readers.insert(obstacle.reader);
        if (pieces.size() == kMaxPieces && readers.size() >= kManyReaders && obstacle.reader >= 0)
          obstacle.step = obstacle.reader;
        if (obstacle.kind != Obstacle::Kind::kPieces || pieces.size() == kMaxPieces)
          return std::unexpected(std::move(obstacle));
        patched = obstacle.step;
        pieces[next] = obstacle.pieces[0];
        pieces.push_back(obstacle.pieces[1]);
        continue;
      }
      ++next;
      bool joined = alone.so_far().outputs.empty();
      for (size_t other = 0; other < growers.size() && !joined; ++other) {
        joined = shapes[other] == piece.sizes &&
                 try_write(growers[other], step, piece.place, target, shift, /*may_wait=*/true);
      }
      if (joined) continue;
      growers.push_back(std::move(alone));
      shapes.push_back(piece.sizes);
    }
    return growers;
  }

  // `may_wait` lets it load steps that are yet to be stored, if no more than it would alone.
  bool try_write(Grower& grower, int step, const Place& place, int target, int64_t shift,
                 bool may_wait) const {
    if (!grower.has_room_for_output()) return false;
    Grower tried = grower;
    if (!tried.write(step, place, target, shift) ||
        std::ranges::any_of(tried.so_far().members, [&](const Member& member) {
          return member.loaded && !stored_[member.step] && !(may_wait && in_memory_[member.step]) &&
                 !loads(grower, member.step);
        }))
      return false;
    grower = std::move(tried);
    return true;
  }

  static bool loads(const Grower& grower, int step) {
    return std::ranges::any_of(grower.so_far().members, [&](const Member& member) {
      return member.loaded && member.step == step;
    });
  }

  // Says whether there were any to store.
  bool store_loaded(const Growers& growers) {
    std::set<int, std::greater<>> missing;
    for (const Grower& grower : growers) {
      for (const Member& member : grower.so_far().members) {
        if (member.loaded && !stored_[member.step]) missing.insert(member.step);
      }
    }
    for (const int step : missing) store(step);
    return !missing.empty();
  }

  void add_alike(Grower& grower, int step) {
    const Step& root = *steps_[step];
    for (int other = static_cast<int>(steps_.size()) - 1;
         other >= 0 && grower.has_room_for_output(); --other) {
      if (!is_due(other) || steps_[other]->call() == nullptr || !lie_alike(root, *steps_[other]))
        continue;
      Place place = whole(root).place;
      for (int64_t& stride : place.strides)
        stride =
            stride / element_size(root.layout.dtype) * element_size(steps_[other]->layout.dtype);
      try_write(grower, other, place, other, 0, /*may_wait=*/false);
    }
  }

  void add_due_members(Grower& grower) {
    const Cluster& cluster = grower.so_far();
    for (const Output& output : cluster.outputs) {
      if (is_due(output.buffer)) mark_stored(output.buffer);
    }
    for (int member = 0; member < std::ssize(cluster.members); ++member) {
      const int step = cluster.members[member].step;
      if (is_due(step) && grower.write_whole(member)) mark_stored(step);
    }
  }

  Steps steps_;
  std::vector<bool> cuts_;
  Partition& made_;
  std::vector<bool> in_memory_;  // or to be
  std::vector<bool> begun_ = std::vector<bool>(steps_.size());
  std::vector<bool> stored_;
};

// Whether no old value is read once it may have been overwritten. A kernel reads an element before
// it writes that element, but a reduction may write one output in an earlier launch than another.
bool can_write_in_place(const Step& update, Steps steps, std::span<const Cluster> clusters) {
  bool written = false;
  for (const Cluster& cluster : clusters) {
    const auto writes = [&](const Output& output) { return output.buffer == update.index; };
    written |= std::ranges::any_of(cluster.outputs, writes);
    for (const Member& member : cluster.members) {
      const Step& read = *steps[member.step];
      if (!written || !overwrites(update, read)) continue;
      const auto is_same_element = [&](const Output& output) {
        return writes(output) && output.place == member.place;
      };
      if (member.node < 0 || read.input->address != update.input->address ||
          read.layout.dtype != update.layout.dtype ||
          std::ranges::none_of(cluster.outputs, is_same_element) ||
          (cluster.program.reduced.any() && cluster.outputs.size() > 1))
        return false;
    }
  }
  return true;
}

}  // namespace

Partition partition(Steps steps) {
  std::vector<bool> cuts(steps.size());
  Partition made{.staged = cuts};
  cut_after_contractions(steps, cuts);
  Partitioner(steps, cuts, made).run();
  while (add_cuts(steps, made.clusters, cuts)) Partitioner(steps, cuts, made).run();

  const std::vector<bool> all(steps.size(), true);
  const size_t computing = made.clusters.size();
  for (const StepPtr& step : steps) {
    if (!step->wanted || !step->is_update() ||
        can_write_in_place(*step, steps, std::span(made.clusters).first(computing)))
      continue;
    made.staged[step->index] = true;
    const Region region = Region::of(step->layout);
    Grower copy(steps, all, region);
    copy.write(step->index, region.place, static_cast<int>(steps.size()) + step->index, 0).value();
    made.clusters.push_back(std::move(copy).finish());
  }
  return made;
}

}  // namespace tk
