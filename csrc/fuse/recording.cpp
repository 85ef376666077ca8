#include "fuse/recording.h"

#include <ATen/EmptyTensor.h>
#include <c10/core/CPUAllocator.h>

#include "fuse/deferred.h"
#include "fuse/tiles.h"
#include "ops/execute.h"

namespace tk {
namespace {

// Longer chains are split. Beyond these a kernel runs out of registers, and is slow to compile.
constexpr size_t kMaxCalls = 48;
constexpr size_t kMaxInputs = 12;

// A group's dims are its result's and its sum's, and must fit a DimMask.
constexpr size_t kMaxFusedRank = 16;

bool always(const Call& /*call*/) { return true; }

c10::Storage empty_storage(const Call& call, Backend* backend) {
  const size_t bytes =
      at::detail::computeStorageNbytes(call.sizes, call.strides, element_size(call.dtype));
  return {c10::Storage::use_byte_size_t(), bytes, c10::DataPtr(nullptr, call.device),
          backend != nullptr ? &backend->allocator() : c10::GetCPUAllocator(), /*resizable=*/true};
}

// Unlike tensor.storage(), this does not ask for the data.
const c10::Storage& storage_of(const at::Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->unsafe_storage();
}

bool is_held(const Step& step) { return !step.computed && step.storage.use_count() > 1; }

c10::Device device_of(const Group& group, std::span<const Step> steps) {
  return steps[group.members[group.outputs.front()].step].call->device;
}

std::string summary(const Group& group, std::span<const Step> steps,
                    const std::optional<Plan>& plan) {
  std::string names;
  for (const Member& member : group.members) {
    if (!member.loaded)
      names += (names.empty() ? "" : ", ") + steps[member.step].call->overload->name;
  }
  if (!plan) return "tiles: " + names;
  const size_t launches = plan->launch_count();
  return launches == 1 ? "kernel: " + names : c10::str(launches, " kernels: ", names);
}

}  // namespace

struct Recording::Compiled {
  std::vector<std::shared_ptr<const Call>> calls;  // their addresses are in the key
  std::vector<Group> groups;
  std::vector<std::optional<Plan>> plans;

  bool operator==(const Compiled& other) const { return groups == other.groups; }
};

std::optional<int> Recording::pending_step(const c10::Storage& storage) const {
  for (int index = static_cast<int>(steps_.size()) - 1; index >= 0; --index) {
    if (!steps_[index].computed && steps_[index].storage.is_alias_of(storage)) return index;
  }
  return std::nullopt;
}

bool Recording::is_full(size_t arguments) const {
  const auto inputs = static_cast<size_t>(std::ranges::count(steps_, true, &Step::computed));
  return inputs + arguments > kMaxInputs || steps_.size() - inputs >= kMaxCalls;
}

int Recording::source_of(const at::Tensor& tensor) {
  if (const auto pending = pending_step(storage_of(tensor))) return *pending;
  const auto known =
      std::ranges::find_if(steps_, [&](const Step& step) { return step.tensor.is_same(tensor); });
  if (known != steps_.end()) return static_cast<int>(known - steps_.begin());
  std::ignore = tensor.has_storage();  // another thread's recording may owe it
  steps_.push_back({.tensor = tensor, .computed = true});
  return static_cast<int>(steps_.size()) - 1;
}

bool Recording::record(const std::shared_ptr<Call>& call, c10::Stack& stack) {
  const Overload& overload = *call->overload;
  const std::span<c10::IValue> arguments = overload.arguments(stack);
  const auto is_operand = [&](const c10::IValue& argument) {
    return argument.isTensor() && argument.toTensor().defined() &&
           !is_number(argument, call->device);
  };
  if (is_full(std::ranges::count_if(arguments, is_operand)))
    flush("the chain reached its size limit");

  std::unique_lock lock(mutex_);
  // A pending result has no views, so updating it in place is just giving its storage another
  // value.
  const auto updated =
      overload.in_place() ? pending_step(storage_of(arguments.front().toTensor())) : std::nullopt;
  const bool writes_memory = overload.written >= 0 && !updated;
  const auto is_empty = [&](const c10::IValue& argument) {
    return is_operand(argument) && argument.toTensor().numel() == 0;
  };
  if (writes_memory || std::ranges::any_of(arguments, is_empty) ||
      call->program.sizes.size() > kMaxFusedRank) {
    lock.unlock();
    flush(writes_memory ? overload.name + " writes to a tensor"
                        : overload.name + " has an empty or high-rank tensor");
    return false;
  }

  Backend* const backend = find_backend_(call->device);
  Step step{.call = call};
  if (backend != nullptr) step.constants = call->constants_for(arguments);
  for (const c10::IValue& argument : arguments) {
    const bool operand = is_operand(argument);
    step.sources.push_back(operand ? source_of(argument.toTensor()) : Step::kNoSource);
    if (backend == nullptr) step.arguments.push_back(operand ? c10::IValue() : argument);
  }
  step.storage = empty_storage(*call, backend);
  if (updated) std::swap(step.storage, steps_[*updated].storage);
  at::Tensor result = updated ? arguments.front().toTensor()
                              : make_deferred(*call, step.storage, shared_from_this());
  steps_.push_back(std::move(step));
  lock.unlock();
  overload.finish(stack, std::move(result));
  return true;
}

void Recording::flush(std::string_view reason) {
  std::vector<Step> finished;  // outlives the lock: releasing a tensor may need Python's
  const Lock lock(mutex_);
  if (steps_.empty()) return;
  for (Step& step : steps_) step.wanted = is_held(step);
  try {
    compute_wanted(reason);
  } catch (...) {
    for (const Step& step : steps_) {
      if (step.computed) continue;
      step.storage.unsafeGetStorageImpl()->release_data_and_set_meta_custom_data_ptr_error_msg_(
          "this tensor has no value, because the fused chain that it came from failed");
    }
    finished.swap(steps_);
    throw;
  }
  finished.swap(steps_);
  steps_.reserve(finished.size());
}

void Recording::demand(const c10::Storage& storage) {
  std::unique_lock lock(mutex_);
  if (!pending_step(storage)) return;
  if (std::this_thread::get_id() != owner_) {
    lock.unlock();
    return flush("another thread needs a result");  // it may go on to write, unseen
  }
  // A sum is too dear to compute twice, so those that are held and needed now are kept too.
  std::vector<bool> needed(steps_.size());
  for (size_t index = steps_.size(); index-- > 0;) {
    Step& step = steps_[index];
    const bool demanded = !step.computed && step.storage.is_alias_of(storage);
    step.wanted = demanded || (needed[index] && is_held(step) && step.call->program.reduced.any());
    if (step.computed || (!demanded && !needed[index])) continue;
    for (const int source : step.sources) {
      if (source != Step::kNoSource) needed[source] = true;
    }
  }
  compute_wanted("a view or the data of a result is needed");
}

void Recording::compute_wanted(std::string_view reason) {
  if (std::ranges::none_of(steps_, &Step::wanted)) return;
  const std::shared_ptr<const Compiled> compiled = compile();
  for (size_t index = 0; index < compiled->groups.size(); ++index) {
    run(compiled->groups[index], compiled->plans[index]);
    if (log_ != nullptr)
      log_->push_back(summary(compiled->groups[index], steps_, compiled->plans[index]));
  }
  if (log_ != nullptr && !reason.empty()) log_->push_back(c10::str("split: ", reason));
}

std::shared_ptr<const Recording::Compiled> Recording::compile() {
  MemoKey key;
  for (const Step& step : steps_) {
    key.push_back(reinterpret_cast<intptr_t>(step.call.get()) | (step.wanted ? 1 : 0) |
                  (step.computed ? 2 : 0));
    key.append(step.sources.begin(), step.sources.end());
  }
  return memo_.get(key, [&] {
    auto compiled = std::make_shared<Compiled>();
    for (const Step& step : steps_) compiled->calls.push_back(step.call);
    const auto on_cpu = [&](const Step& step) {
      return step.call && find_backend_(step.call->device) == nullptr;
    };
    compiled->groups =
        partition(steps_, std::ranges::any_of(steps_, on_cpu) ? is_tileable : always);
    for (const Group& group : compiled->groups) {
      const c10::Device device = device_of(group, steps_);
      const OnDevice on_device(device);
      Backend* const backend = find_backend_(device);
      compiled->plans.push_back(backend != nullptr ? std::optional(Plan(group.program, *backend))
                                                   : std::nullopt);
    }
    return compiled;
  });
}

void Recording::run(const Group& group, const std::optional<Plan>& plan) {
  if (plan) {
    const OnDevice on_device(device_of(group, steps_));
    for (const int output : group.outputs) {
      const c10::Storage& storage = steps_[group.members[output].step].storage;
      storage.set_data_ptr_noswap(storage.allocator()->allocate(storage.nbytes()));
    }
    c10::SmallVector<const void*, 16> buffers;
    c10::SmallVector<Words, 16> constants;
    for (const Step& step : steps_) {
      buffers.push_back(step.call ? step.storage.data() : step.tensor.const_data_ptr());
      constants.append(step.constants);
    }
    plan->run(buffers, constants);
  } else {
    run_in_tiles(group, steps_);
  }
  for (const int output : group.outputs) steps_[group.members[output].step].computed = true;
}

}  // namespace tk
