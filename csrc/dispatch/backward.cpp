#include "dispatch/backward.h"

#include <ATen/SavedTensorHooks.h>
#include <c10/core/StreamGuard.h>
#include <c10/util/ThreadLocalDebugInfo.h>
#include <torch/csrc/autograd/engine.h>
#include <torch/csrc/autograd/functions/accumulate_grad.h>

#include "dispatch/fusion_scope.h"
#include "fuse/deferred.h"
#include "fuse/recording.h"
#include "ops/tensors_in.h"

namespace tk {
namespace {

namespace autograd = torch::autograd;
using autograd::variable_list;

// One thread's share of a backward pass. The pass's last callback owns it.
class Pass {
 public:
  Pass() = default;
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass() {
    if (!finished_) recording_->flush_quietly();
  }

  static std::shared_ptr<Pass> current() {
    thread_local std::weak_ptr<Pass> latest;
    std::shared_ptr<Pass> pass = latest.lock();
    if (pass && pass->id_ == autograd::get_current_graph_task_id()) return pass;
    latest = pass = std::make_shared<Pass>();
    autograd::Engine::get_default_engine().queue_callback([pass] { pass->finish(); });
    return pass;
  }

  void end_chain(const std::optional<c10::Stream>& stream) noexcept {
    try {
      const c10::OptionalStreamGuard guard(stream);
      recording_->flush();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
  }

 private:
  void finish() {
    finished_ = true;
    recording_->flush();
    if (failure_) std::rethrow_exception(failure_);
  }

  std::shared_ptr<Recording> recording_ = FusionScope::thread_recording();
  int id_ = autograd::get_current_graph_task_id();
  bool finished_ = false;
  std::exception_ptr failure_;
};

// After a node's hooks, the engine adds its gradients to those that have come before. That belongs
// to the chain too. The one thing that the engine undoes after it, error or not, is the thread's
// state, so this lives there.
struct NodeTask final : c10::DebugInfoBase {
  explicit NodeTask(std::optional<c10::Stream> stream) : stream(stream) {}
  NodeTask(const NodeTask&) = delete;
  NodeTask& operator=(const NodeTask&) = delete;
  ~NodeTask() override {
    deny_storage(false);
    if (!goes_on) pass->end_chain(stream);
  }

  static inline const c10::DebugInfoKind kKind = c10::DebugInfoKind::TEST_INFO_2;

  std::shared_ptr<Pass> pass = Pass::current();
  std::optional<c10::Stream> stream;
  bool goes_on = false;
};

struct OpenScope final : autograd::FunctionPreHook {
  explicit OpenScope(autograd::Node& node) : node(node) {}

  variable_list operator()(const variable_list& gradients) override {
    auto task = std::make_shared<NodeTask>(node.stream());
    FusionScope::open_while(task);
    c10::ThreadLocalDebugInfo::_push(NodeTask::kKind, std::move(task));
    return gradients;
  }
  void compiled_args(torch::dynamo::autograd::CompiledNodeArgs& /*args*/) const override {}

  autograd::Node& node;
};

bool is_fused(const autograd::Node& node) {
  return !node.pre_hooks().empty() && typeid(*node.pre_hooks().front()) == typeid(OpenScope);
}

bool is_leaf(const autograd::Node& node) {
  return typeid(node) == typeid(autograd::AccumulateGrad);
}

// Whether someone's code will be handed the node's gradients, with no scope open.
bool has_hooks(autograd::Node& node) {
  return !node.tensor_pre_hooks().empty() || !node.retains_grad_hooks().empty() ||
         (is_leaf(node) && (!node.pre_hooks().empty() || !node.post_hooks().empty() ||
                            node.tensor_post_acc_grad_hooks() != nullptr));
}

struct CloseScope final : autograd::FunctionPostHook {
  CloseScope(autograd::Node& node, bool goes_on) : node(node), goes_on(goes_on) {}

  variable_list operator()(const variable_list& gradients,
                           const variable_list& /*given*/) override {
    auto& task = *static_cast<NodeTask*>(c10::ThreadLocalDebugInfo::get(NodeTask::kKind));
    Recording& recording = *FusionScope::thread_recording();
    task.goes_on = goes_on;
    for (const autograd::Edge& edge : node.next_edges()) {
      if (!edge.is_valid()) continue;
      autograd::Node& next = *edge.function;
      task.goes_on &= !has_hooks(next);
      // The engine is about to order the streams, or to wake another thread.
      if (next.stream() != task.stream || next.device() != node.device())
        recording.flush("a gradient goes to another stream or device");
      if (recording.logs() && !is_fused(next) && !is_leaf(next))
        recording.note_outside(next.name());
    }
    deny_storage(node.pre_hooks().size() == 1 && node.post_hooks().size() == 1);
    return gradients;
  }
  void compiled_args(torch::dynamo::autograd::CompiledNodeArgs& /*args*/) const override {}

  autograd::Node& node;
  bool goes_on;
};

// Unpacking what was saved would run a user's code, such as a checkpoint's, inside the scope.
bool has_saving_hooks() { return at::SavedTensorDefaultHooks::get_hooks().has_value(); }

// A view whose base has been written gets a new node when it is asked for one, and that may raise.
bool can_have_double(const at::Tensor& tensor) {
  if (tensor.is_inference() || tensor._fw_grad(/*level=*/0).defined()) return false;
  const auto* const view = autograd::impl::get_view_autograd_meta(tensor);
  if (view != nullptr && view->has_bw_view() && view->get_attr_version() != tensor._version())
    return false;
  return !tensor.requires_grad() || tensor.grad_fn() != nullptr;
}

}  // namespace

void fuse_backward(ArgumentList results, uint64_t first, bool across) {
  // The engine takes the nodes that are ready from the latest made to the earliest. So the chain
  // may stay open after one, if the one before it was made here too.
  thread_local std::optional<uint64_t> latest;
  if (at::sequence_number::peek() == first || has_saving_hooks()) return;
  for (const c10::IValue& value : results) {
    for_each_tensor(value, [&](const at::Tensor& result) {
      if (result.is_cpu() && !across) return;
      // A write to a view gives the base a node, and then the view.
      for (const at::Tensor& tensor :
           {result.is_view() ? at::Tensor(result._base()) : result, result}) {
        autograd::Node* const node = autograd::impl::grad_fn_unsafe(tensor);
        if (node == nullptr || node->sequence_nr() < first || !node->pre_hooks().empty() ||
            node->thread_id() != at::RecordFunction::currentThreadId())
          continue;
        const bool follows = latest && *latest + 1 >= first;
        node->add_pre_hook(std::make_unique<OpenScope>(*node));
        node->add_post_hook(std::make_unique<CloseScope>(*node, across && follows));
        if (across) latest = at::sequence_number::peek() - 1;
      }
    });
  }
}

void offer_doubles(std::span<c10::IValue> arguments) {
  if (has_saving_hooks()) return;
  for (c10::IValue& argument : arguments) {
    if (!argument.isTensor() || !argument.toTensor().defined()) continue;
    const at::Tensor& tensor = argument.toTensor();
    if (!is_pending(storage_of(tensor)) || !can_have_double(tensor)) continue;
    std::optional<at::Tensor> copy = make_double(tensor);
    if (!copy) continue;
    if (tensor.requires_grad())
      autograd::impl::set_gradient_edge(*copy, autograd::impl::gradient_edge(tensor));
    argument = std::move(*copy);
  }
}

}  // namespace tk
