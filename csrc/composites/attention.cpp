// scaled_dot_product_attention on Vulkan: which calls run in blocks, and their gradients. The rest
// are left to aten, which raises, or builds them from other operators and keeps all the scores.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>
#include <ATen/ExpandUtils.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/ops/_safe_softmax.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/scaled_dot_product_attention_native.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include "composites/attention_blocks.h"
#include "vulkan/runtime.h"

namespace tk::attention {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr int kInputCount = kMask + 1;

// Not so for a tensor that forward AD, functorch, a subclass or a dispatch mode has to follow.
bool is_plain(const at::Tensor& tensor) {
  return tensor.is_vulkan() && !at::isTensorSubclassLike(tensor) && !tensor._is_zerotensor() &&
         !tensor._fw_grad(/*level=*/0).defined();
}

bool has_matching_batch(const at::Tensor& query, const at::Tensor& other, bool grouped) {
  if (grouped && (query.dim() < 3 || other.dim() < 3 || query.size(-3) % other.size(-3) != 0))
    return false;
  for (int64_t dim = -std::min(query.dim(), other.dim()); dim < (grouped ? -3 : -2); ++dim) {
    if (query.size(dim) != other.size(dim) && query.size(dim) != 1 && other.size(dim) != 1)
      return false;
  }
  return true;
}

DimVector score_sizes(const Tensors& tensors) {
  DimVector sizes = joint_batch(tensors[kQuery].sizes(), tensors[kKey].sizes());
  sizes.append({tensors[kQuery].size(-2), tensors[kKey].size(-2)});
  return sizes;
}

bool runs_in_blocks(const Tensors& tensors, bool causal, bool grouped) {
  const at::Tensor& query = tensors[kQuery];
  const at::Tensor& mask = tensors[kMask];
  const ScalarType dtype = query.scalar_type();
  for (const at::Tensor& tensor : std::span(tensors).first(kMask)) {
    if (!is_plain(tensor) || tensor.device() != query.device() || tensor.scalar_type() != dtype ||
        tensor.dim() < 2 || tensor.numel() == 0 || !has_matching_batch(query, tensor, grouped))
      return false;
  }
  const bool is_computed =
      dtype == at::kDouble ? vulkan::features(query.device().index()).float64
                           : dtype == at::kFloat || dtype == at::kHalf || dtype == at::kBFloat16;
  if (!is_computed || query.size(-1) != tensors[kKey].size(-1) ||
      tensors[kKey].size(-2) != tensors[kValue].size(-2))
    return false;
  const DimVector scores = score_sizes(tensors);
  for (int64_t dim = -std::min(std::ssize(scores), tensors[kValue].dim()); dim < -2; ++dim) {
    const int64_t size = scores.end()[dim];
    const int64_t own = tensors[kValue].size(dim);
    const bool is_shared = grouped && dim == -3;
    if (size != own && size != 1 && own != 1 && !is_shared) return false;
  }
  if (!mask.defined()) return true;
  // Only aten's fused kernels, which take four dims, apply both kinds of mask.
  return is_plain(mask) && mask.device() == query.device() && (!causal || query.dim() == 4) &&
         (mask.dtype() == at::kBool || mask.dtype() == at::kFloat || mask.dtype() == dtype) &&
         at::is_expandable_to(mask.sizes(), scores);
}

// As in aten's fused kernels it is laid out like the query, so that joining the heads is a view.
at::Tensor empty_output(const Tensors& tensors) {
  const at::Tensor& query = tensors[kQuery];
  DimVector sizes = joint_batch(score_sizes(tensors), tensors[kValue].sizes());
  sizes.append({query.size(-2), tensors[kValue].size(-1)});
  return query.dim() == 4 && query.stride(-1) == 1 && query.sizes() == c10::IntArrayRef(sizes)
             ? at::empty_like(query)
             : at::empty(sizes, query.options());
}

at::Tensor attend(Tensors tensors, const Options& options) {
  tensors[kOutput] = empty_output(tensors);
  run_blocks(Pass::kForward, tensors, options);
  return tensors[kOutput];
}

using Wanted = std::array<bool, kInputCount>;

variable_list gradients_in_blocks(Tensors tensors, const Options& options, const Wanted& wanted) {
  const bool adds = !is_one_block(tensors, options);
  for (int input = 0; input < kInputCount; ++input) {
    if (!wanted[input]) continue;
    const at::Tensor& like = tensors[input];
    tensors[kQueryGradient + input] = adds && input != kQuery
                                          ? at::zeros_like(like, wide(like.scalar_type()))
                                          : at::empty_like(like);
  }
  run_blocks(Pass::kBackward, tensors, options);
  return {tensors.begin() + kQueryGradient, tensors.end()};  // autograd casts them
}

// The same from ordinary operators, which can be differentiated and batched in their turn.
variable_list gradients_from_parts(const Tensors& tensors, const Options& options,
                                   const Wanted& wanted) {
  const DimVector sizes = score_sizes(tensors);
  const at::TensorOptions real =
      tensors[kQuery].options().dtype(wide(tensors[kQuery].scalar_type()));
  const auto sharers = [&](int input) {
    const at::Tensor& tensor = tensors[input];
    const bool may_share = sizes.size() > 2 && tensor.dim() > 2 && tensor.size(-3) > 1;
    return may_share ? std::max<int64_t>(sizes.end()[-3] / tensor.size(-3), 1) : 1;
  };
  const auto read = [&](int input) {
    const at::Tensor widened = tensors[input].to(real.dtype());
    return sharers(input) > 1 ? widened.repeat_interleave(sharers(input), -3) : widened;
  };
  const at::Tensor query = read(kQuery);
  const at::Tensor key = read(kKey);
  const at::Tensor gradient = tensors[kOutput].to(real.dtype());

  at::Tensor scores = query.matmul(key.mT()).mul(options.scale);
  if (const at::Tensor& mask = tensors[kMask]; mask.defined())
    scores = mask.dtype() == at::kBool ? at::where(mask, scores, -INFINITY) : scores.add(mask);
  if (options.causal) {
    const at::Tensor sees = at::ones({query.size(-2), key.size(-2)}, real.dtype(at::kBool)).tril();
    scores = at::where(sees, scores, -INFINITY);
  }
  const at::Tensor weights = at::_safe_softmax(scores, -1);
  at::Tensor dropped = weights;
  if (options.dropout > 0) {
    Tensors drawn{tensors[kQuery], tensors[kKey], tensors[kValue]};
    drawn[kMaskGradient] = at::zeros(sizes, real);
    run_blocks(Pass::kDropoutFactors, drawn, options);
    dropped = weights.mul(drawn[kMaskGradient]);
  }
  const at::Tensor terms = dropped.mul(gradient.matmul(read(kValue).mT()));
  const at::Tensor slopes = terms.sub(weights.mul(terms.sum(-1, /*keepdim=*/true)));

  // Autograd sums over the dims that were broadcast.
  variable_list gradients(kInputCount);
  if (wanted[kQuery]) gradients[kQuery] = slopes.matmul(key).mul(options.scale);
  if (wanted[kKey]) gradients[kKey] = slopes.mT().matmul(query).mul(options.scale);
  if (wanted[kValue]) gradients[kValue] = dropped.mT().matmul(gradient);
  if (wanted[kMask]) gradients[kMask] = slopes;
  for (const int input : {kKey, kValue}) {
    if (!wanted[input] || sharers(input) == 1) continue;
    DimVector split(gradients[input].sizes());
    split.end()[-3] = sharers(input);
    split.insert(split.end() - 3, tensors[input].size(-3));
    gradients[input] = gradients[input].reshape(split).sum(-3);
  }
  return gradients;
}

// It saves only its inputs, and works the weights out again.
struct Attention : torch::autograd::Function<Attention> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& query,
                            const at::Tensor& key, const at::Tensor& value,
                            const std::optional<at::Tensor>& mask, const Options& options) {
    const Tensors tensors{query, key, value, mask.value_or(at::Tensor())};
    context->save_for_backward({tensors.begin(), tensors.begin() + kInputCount});
    context->saved_data["options"] =
        std::tuple(options.scale, options.causal, options.dropout, options.seed);
    return attend(tensors, options);
  }

  static variable_list backward(AutogradContext* context, const variable_list& given) {
    Tensors tensors;
    std::ranges::move(context->get_saved_variables(), tensors.begin());
    tensors[kOutput] = given.front();
    const auto options = std::make_from_tuple<Options>(
        context->saved_data["options"].to<std::tuple<double, bool, double, int64_t>>());
    Wanted wanted{};
    for (int input = 0; input < kInputCount; ++input)
      wanted[input] = tensors[input].defined() && context->needs_input_grad(input);
    variable_list gradients = at::GradMode::is_enabled() || !is_plain(given.front())
                                  ? gradients_from_parts(tensors, options, wanted)
                                  : gradients_in_blocks(tensors, options, wanted);
    gradients.emplace_back();  // for the options
    return gradients;
  }
};

int64_t draw_seed() {
  at::Generator generator = at::detail::getDefaultCPUGenerator();
  const std::scoped_lock lock(generator.mutex());
  return static_cast<int64_t>(generator.get<at::CPUGeneratorImpl>()->random64());
}

at::Tensor attention(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                     const std::optional<at::Tensor>& mask, double dropout, bool causal,
                     std::optional<double> scale, bool grouped) {
  const Tensors tensors{query, key, value, mask.value_or(at::Tensor())};
  // torch.nn.attention.sdpa_kernel() can ask for aten's way.
  const bool is_allowed =
      at::globalContext().userEnabledMemEfficientSDP() || at::globalContext().userEnabledFlashSDP();
  const bool is_probability = dropout >= 0 && dropout <= 1;
  if (!is_allowed || !is_probability || !runs_in_blocks(tensors, causal, grouped)) {
    return at::native::scaled_dot_product_attention(query, key, value, mask, dropout, causal, scale,
                                                    grouped);
  }
  const Options options{.scale = scale.value_or(1 / std::sqrt(query.size(-1))),
                        .causal = causal,
                        .dropout = dropout,
                        .seed = dropout > 0 ? draw_seed() : 0};
  const bool is_differentiated =
      at::GradMode::is_enabled() && std::ranges::any_of(tensors, [](const at::Tensor& tensor) {
        return tensor.defined() && tensor.requires_grad();
      });
  return is_differentiated ? Attention::apply(query, key, value, mask, options)
                           : attend(tensors, options);
}

// nn.TransformerEncoder asks this of a padding mask.
bool is_left_aligned(const at::Tensor& sequences, const at::Tensor& mask) {
  TORCH_CHECK(mask.dtype() == at::kBool && sequences.dim() == 3 &&
                  mask.sizes() == sequences.sizes().slice(0, 2),
              "expected a bool mask with the first two of its input's three dims, but got ",
              mask.dtype(), " ", mask.sizes(), " for ", sequences.sizes());
  return !mask.slice(1, 1).gt(mask.slice(1, 0, -1)).any().item<bool>();
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, Vulkan, m) {
  m.impl("scaled_dot_product_attention", attention);
  m.impl("_nested_tensor_from_mask_left_aligned", is_left_aligned);
}

// A composite runs at autograd's key, where there is one.
TORCH_LIBRARY_IMPL(aten, AutogradOther, m) { m.impl("scaled_dot_product_attention", attention); }

}  // namespace tk::attention
