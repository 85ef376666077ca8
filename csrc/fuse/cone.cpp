#include "fuse/cone.h"

#include <c10/util/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <numeric>

namespace tk {
namespace {

// Up to this many steps stay together, since unrelated results of one shape can share a launch.
constexpr size_t kSmallCone = 64;

void put_in_order(std::vector<StepPtr>& steps) {
  const auto rank = [](const StepPtr& step) { return std::pair(!step->is_input(), step->id); };
  std::ranges::sort(steps, {}, rank);
  for (int index = 0; index < std::ssize(steps); ++index) steps[index]->index = index;
}

class Unions {
 public:
  explicit Unions(size_t count) : parents_(count) { std::ranges::iota(parents_, 0); }

  int find(int item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }

  void join(int a, int b) { parents_[find(a)] = find(b); }

 private:
  std::vector<int> parents_;
};

// An input joins its readers unless it is broadcast to them, as a learning rate is.
Unions parts_of(Steps cone) {
  Unions parts(cone.size());
  ska::flat_hash_map<const Hold*, int> updates;
  for (const StepPtr& step : cone) {
    if (step->is_update()) updates.emplace(step->input->hold.get(), step->index);
  }
  for (const StepPtr& step : cone) {
    for (const Origin& source : step->sources) {
      if (!source.step) continue;
      const Step& read = *source.step;
      if (!read.is_input() || read.layout.numel() >= step->layout.numel())
        parts.join(step->index, read.index);
      const auto update = read.is_input() ? updates.find(read.input->hold.get()) : updates.end();
      if (update != updates.end()) parts.join(step->index, update->second);
    }
    for (const auto& sibling : step->siblings) {
      if (const StepPtr other = sibling.lock(); other && !other->is_input())
        parts.join(step->index, other->index);
    }
  }
  return parts;
}

}  // namespace

Cone::Cone(std::vector<StepPtr> tips) {
  steps_.reserve(tips.size() + (kSmallCone / 2));
  const auto meet = [&](const StepPtr& step) {
    if (std::exchange(step->index, 0) < 0) steps_.push_back(step);
  };
  std::ranges::for_each(tips, meet);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows
  for (size_t next = 0; next < steps_.size(); ++next) {
    const Step& step = *steps_[next];
    for (const Origin& source : step.sources) {
      if (!source.step) continue;
      meet(source.step);
      ++source.step->readers;
    }
    for (const auto& sibling : step.siblings) {
      if (const StepPtr other = sibling.lock(); other && !other->is_input()) meet(other);
    }
  }
  put_in_order(steps_);
}

Cone::~Cone() {
  for (const StepPtr& step : steps_) {
    step->index = -1;
    step->readers = 0;
    step->wanted = step->stored = false;
    step->memory.clear();
  }
}

void for_each_part(Steps cone, c10::function_ref<void(Steps)> visit) {
  if (cone.size() <= kSmallCone) return visit(cone);
  Unions unions = parts_of(cone);
  std::vector<std::vector<StepPtr>> parts;
  ska::flat_hash_map<int, size_t> places;
  for (const StepPtr& step : cone) {
    if (step->is_input()) continue;
    const auto [place, is_new] = places.emplace(unions.find(step->index), parts.size());
    if (is_new) parts.emplace_back();
    parts[place->second].push_back(step);
  }
  for (const StepPtr& step : cone) step->index = -1;
  for (std::vector<StepPtr>& part : parts) {
    for (size_t index = part.size(); index-- > 0;) {
      for (const Origin& source : part[index]->sources) {
        if (source.step && source.step->is_input() && std::exchange(source.step->index, 0) < 0)
          part.push_back(source.step);
      }
    }
    put_in_order(part);
    visit(part);
    for (const StepPtr& step : part) step->index = -1;
  }
}

}  // namespace tk
