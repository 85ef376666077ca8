#pragma once

#include <expected>

#include "fuse/grid.h"
#include "fuse/step.h"

namespace tk {

/// A step as one cluster sees it. A step that is read in two places is two members.
struct Member {
  struct Read {
    int argument = 0;
    int member = 0;

    bool operator==(const Read&) const = default;
  };

  int step = 0;
  Place place;
  bool loaded = false;      ///< Read from memory, rather than computed.
  bool incidental = false;  ///< Computed only because another result of its call is.
  c10::SmallVector<Read, 3> reads;
  int node =
      -1;        ///< Its value in the cluster's program, unless it is loaded at computed addresses.
  int cone = 0;  ///< How many members were added for its sake.

  bool operator==(const Member&) const = default;
};

/// A member that is written to memory: to a step's own, or to where it lies in a patched one.
struct Output {
  int member = 0;
  int buffer = 0;
  Place place;

  bool operator==(const Output&) const = default;
};

/// Steps that run as one program. Its buffers are numbered as the steps are, and then once more,
/// for the memory that each update is of. Its constants are those of all steps in turn, and a 0.
struct Cluster {
  Program program;
  std::vector<Member> members;  ///< Each after those that it reads.
  c10::SmallVector<Output, 2> outputs;

  bool operator==(const Cluster&) const = default;

  /// How many indices a place has, leaving out the dims along which it is broadcast.
  [[nodiscard]] int64_t count(const Place& place) const;
};

/// Why a cluster cannot be what it was asked to.
struct Obstacle {
  enum class Kind : uint8_t {
    kPieces,    ///< The patched `step` has an edge within the region, which is now in `pieces`.
    kTooLarge,  ///< It would do if `step` were loaded.
    kMisfit,    ///< The step that it is to write cannot be computed in that region.
  };

  Kind kind = Kind::kMisfit;
  int step = -1;
  int reader = -1;  ///< kPieces: the call that reads the step, unless that is an output.
  c10::SmallVector<Region, 0> pieces;
};

/// Grows a cluster from its outputs, back through their sources. It stops at a step that is in
/// memory, and at one that does not fit: a reduction along other dims than the cluster's, say.
class Grower {
 public:
  /// `in_memory` tells, for each step, whether it is to be loaded.
  Grower(Steps steps, const std::vector<bool>& in_memory, const Region& region)
      : steps_(steps), in_memory_(&in_memory), grid_(region) {}

  /// Writes a region of `step`, which has the sizes of the first, `shift` bytes further on in
  /// `buffer`. A step is computed for its own buffer, even if it is to be loaded elsewhere. The
  /// Grower is of no more use after a failure.
  std::expected<void, Obstacle> write(int step, const Place& place, int buffer, int64_t shift);

  /// Also writes a member to its own step's memory, if each element is visited once. Says whether.
  bool write_whole(int member);

  [[nodiscard]] const Cluster& so_far() const { return cluster_; }
  [[nodiscard]] bool has_room_for_output() const;
  Cluster finish() &&;

 private:
  using Grown = std::expected<int, Obstacle>;

  /// A call in the grid: where each node of its program that has an operand lies.
  struct Fit {
    Grid grid;
    std::vector<Place> places;
  };

  Grown grow(int index, Place place, bool forced);
  Grown grow_patched(int index, Place place, bool forced);
  int load(int index, Place place);
  int add(Member member);
  [[nodiscard]] std::optional<Fit> fit(const Step& step, const Place& place) const;
  Grown splice(int index, const Fit& fit);
  Grown splice_source(const Step& step, Node node, Place place, Member& reader);
  [[nodiscard]] std::optional<Obstacle> excess() const;
  void add_output(int member, int buffer, Place place);

  Steps steps_;
  const std::vector<bool>* in_memory_;
  Grid grid_;
  Cluster cluster_;
  Place written_;  // by the output that is being grown
  int depth_ = 0;  // of the calls that are being spliced
  size_t reducers_ = 0;
  bool contracts_ = false;
};

}  // namespace tk
