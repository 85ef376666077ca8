#include "fuse/recording.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "fuse/deferred.h"
#include "fuse/slabs.h"
#include "ops/execute.h"

namespace tk {
namespace {

// Longer chains are split. Beyond these a kernel runs out of registers, and is slow to compile.
constexpr size_t kMaxCalls = 48;
constexpr size_t kMaxInputs = 12;

// A cluster's dims are its result's and its sum's, and must fit a DimMask.
constexpr size_t kMaxFusedRank = 16;

// Unlike tensor.storage(), this does not ask for the data.
const c10::Storage& storage_of(const at::Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->unsafe_storage();
}

// Some operators let a ZeroTensor or a named one through, and give their result its kind.
bool is_plain(const at::Tensor& tensor) {
  using enum c10::DispatchKey;
  static constexpr c10::DispatchKeySet kPlain =
      c10::DispatchKeySet{Dense, Vulkan, Conjugate, Negative} | c10::autocast_dispatch_keyset |
      c10::autograd_dispatch_keyset_with_ADInplaceOrView;
  return tensor.numel() > 0 && (tensor.key_set() - kPlain).highestFunctionalityKey() == Undefined;
}

// Why a call cannot wait, whatever the chain holds. Empty if it can.
std::string_view hindrance(Call& call, ArgumentList arguments, const Backend* backend) {
  if (call.overload->has_out() || !call.updated.empty()) return "writes to a tensor";
  if (!call.splices) return "lays out its own work";
  if (call.program().sizes.size() > kMaxFusedRank) return "has too many dims";
  for (const c10::IValue& argument : arguments) {
    if (argument.isTensor() && argument.toTensor().defined() && !is_plain(argument.toTensor()))
      return "has an empty or special tensor";
  }
  if (call.program().numel() == 0 || !call.program().has(Node::Kind::kOutput))
    return "has an empty or special tensor";
  const bool is_sure =
      backend != nullptr ? call.can_run_on(*backend) : can_run_later(call, arguments);
  return is_sure ? "" : "must run when it is called";
}

}  // namespace

bool Recording::record(const std::shared_ptr<Call>& call, c10::Stack& stack) {
  const Overload& overload = *call->overload;
  const ArgumentList arguments = overload.arguments(stack);
  Backend* const backend = setting_.find_backend(call->device);
  const auto refuse = [&](std::string_view reason) {
    flush(c10::str(overload.name, " ", reason));
    return false;
  };
  if (const auto reason = hindrance(*call, arguments, backend); !reason.empty())
    return refuse(reason);

  // All that may wait for another recording comes before the lock.
  Step step{.call = call};
  std::optional<c10::Stream> stream;
  if (backend != nullptr) {
    step.constants = call->constants_for(arguments);
    stream = c10::impl::getDeviceGuardImpl(call->device.type())->getStream(call->device);
  }
  size_t operands = 0;
  for (const c10::IValue& argument : arguments) {
    const bool operand = is_operand(argument, call->device);
    if (operand) await(storage_of(argument.toTensor()), /*except=*/this);
    if (backend == nullptr) step.arguments.push_back(operand ? c10::IValue() : argument);
    operands += operand ? 1 : 0;
  }
  make_room(operands, stream);

  std::unique_lock lock(mutex_);
  if (stream) setting_.stream = stream;
  auto added = add(step, arguments, backend);
  lock.unlock();
  if (const auto* reason = std::get_if<std::string_view>(&added)) return refuse(*reason);
  overload.finish(stack, std::get<Tensors>(added));
  return true;
}

void Recording::make_room(size_t operands, const std::optional<c10::Stream>& stream) {
  std::unique_lock lock(mutex_);
  const auto inputs = static_cast<size_t>(
      std::ranges::count_if(steps_, [](const Step& step) { return step.input.has_value(); }));
  const bool full = inputs + operands > kMaxInputs || steps_.size() - inputs >= kMaxCalls;
  const bool moved = stream && setting_.stream && stream != setting_.stream;
  lock.unlock();
  if (full || moved) flush(full ? "the chain reached its size limit" : "the stream has changed");
}

std::optional<int> Recording::pending_step(const c10::Storage& storage) const {
  for (int index = static_cast<int>(steps_.size()) - 1; index >= 0; --index) {
    if (steps_[index].call && steps_[index].storage.is_alias_of(storage)) return index;
  }
  return std::nullopt;
}

std::optional<int> Recording::source_of(const at::Tensor& tensor) {
  if (const auto pending = pending_step(storage_of(tensor))) return pending;
  const auto known = std::ranges::find_if(
      steps_, [&](const Step& step) { return step.input && step.input->stands_for(tensor); });
  if (known != steps_.end()) return static_cast<int>(known - steps_.begin());
  std::optional<Input> input = Input::take(tensor, *this);
  if (!input) return std::nullopt;
  steps_.push_back({.input = std::move(input)});
  return static_cast<int>(steps_.size()) - 1;
}

std::variant<Recording::Tensors, std::string_view> Recording::add(Step& step,
                                                                  ArgumentList arguments,
                                                                  Backend* backend) {
  const Call& call = *step.call;
  // A pending result has no views, so updating it in place is just giving its storage another
  // value.
  std::optional<int> updated;
  if (call.overload->in_place()) {
    updated = pending_step(storage_of(arguments.front().toTensor()));
    if (!updated) return "writes to a tensor";
  }
  for (const c10::IValue& argument : arguments) {
    const std::optional<int> source =
        is_operand(argument, call.device) ? source_of(argument.toTensor()) : Step::kNoSource;
    if (!source) return "reads memory that has another owner";
    step.sources.push_back(*source);
  }
  c10::Allocator& allocator = backend != nullptr ? backend->allocator() : *c10::GetCPUAllocator();
  Tensors results;
  for (const Result& result : call.results) {
    if (!result.axes) {
      results.push_back(allocate(result, call.device, allocator));
      steps_.emplace_back();
      continue;
    }
    Step& added = steps_.emplace_back(Step{.call = step.call,
                                           .number = static_cast<int>(results.size()),
                                           .sources = step.sources,
                                           .arguments = std::move(step.arguments),
                                           .constants = step.constants});
    added.storage = make_pending_storage(result, call.device, allocator, *this);
    if (updated) std::swap(added.storage, steps_[*updated].storage);
    results.push_back(updated ? arguments.front().toTensor()
                              : make_deferred(result, added.storage));
  }
  return results;
}

void Recording::flush(std::string_view reason) {
  std::vector<Step> finished;  // outlives the lock
  const Lock lock(mutex_);
  if (steps_.empty()) return;
  for (Step& step : steps_) step.wanted = step.is_held();
  const std::optional<Failure> failure = compute_wanted(steps_, setting_, reason);
  for (const Step& step : steps_) {
    if (step.wanted) step.stored ? publish(step.storage) : poison(step.storage, failure->message);
  }
  finished.swap(steps_);
  steps_.reserve(finished.size());
  setting_.stream.reset();
  if (failure) std::rethrow_exception(failure->exception);
}

void Recording::flush_quietly(std::string_view reason) noexcept {
  try {
    flush(reason);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its results raise when read
  }
}

void Recording::demand(const c10::Storage& storage) {
  std::vector<Step> finished;  // outlives the lock
  const Lock lock(mutex_);
  const std::optional<int> demanded = pending_step(storage);
  if (!demanded) return;
  want(*demanded);
  const std::optional<Failure> failure =
      compute_wanted(steps_, setting_, "a view or the data of a result is needed");
  settle(finished);
  if (failure && is_pending(storage)) std::rethrow_exception(failure->exception);
}

// Whatever is computed on the way and needed again is stored too, so that nothing runs twice.
void Recording::want(int demanded) {
  std::vector<bool> now(steps_.size());
  std::vector<bool> later(steps_.size());
  now[demanded] = true;
  for (size_t index = steps_.size(); index-- > 0;) {
    Step& step = steps_[index];
    const bool outlives = later[index] || step.is_held();
    step.wanted = step.call && now[index] && outlives;
    if (!now[index] && !outlives) continue;
    for (const int source : step.sources) {
      if (source != Step::kNoSource) (now[index] ? now : later)[source] = true;
    }
  }
}

void Recording::settle(std::vector<Step>& finished) {
  std::vector<bool> needed(steps_.size());
  bool goes_on = false;
  for (size_t index = steps_.size(); index-- > 0;) {
    Step& step = steps_[index];
    if (!step.stored && (needed[index] || step.is_held())) {
      goes_on = true;
      for (const int source : step.sources) {
        if (source != Step::kNoSource) needed[source] = true;
      }
      continue;
    }
    Step rest;
    if (needed[index]) rest.input.emplace(step.layout(), step.storage, *this);
    if (step.stored) publish(step.storage);
    finished.push_back(std::exchange(step, std::move(rest)));
  }
  if (!goes_on) steps_.clear();
}

Log* Recording::log_to(Log* log) {
  const Lock lock(mutex_);
  return std::exchange(setting_.log, log);
}

}  // namespace tk
