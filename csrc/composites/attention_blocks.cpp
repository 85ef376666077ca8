#include "composites/attention_blocks.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <c10/util/accumulate.h>
#include <torch/library.h>

#include <numeric>

#include "dispatch/run.h"

namespace tk::attention {
namespace {

// A block has this many scores for each of the device's compute units. That gives each a group or
// two in the product with the values, which has the fewest outputs. A score takes 6 to 16 bytes.
constexpr int64_t kScoresPerUnit = int64_t{1} << 17;

// A block has a multiple of this many queries, which is a product's tile, if there is room.
constexpr int64_t kTileQueries = 128;

// By Pass.
constexpr std::array kOperators{
    Operator{.name = "attention_forward", .meaning = forward},
    Operator{.name = "attention_backward", .meaning = backward},
    Operator{.name = "attention_dropout_factors", .meaning = dropout_factors},
};

const Overload& overload_for(Pass pass) {
  static const auto kOverloads = [] {
    std::vector<Overload> found;
    for (const Operator& op : kOperators) {
      const auto handle = c10::Dispatcher::singleton().findSchemaOrThrow(
          c10::str("tk_internal::", op.name).c_str(), "");
      found.push_back({.op = &op,
                       .twin = handle,
                       .name = "scaled_dot_product_attention",
                       .arity = handle.schema().arguments().size(),
                       .results = 0});
    }
    return found;
  }();
  return kOverloads[std::to_underlying(pass)];
}

// Dims are counted from the end, as they are broadcast.
int64_t size_at(const at::Tensor& tensor, int64_t dim) {
  return tensor.defined() && tensor.dim() >= -dim ? tensor.size(dim) : 1;
}

int64_t scores_per_query(const Tensors& tensors) {
  return c10::multiply_integers(joint_batch(tensors[kQuery].sizes(), tensors[kKey].sizes())) *
         tensors[kKey].size(-2);
}

int64_t most_scores(const Tensors& tensors) {
  return backend_for(tensors[kQuery].device())->limits().compute_units * kScoresPerUnit;
}

// Into how many equal parts a batch dim can be cut, none of which shares a query with another.
int64_t parts_along(const Tensors& tensors, int64_t dim) {
  int64_t parts = size_at(tensors[kQuery], dim);
  for (const Argument other : {kKey, kValue}) {
    if (const int64_t size = size_at(tensors[other], dim); size > 1) parts = std::gcd(parts, size);
  }
  return parts;
}

// Keeps from `start` to `end` of a dim's `parts`, in those of the tensors that are not broadcast.
void cut(Tensors& tensors, std::initializer_list<Argument> which, int64_t dim, int64_t parts,
         int64_t start, int64_t end) {
  for (const Argument argument : which) {
    at::Tensor& tensor = tensors[argument];
    const int64_t size = size_at(tensor, dim);
    if (size > 1) tensor = tensor.slice(dim, start * (size / parts), end * (size / parts));
  }
}

class Runner {
 public:
  Runner(Pass pass, const Tensors& tensors, const Options& options)
      : overload_(overload_for(pass)), options_(options), adds_(!is_one_block(tensors, options)) {
    if (options.dropout > 0) generator_ = at::detail::createCPUGenerator(options.seed);
  }

  void run_block(const Tensors& tensors, int64_t first_query) const {
    c10::Stack stack;
    stack.reserve(overload_.arity);
    stack.assign(tensors.begin(), tensors.end());
    // A block whose first query sees every key needs no mask.
    const bool hides = options_.causal && first_query + 1 < tensors[kKey].size(-2);
    torch::jit::push(stack, options_.scale, hides ? std::optional(first_query) : std::nullopt,
                     options_.dropout, generator_, adds_);
    std::shared_ptr<Call> call = describe_stack(overload_, stack);
    call->raise_any_error();
    run(std::move(call), stack);
  }

  // Halves the batch until a tile of queries fits.
  void split_batch(const Tensors& tensors) const {
    const at::Tensor& query = tensors[kQuery];
    const bool fits =
        scores_per_query(tensors) * std::min(query.size(-2), kTileQueries) <= most_scores(tensors);
    for (int64_t dim = -query.dim(); dim < -2 && !fits; ++dim) {
      const int64_t parts = parts_along(tensors, dim);
      if (parts == 1) continue;
      for (const auto [start, end] : {std::array<int64_t, 2>{0, parts / 2}, {parts / 2, parts}}) {
        Tensors half = tensors;
        cut(half,
            {kQuery, kKey, kValue, kMask, kOutput, kQueryGradient, kKeyGradient, kValueGradient,
             kMaskGradient},
            dim, parts, start, end);
        split_batch(half);
      }
      return;
    }
    split_queries(tensors);
  }

  [[nodiscard]] bool adds() const { return adds_; }

 private:
  void split_queries(const Tensors& tensors) const {
    const int64_t queries = tensors[kQuery].size(-2);
    const int64_t keys = tensors[kKey].size(-2);
    int64_t step = std::max<int64_t>(most_scores(tensors) / scores_per_query(tensors), 1);
    if (step > kTileQueries && step < queries) step -= step % kTileQueries;
    for (int64_t first = 0; first < queries; first += step) {
      const int64_t end = std::min(first + step, queries);
      Tensors block = tensors;
      cut(block, {kQuery, kMask, kOutput, kQueryGradient, kMaskGradient}, -2, queries, first, end);
      if (options_.causal && end < keys) {
        cut(block, {kKey, kValue, kKeyGradient, kValueGradient}, -2, keys, 0, end);
        cut(block, {kMask, kMaskGradient}, -1, keys, 0, end);
      }
      run_block(block, first);
    }
  }

  const Overload& overload_;
  Options options_;
  bool adds_;
  std::optional<at::Generator> generator_;
};

}  // namespace

bool is_one_block(const Tensors& tensors, const Options& options) {
  const int64_t queries = tensors[kQuery].size(-2);
  const bool skips_keys = options.causal && queries < tensors[kKey].size(-2);
  return !skips_keys && scores_per_query(tensors) * queries <= most_scores(tensors);
}

void run_blocks(Pass pass, const Tensors& tensors, const Options& options) {
  const at::AutoDispatchBelowADInplaceOrView below;
  const Runner runner(pass, tensors, options);
  runner.adds() ? runner.split_batch(tensors) : runner.run_block(tensors, 0);
}

// The schemas only name the meanings' arguments. Nothing calls them through the dispatcher.
TORCH_LIBRARY_FRAGMENT(tk_internal, m) {
  for (const Operator& op : kOperators) m.def(c10::str(op.name, kArguments).c_str());
}

}  // namespace tk::attention
