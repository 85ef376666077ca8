#include "fuse/recording.h"

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "fuse/cone.h"
#include "fuse/cuts.h"
#include "fuse/deferred.h"
#include "fuse/hindrance.h"
#include "fuse/reprise.h"
#include "ops/execute.h"
#include "ops/tensors_in.h"

namespace tk {
namespace {

// Steps are walked, and freed, by recursion.
constexpr int kMaxDepth = 160;

// Room for a foreach optimizer's step over a thousand parameters.
constexpr size_t kMaxDebts = 4096;

// A sweep visits every debt, so it is made once in this many calls, or as many as there are debts.
constexpr size_t kCallsPerSweep = 32;

// Less memory than this is not worth a split.
constexpr int64_t kMaxExcessBytes = 1 << 20;

using Holder = Ledger::Holder;

bool is_debt(const Step& step) { return step.storage || step.is_update(); }

// Whether a step outside its cone reads it. The cone and the ledger each count once.
bool is_read_later(const StepPtr& step) {
  return step.use_count() > step->readers + 1 + (is_debt(*step) ? 1 : 0);
}

// Whatever is computed on the way and needed again is stored too, so that nothing runs twice. Gives
// the steps that only autograd needs, if they are to be left for reprises.
std::vector<Step*> want_needed(Steps cone, bool keeps_reprises) {
  std::vector<Step*> saved;
  for (const StepPtr& step : cone) {
    if (step->is_input()) continue;
    const Holder holder = Ledger::holder_of(*step);
    const bool is_free = step->depth == 0 && cost_of(*step) == 0;
    step->wanted |= holder == Holder::kAnyone || (holder == Holder::kAutograd && !keeps_reprises) ||
                    (is_read_later(step) && !is_free);
    if (holder == Holder::kAutograd && !step->wanted) saved.push_back(step.get());
  }
  return saved;
}

}  // namespace

class Recording::Lock {
 public:
  explicit Lock(Recording& recording) : lock_(recording.mutex_) {}

 private:
  Graveyard graveyard_;  // outlives the lock
  std::scoped_lock<std::mutex> lock_;
};

std::shared_ptr<Recording> Recording::make(BackendFinder find_backend) {
  auto recording = std::make_shared<Recording>();
  recording->self_ = recording;
  recording->ledger_.emplace(recording);
  recording->setting_.find_backend = find_backend;
  return recording;
}

bool Recording::record(const std::shared_ptr<Call>& call, c10::Stack& stack) {
  const Overload& overload = *call->overload;
  const ArgumentList arguments = overload.arguments(stack);
  Backend* const backend = setting_.find_backend(call->device);
  const auto refuse = [&](std::string_view reason) {
    make_way(overload.twin.schema().name(), reason, arguments);
    return false;
  };
  if (const auto reason = hindrance(*call, arguments, backend); !reason.empty())
    return refuse(reason);

  // All that may wait for another debtor comes before the lock.
  Step::Making making{.call = call};
  if (backend != nullptr) making.constants = call->constants_for(arguments);
  if (call->contracts) {
    demand(arguments, {overload.twin.schema().name(), "takes its operands from memory"});
    relieve();
  }
  for (const c10::IValue& argument : arguments) {
    const bool operand = is_operand(argument, call->device);
    if (operand) await_others(storage_of(argument.toTensor()), *this);
    if (backend == nullptr) making.arguments.push_back(operand ? c10::IValue() : argument);
  }
  const std::optional<c10::Stream> stream = make_room(call->device);
  bool has_idle_object = false;
  if (overload.in_place()) {
    const c10::Storage& written = storage_of(arguments.front().toTensor());
    // This takes Python's lock.
    has_idle_object = written.unsafeGetStorageImpl()->pyobj_slot()->has_unique_reference();
    if (reprise_of(written)) await(written);
    Tripwire::trip(arguments.front().toTensor(), /*except=*/this);
  }

  auto added = [&] {
    const Lock lock(*this);
    if (stream) setting_.stream = stream;
    return add(std::move(making), arguments, has_idle_object);
  }();
  if (!added) return refuse(added.error());
  overload.finish(stack, *added);
  return true;
}

at::Tensor Recording::blank(const Layout& layout, c10::Device device) {
  const std::optional<c10::Stream> stream = make_room(device);
  const Lock lock(*this);
  if (stream) setting_.stream = stream;
  return stand_in_for(std::make_shared<Step>(Step::Kind::kBlank, layout, device, new_step_ids()));
}

std::optional<c10::Stream> Recording::make_room(c10::Device device) {
  std::optional<c10::Stream> stream;
  if (setting_.find_backend(device) != nullptr)
    stream = c10::impl::getDeviceGuardImpl(device.type())->getStream(device);
  std::string_view reason;
  if (const Lock lock(*this); stream && setting_.stream && stream != setting_.stream) {
    reason = "the stream has changed";
  } else {
    if (++unswept_ > std::max(kCallsPerSweep, ledger_->debt_count())) {
      unswept_ = 0;
      ledger_->sweep();
    }
    if (too_deep_ || ledger_->debt_count() > kMaxDebts) reason = "the chain reached its size limit";
  }
  if (!reason.empty()) flush(reason);
  return stream;
}

at::Tensor Recording::stand_in_for(const StepPtr& step) {
  step->storage =
      make_pending_storage(step->layout, step->device, setting_.allocator(step->device), self_);
  at::Tensor tensor = make_deferred(step->layout, step->storage);
  step->version = Version(tensor);
  ledger_->owe(step);
  idle_ = false;
  return tensor;
}

std::expected<Recording::Tensors, std::string_view> Recording::add(Step::Making making,
                                                                   ArgumentList arguments,
                                                                   bool has_idle_object) {
  const Call& call = *making.call;
  c10::SmallVector<Origin, 4> sources(arguments.size());
  int depth = 0;
  for (const Node& node : call.program().nodes) {
    const int argument = node.operand.buffer;
    if (!node.is_source() || argument < 0 || sources[argument].step) continue;
    auto origin = ledger_->origin_of(arguments[argument].toTensor());
    if (!origin) return std::unexpected(origin.error());
    if (call.contracts && !origin->step->is_input()) return std::unexpected("lacks an operand");
    depth = std::max(depth, origin->step->depth + 1);
    sources[argument] = std::move(*origin);
  }
  too_deep_ |= depth > kMaxDepth;

  Tensors results;
  c10::SmallVector<StepPtr, 3> steps;
  const uint64_t first_id = new_step_ids(call.results.size());
  for (const Result& result : call.results) {
    if (!result.output) {
      results.push_back(allocate(result, call.device, setting_.allocator(call.device)));
      continue;
    }
    const StepPtr& step = steps.emplace_back(std::make_shared<Step>(
        Step::Kind::kCall, Layout{result.dtype, result.sizes, result.strides}, call.device,
        first_id + results.size()));
    step->making.call = making.call;
    step->making.constants = making.constants;
    step->making.arguments.swap(
        making.arguments);  // the CPU defers no call that has several results
    step->making.number = static_cast<int>(results.size());
    step->sources = sources;
    step->depth = depth;
    if (!call.overload->in_place()) {
      results.push_back(stand_in_for(step));
      continue;
    }
    const at::Tensor& written = results.emplace_back(arguments.front().toTensor());
    if (!ledger_->write(written, step, has_idle_object))
      return std::unexpected("writes to a tensor");
    too_deep_ |= ledger_->debt(storage_of(written))->depth > kMaxDepth;
    idle_ = false;
  }
  for (const StepPtr& step : steps) {
    if (steps.size() > 1) step->siblings.assign(steps.begin(), steps.end());
  }
  return results;
}

void Recording::make_way(std::string_view name, std::string_view reason, ArgumentList arguments) {
  demand(arguments, {name, reason});
  relieve();
  note_outside(name);
}

void Recording::demand(const c10::Storage& storage) {
  const c10::IValue argument(storage);
  demand({&argument, 1}, {.text = "the data of a result is needed"});
}

void Recording::demand(ArgumentList arguments, const Reason& reason) {
  const auto for_each_storage = [&](const auto& visit) {
    for (const c10::IValue& argument : arguments) {
      if (argument.isStorage()) visit(argument.toStorage());
      for_each_tensor(argument, [&](const at::Tensor& tensor) { visit(storage_of(tensor)); });
    }
  };
  if (!idle_) {
    const Lock lock(*this);
    std::vector<StepPtr> demanded;
    for_each_storage([&](const c10::Storage& storage) {
      if (StepPtr step = ledger_->debt(storage)) demanded.push_back(std::move(step));
    });
    if (const auto failure = demanded.empty() ? std::nullopt : compute(std::move(demanded), reason))
      std::rethrow_exception(failure->exception);
  }
  if (!reason.subject.empty()) for_each_storage(await);
}

void Recording::relieve() {
  if (idle_) return;
  {
    const Lock lock(*this);
    if (++unrelieved_ * kCallsPerSweep < ledger_->debt_count()) return;
    unrelieved_ = 0;
    ledger_->sweep();
    if (ledger_->excess_bytes() <= kMaxExcessBytes) return;
  }
  flush("the chain's inputs take more memory than its results");
}

void Recording::flush(std::string_view reason) { flush({.text = reason}, /*is_quiet=*/false); }

void Recording::flush_quietly(std::string_view reason) noexcept {
  try {
    flush({.text = reason}, /*is_quiet=*/true);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its results raise when read
  }
}

void Recording::flush(const Reason& reason, bool is_quiet) {
  if (idle_) return;
  const Lock lock(*this);
  std::optional<Failure> failure = compute({}, reason);
  if (is_quiet) return;
  if (!failure) failure = untold_;
  untold_.reset();
  idle_ = true;
  if (failure) std::rethrow_exception(failure->exception);
}

std::optional<Failure> Recording::compute(std::vector<StepPtr> demanded, const Reason& reason) {
  ledger_->sweep();
  const bool is_flush = demanded.empty();
  for (const StepPtr& step : demanded) step->wanted = true;
  std::optional<Cone> cone(std::in_place,
                           is_flush ? ledger_->debts() : std::exchange(demanded, {}));
  // Whoever reads the old values of what is updated may be anywhere in the chain.
  if (!is_flush && std::ranges::any_of(cone->steps(), &Step::is_update)) {
    cone.reset();
    return compute({}, reason);
  }

  const std::vector<Step*> saved = want_needed(cone->steps(), keeps_reprises);
  const std::vector<Step*> reprises = choose_reprises(saved, is_flush && reason.text.empty());

  const size_t logged = logs() ? setting_.log->size() : 0;
  const std::optional<Failure> failure = compute_wanted(cone->steps(), setting_);
  if (logs() && setting_.log->size() > logged && !reason.text.empty()) {
    setting_.log->push_back(
        {.split = c10::str(reason.subject, reason.subject.empty() ? "" : " ", reason.text)});
  }

  settle(cone->steps(), reprises, is_flush, failure);
  cone.reset();
  ledger_->sweep();
  if (ledger_->debt_count() == 0) {
    setting_.stream.reset();
    too_deep_ = false;
    idle_ = !untold_;
  }
  return failure;
}

void Recording::settle(Steps cone, std::span<Step* const> reprises, bool is_flush,
                       const std::optional<Failure>& failure) {
  for (const StepPtr& step : cone) {
    if (step->stored) {
      ledger_->settle(step, /*is_read=*/!is_flush || !reprises.empty());
    } else if (failure && is_flush && is_debt(*step)) {
      step->is_update() ? void(untold_ = failure) : poison(step->storage, failure->message);
      ledger_->settle(step, /*is_read=*/false);
    }
  }
  Reprise::Copies copies;
  for (const StepPtr& step : cone) {
    if (failure || !std::ranges::contains(reprises, step.get())) continue;
    Reprise::take_over(*step, setting_, copies);
    ledger_->settle(step, /*is_read=*/false);
  }
}

Log* Recording::log_to(Log* log) {
  const Lock lock(*this);
  return std::exchange(setting_.log, log);
}

void Recording::note_outside(std::string_view name) {
  if (!logs()) return;
  const Lock lock(*this);
  setting_.log->push_back({.outside = std::string(name)});
}

}  // namespace tk
