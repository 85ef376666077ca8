#include "fuse/reprise.h"

#include <algorithm>

#include "fuse/cone.h"
#include "fuse/cuts.h"
#include "fuse/deferred.h"

namespace tk {
namespace {

// A gradient's kernel has room for this much of the forward pass beside its own arithmetic.
constexpr int kMaxRepriseCost = 24;
constexpr size_t kMaxRepriseSteps = 40;
constexpr size_t kMaxLeaves = 12;

// A leaf that is less than this share of its storage would be all that keeps the rest alive.
constexpr int64_t kThinSlice = 4;

// Keeping this much costs less than the launch that would store a result.
constexpr int64_t kTinyBytes = 8 * 1024;

// What a step would be computed from: the steps that are, or will be, in memory.
class Leaves {
 public:
  explicit Leaves(const Step& step) { fits_ = add_sources(step); }

  /// Whether they and the way from them are cheap enough.
  [[nodiscard]] bool fit() const { return fits_; }
  [[nodiscard]] std::span<const Step* const> steps() const { return leaves_; }

 private:
  bool add_sources(const Step& step) {
    cost_ += cost_of(step);
    inner_.push_back(&step);
    if (cost_ > kMaxRepriseCost || inner_.size() > kMaxRepriseSteps ||
        (step.call() != nullptr && step.call()->program().reduced_numel() > 1))
      return false;
    return std::ranges::all_of(step.sources, [&](const Origin& source) {
      const Step* const read = source.step.get();
      if (read == nullptr || std::ranges::contains(inner_, read) ||
          std::ranges::contains(leaves_, read))
        return true;
      if (!read->is_input() && !read->wanted) return add_sources(*read);
      leaves_.push_back(read);
      const bool is_overwritten =
          read->is_input() && read->input->hold && read->input->hold->tripwire->writes();
      return leaves_.size() <= kMaxLeaves && !is_overwritten;
    });
  }

  c10::SmallVector<const Step*, 16> inner_;
  c10::SmallVector<const Step*, 8> leaves_;
  int cost_ = 0;
  bool fits_ = false;
};

// The memory that a leaf would keep from being freed.
int64_t bytes_kept_by(const Step& leaf, bool at_end) {
  const c10::Storage& storage =
      leaf.input && leaf.input->hold ? leaf.input->hold->storage : leaf.storage;
  const int64_t own =
      std::min(leaf.layout.bytes(), leaf.layout.numel() * element_size(leaf.layout.dtype));
  if (!storage) return own > kTinyBytes ? own : 0;
  const auto all = static_cast<int64_t>(storage.nbytes());
  if (storage.use_count() == 1 || own * kThinSlice < all) return all;
  return at_end ? 0 : own;
}

StepPtr frozen(const Step& step, Reprise::Copies& copies) {
  if (const auto known = copies.find(&step); known != copies.end()) return known->second;
  const StepPtr copy = copy_of(step);
  for (const Origin& source : step.sources)
    copy->sources.push_back({source.step ? frozen(*source.step, copies) : nullptr, source.offset});
  if (step.is_input()) {
    copy->input = step.input;
    if (step.input->hold) {
      copy->input->hold = std::make_shared<Hold>(step.input->hold->storage);
      copy->version = step.version.frozen();
    }
  }
  return copies[&step] = copy;
}

// A copy that can be computed.
StepPtr thawed(const Step& step, Reprise::Copies& copies) {
  if (const auto known = copies.find(&step); known != copies.end()) return known->second;
  const StepPtr copy = copy_of(step);
  for (const Origin& source : step.sources)
    copy->sources.push_back({source.step ? thawed(*source.step, copies) : nullptr, source.offset});
  if (step.is_input()) step.check_unchanged();
  copy->input = step.input;
  return copies[&step] = copy;
}

void gather(const Step& step, std::vector<const Step*>& steps) {
  if (std::ranges::contains(steps, &step)) return;
  steps.push_back(&step);
  for (const Origin& source : step.sources) {
    if (source.step) gather(*source.step, steps);
  }
}

}  // namespace

std::vector<Step*> choose_reprises(std::span<Step* const> saved, bool at_end) {
  std::vector<Step*> chosen;
  std::vector<const Step*> kept;  // leaves that are paid for
  for (Step* const step : saved) {
    const Leaves leaves(*step);
    int64_t bytes = 0;
    for (const Step* leaf : leaves.steps())
      bytes += std::ranges::contains(kept, leaf) ? 0 : bytes_kept_by(*leaf, at_end);
    if (leaves.fit() && bytes <= step->layout.bytes()) {
      chosen.push_back(step);
      kept.append_range(leaves.steps());
    } else {
      step->wanted = true;
      kept.push_back(step);
    }
  }
  return chosen;
}

void Reprise::take_over(Step& step, const Setting& setting, Copies& copies) {
  const auto reprise = std::make_shared<Reprise>();
  reprise->setting_ = {.find_backend = setting.find_backend, .stream = setting.stream};
  reprise->storage_ = step.storage.getWeakStorageImpl();
  reprise->value_ = frozen(step, copies);
  std::vector<const Step*> steps;
  gather(*reprise->value_, steps);
  const std::scoped_lock lock(reprise->mutex_);
  for (const Step* leaf : steps) {
    if (!leaf->input || !leaf->input->hold) continue;
    reprise->tripwires_.emplace_back(leaf->input->hold->storage.unsafeGetStorageImpl(), reprise);
    reprise->tripwires_.emplace_back(leaf->version.counter(), reprise);
  }
  hand_to(step.storage, reprise);
}

StepPtr Reprise::replay(c10::function_ref<StepPtr(const Step&)> replay) {
  const std::scoped_lock lock(mutex_);
  return value_ ? replay(*value_) : nullptr;
}

void Reprise::demand(const c10::Storage& storage) {
  StepPtr value;  // outlives the lock
  const std::scoped_lock lock(mutex_);
  if (!value_) return;
  Copies copies;
  const Cone cone({thawed(*value_, copies)});
  Step& last = *copies[value_.get()];
  last.wanted = true;
  if (const auto failure = compute_wanted(cone.steps(), setting_))
    std::rethrow_exception(failure->exception);
  publish(storage, std::move(last.memory));
  tripwires_.clear();
  value = std::move(value_);
}

void Reprise::flush_quietly(std::string_view /*reason*/) noexcept {
  const c10::Storage storage(storage_->lock());
  try {
    if (storage) demand(storage);
  } catch (const std::exception& error) {
    StepPtr value;  // outlives the lock
    const std::scoped_lock lock(mutex_);
    if (value_) poison(storage, Failure::of(error).message);
    tripwires_.clear();
    value = std::move(value_);
  }
}

}  // namespace tk
