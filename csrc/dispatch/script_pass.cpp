// Has TorchScript run each stretch of tk operators inside a FusionScope, and so all of a graph that
// is given a Vulkan tensor.

#include <torch/csrc/jit/passes/pass_manager.h>
#include <torch/csrc/jit/passes/utils/subgraph_utils.h>
#include <torch/csrc/jit/runtime/custom_operator.h>
#include <torch/csrc/jit/runtime/interpreter.h>

#include <span>

#include "dispatch/fusion_scope.h"
#include "ops/tensors_in.h"
#include "vulkan/first_use.h"

namespace tk {
namespace {

namespace jit = torch::jit;

c10::Symbol group_kind() { return c10::Symbol::fromQualString("tk_jit::FusionGroup"); }

c10::Symbol whole_kind() { return c10::Symbol::fromQualString("tk_jit::FusedOnVulkan"); }

// A group counts as free of effects and of aliases, so operators that write or view stay outside.
bool is_fusible(const jit::Node* node) {
  static const auto kTk = c10::Symbol::fromQualString("namespaces::tk");
  const c10::FunctionSchema* schema = node->maybeSchema();
  return node->kind().ns() == kTk && schema != nullptr && !schema->hasAnyAliasInfo();
}

// Constants, attributes, views and arithmetic on numbers, which may stand among a stretch's
// operators.
bool is_bookkeeping(const jit::Node* node) {
  const auto is_tensor = [](const jit::Value* value) {
    return value->type()->kind() == c10::TypeKind::TensorType;
  };
  const c10::FunctionSchema* schema = node->maybeSchema();
  if (node->kind() == c10::prim::Constant || node->kind() == c10::prim::GetAttr ||
      node->kind() == c10::prim::ListConstruct)
    return true;
  if (schema == nullptr || schema->is_mutable() || node->hasSideEffects()) return false;
  return schema->name() == "tk::align" || schema->name() == "aten::size" ||
         std::ranges::none_of(node->inputs(), is_tensor);
}

void make_group(std::span<jit::Node* const> stretch) {
  if (std::ranges::count_if(stretch, is_fusible) < 2) return;
  jit::Node* const group =
      jit::SubgraphUtils::createSingletonSubgraph(stretch.back(), group_kind());
  for (auto earlier = stretch.rbegin() + 1; earlier != stretch.rend(); ++earlier) {
    jit::SubgraphUtils::mergeNodeIntoSubgraph(*earlier, group);
  }
}

// Whether the node reads a result of the stretch, so that it cannot move ahead of it.
bool depends_on(const jit::Node* node, std::span<jit::Node* const> stretch) {
  return std::ranges::any_of(node->inputs(), [&](const jit::Value* input) {
    return std::ranges::contains(stretch, input->node());
  });
}

void group_block(jit::Block* block) {
  const std::vector<jit::Node*> nodes(block->nodes().begin(), block->nodes().end());
  std::vector<jit::Node*> stretch;
  for (jit::Node* node : nodes) {
    for (jit::Block* inner : node->blocks()) group_block(inner);
    if (is_fusible(node)) {
      stretch.push_back(node);
    } else if (!stretch.empty() && is_bookkeeping(node) && !depends_on(node, stretch)) {
      node->moveBefore(stretch.front());
    } else {
      make_group(std::exchange(stretch, {}));
    }
  }
  make_group(stretch);
}

// A nested interpreter would wait for a task by blocking its thread.
bool has_tasks(const jit::Block* block) {
  return std::ranges::any_of(block->nodes(), [](const jit::Node* node) {
    return node->kind() == c10::aten::wait || std::ranges::any_of(node->blocks(), has_tasks);
  });
}

// Devices are not known here, so the node looks at them as it runs. The graphs of a program that
// has not used Vulkan stay as they are.
void wrap_whole(const std::shared_ptr<jit::Graph>& graph) {
  if (!vulkan::is_in_use() || has_tasks(graph->block())) return;
  const std::shared_ptr<jit::Graph> body = graph->copy();
  jit::Node* const whole = graph->create(whole_kind(), graph->inputs(), graph->outputs().size());
  whole->g_(c10::attr::Subgraph, body);
  graph->prependNode(whole);
  for (size_t output = 0; output < graph->outputs().size(); ++output) {
    whole->output(output)->setType(graph->outputs()[output]->type());
    graph->return_node()->replaceInput(output, whole->output(output));
  }
  while (graph->return_node()->prev() != whole) graph->return_node()->prev()->destroy();
}

bool has_vulkan_tensor(c10::ArrayRef<c10::IValue> inputs) {
  bool found = false;
  for (const c10::IValue& input : inputs)
    for_each_tensor(input, [&](const at::Tensor& tensor) { found |= tensor.is_vulkan(); });
  return found;
}

jit::Operation make_operation(const jit::Node* group) {
  return [code = jit::Code(group->g(c10::attr::Subgraph), "tk_fusion_group"),
          always = group->kind() == group_kind()](jit::Stack& stack) {
    std::optional<FusionScope> scope;
    if (always || has_vulkan_tensor(jit::last(stack, code.num_inputs()))) scope.emplace();
    jit::InterpreterState(code).run(stack);
    if (scope) scope->finish();
  };
}

const jit::RegisterOperators kOperators(
    {jit::Operator(group_kind(), make_operation, c10::AliasAnalysisKind::PURE_FUNCTION),
     jit::Operator(whole_kind(), make_operation, c10::AliasAnalysisKind::CONSERVATIVE)});
const jit::RegisterPass kPass([](std::shared_ptr<jit::Graph>& graph) {
  group_block(graph->block());
  wrap_whole(graph);
});

}  // namespace
}  // namespace tk
