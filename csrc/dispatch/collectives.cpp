#include "dispatch/collectives.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <c10/util/CallOnce.h>

#include <span>
#include <torch/csrc/distributed/c10d/Work.hpp>

#include "ops/tensors_in.h"

namespace tk {
namespace {

using c10::ivalue::Future;

// The CPU tensors that stand in for one call's Vulkan ones.
class Parcel {
 public:
  // Contiguous, because gloo reads and writes a tensor's memory as if it were.
  at::Tensor add(const at::Tensor& tensor, bool receives) {
    if (receives) at::assert_no_internal_overlap(tensor);
    const at::Tensor copy = tensor.to(tensor.options().device(at::kCPU), /*non_blocking=*/false,
                                      /*copy=*/true, at::MemoryFormat::Contiguous);
    return items_.emplace_back(tensor, copy, receives).on_host;
  }

  // Only the first call copies, since the program may go on to change the tensors.
  void deliver() {
    c10::call_once(delivered_, [&] {
      const at::AutoDispatchBelowADInplaceOrView below;
      for (const Item& item : items_) {
        if (item.receives) item.on_device.copy_(item.on_host);
      }
    });
  }

  [[nodiscard]] c10::IValue on_device(const c10::IValue& result) const {
    return map_tensors(result, [&](const at::Tensor& tensor) {
      const auto found = std::ranges::find_if(
          items_, [&](const Item& item) { return item.on_host.is_same(tensor); });
      return found != items_.end() ? found->on_device : tensor;
    });
  }

 private:
  struct Item {
    at::Tensor on_device;
    at::Tensor on_host;
    bool receives = false;
  };

  std::vector<Item> items_;
  c10::once_flag delivered_;
};

// The host's work, which does not count as finished until the parcel is delivered.
class DeliveringWork final : public c10d::Work {
 public:
  DeliveringWork(c10::intrusive_ptr<Work> work, std::shared_ptr<Parcel> parcel)
      : Work(/*rank=*/-1, work->retrieveOpType()),
        work_(std::move(work)),
        parcel_(std::move(parcel)) {
    // A program may wait for a later barrier instead, so deliver as soon as the work has ended.
    c10::intrusive_ptr<Future> ended;
    try {
      ended = work_->getFuture();
    } catch (const c10::Error&) {
      return;  // A send or a receive has no future, and ends only in wait().
    }
    delivered_ = ended->then(
        [parcel = parcel_](Future& parent) {
          const c10::IValue result = parent.value();
          parcel->deliver();
          return parcel->on_device(result);
        },
        ended->elementType());
  }

  bool wait(std::chrono::milliseconds timeout) override {
    if (!work_->wait(timeout)) return false;
    parcel_->deliver();
    Work::synchronize();
    return true;
  }

  bool isCompleted() override {
    if (!work_->isCompleted()) return false;
    if (work_->isSuccess()) parcel_->deliver();
    return true;
  }

  c10::intrusive_ptr<Future> getFuture() override {
    return delivered_ ? delivered_ : work_->getFuture();
  }

  std::vector<at::Tensor> result() override {
    const c10::IValue tensors = work_->result();
    parcel_->deliver();
    return parcel_->on_device(tensors).toTensorVector();
  }

  [[nodiscard]] bool isSuccess() const override { return work_->isSuccess(); }
  [[nodiscard]] std::exception_ptr exception() const override { return work_->exception(); }
  [[nodiscard]] int sourceRank() const override { return work_->sourceRank(); }
  void abort() override { work_->abort(); }

 private:
  c10::intrusive_ptr<Work> work_;
  std::shared_ptr<Parcel> parcel_;
  c10::intrusive_ptr<Future> delivered_;
};

}  // namespace

bool is_collective(const c10::OperatorHandle& op) {
  const std::vector<c10::Argument>& results = op.schema().returns();
  return op.operator_name().getNamespace() == "c10d" && !results.empty() &&
         results.back().type() == c10::getCustomClassType<c10::intrusive_ptr<c10d::Work>>();
}

void communicate_from_host(const c10::OperatorHandle& op, c10::Stack& stack) {
  const c10::FunctionSchema& schema = op.schema();
  const auto parcel = std::make_shared<Parcel>();
  // Their schemas do not say what they write. It is the first argument, if the name ends in "_".
  bool receives = schema.name().ends_with('_');
  for (c10::IValue& argument : std::span(stack).last(schema.arguments().size())) {
    argument = map_tensors(argument, [&](const at::Tensor& tensor) {
      return tensor.is_vulkan() ? parcel->add(tensor, receives) : tensor;
    });
    receives = false;
  }
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack);
  for (c10::IValue& result : std::span(stack).last(schema.returns().size()))
    result = parcel->on_device(result);
  auto work = stack.back().toCustomClass<c10d::Work>();
  if (!work) return parcel->deliver();  // it has ended already
  stack.back() =
      c10::intrusive_ptr<c10d::Work>(c10::make_intrusive<DeliveringWork>(std::move(work), parcel));
}

}  // namespace tk
