// The convolutions' arguments and results. convolving.h has their sums.

#include <ATen/native/ConvUtils.h>
#include <ATen/ops/empty.h>
#include <c10/core/MemoryFormat.h>

#include <limits>

#include "ops/meanings/convolving.h"
#include "ops/meanings/sections.h"
#include "ops/probe.h"

namespace tk {
namespace {

// Coordinates, with their padding, are Ints.
constexpr int64_t kMaxExtent = std::numeric_limits<int32_t>::max() / 2;

// A call whose input is the argument numbered `first`, and whose weight the next.
class Layer {
 public:
  Layer(Formula& f, int first, const std::optional<at::Tensor>& bias)
      : f_(f),
        input_(f.view(first)),
        weight_(f.view(first + 1)),
        transposed_(f.option("transposed", false)),
        groups_(f.option<int64_t>("groups", 1)) {
    check_shapes(bias);
    f.check(input_.dtype == weight_.dtype && (!bias || bias->scalar_type() == input_.dtype),
            "Input type (", input_.dtype, "), weight type (", weight_.dtype,
            ") and bias type should be the same; convert them with .to()");
    f.require(input_.dtype, kIntegers | kReals);
    for (const int argument : {first, first + 1}) {
      const at::MemoryFormat suggested = f.tensor(argument).suggest_memory_format();
      if (suggested != at::MemoryFormat::Contiguous) format_ = suggested;
    }
  }

  [[nodiscard]] DimVector output_sizes() const {
    DimVector sizes{input_.sizes[0], transposed_ ? weight_.sizes[1] * groups_ : weight_.sizes[0]};
    const DimVector stride = each_axis("stride");
    const DimVector padding = each_axis("padding");
    const DimVector dilation = each_axis("dilation");
    for (size_t axis = 0; axis < stride.size(); ++axis) {
      const int64_t given = input_.sizes[2 + axis];
      const int64_t beyond = (dilation[axis] * (weight_.sizes[2 + axis] - 1)) - (2 * padding[axis]);
      const int64_t extra = transposed_ ? each_axis("output_padding")[axis] : 0;
      f_.check(extra < std::max(stride[axis], dilation[axis]),
               "output padding must be smaller than either stride or dilation, but it is ", extra);
      sizes.push_back(transposed_ ? ((given - 1) * stride[axis]) + beyond + extra + 1
                                  : ((given - beyond - 1) / stride[axis]) + 1);
      f_.check(sizes.back() > 0 || input_.numel() == 0, "Output size is too small: an input of ",
               c10::IntArrayRef(input_.sizes), " gives ", c10::IntArrayRef(sizes));
      f_.check(given > 0 || input_.sizes[0] == 0 || input_.sizes[1] == 0,
               "Only zero batch or zero channel inputs are supported, but got input shape: ",
               c10::IntArrayRef(input_.sizes));
      if (std::max(given, sizes.back()) + (2 * padding[axis]) > kMaxExtent)
        f_.refuse("a dim is too long");
    }
    if (input_.sizes[1] == 0) sizes[1] = 0;  // as aten has it
    return sizes;
  }

  [[nodiscard]] View result(int number, c10::IntArrayRef sizes) const {
    switch (format_) {
      case at::MemoryFormat::ChannelsLast:
        return f_.result(number, input_.dtype, sizes, c10::get_channels_last_strides_2d(sizes));
      case at::MemoryFormat::ChannelsLast3d:
        return f_.result(number, input_.dtype, sizes, c10::get_channels_last_strides_3d(sizes));
      default:
        return f_.result(number, input_.dtype, sizes);
    }
  }

  void write_output(const View& output, const std::optional<View>& bias) const {
    const Convolution c = between(input_, weight_, output);
    transposed_ ? c.write_image(f_, bias) : c.write_response(f_, bias);
  }

  void write_input_gradient(const View& gradient) const {
    const View result = this->result(0, input_.sizes);
    if (result.numel() == 0) return;
    const Convolution c = between(result, weight_, gradient);
    transposed_ ? c.write_response(f_, {}) : c.write_image(f_, {});
  }

  void write_weight_gradient(const View& gradient) const {
    const View result = this->result(1, weight_.sizes);
    if (result.numel() > 0) between(input_, result, gradient).write_kernel(f_);
  }

 private:
  [[nodiscard]] DimVector each_axis(std::string_view name) const {
    const DimVector given = f_.option(name)->toDimVector();
    return given.size() == 1 ? DimVector(weight_.dim() - 2, given.front()) : given;
  }

  // aten checks them on its way to choosing a back end.
  void check_shapes(const std::optional<at::Tensor>& bias) const {
    const BareDispatch bare;
    const auto shaped = [](c10::IntArrayRef sizes) { return at::empty(sizes, at::kMeta); };
    f_.check(weight_.dim() >= 3 && weight_.dim() <= 5, "the weight must have 3 to 5 dims, but has ",
             weight_.dim());
    const std::array lists{each_axis("stride"), each_axis("padding"), each_axis("dilation"),
                           each_axis("output_padding")};
    const auto is_positive = [](int64_t size) { return size > 0; };
    f_.check(std::ranges::all_of(lists[2], is_positive), "dilation should be greater than zero");
    f_.check(std::ranges::all_of(std::span(weight_.sizes).subspan(2), is_positive),
             "kernel size should be greater than zero, but the weight's shape is ",
             c10::IntArrayRef(weight_.sizes));
    f_.check(!transposed_ || weight_.sizes[1] > 0, "expected at least one output channel");
    const auto list = [&](size_t number) { return c10::fromIntArrayRefSlow(lists.at(number)); };
    at::native::select_conv_backend(shaped(input_.sizes), shaped(weight_.sizes),
                                    bias ? std::optional(shaped(bias->sizes())) : std::nullopt,
                                    list(0), list(1), list(2), transposed_, list(3), groups_, {});
  }

  [[nodiscard]] Convolution between(const View& input, const View& weight,
                                    const View& output) const {
    return {.image = transposed_ ? output : input,
            .kernel = weight,
            .response = transposed_ ? input : output,
            .groups = groups_,
            .stride = each_axis("stride"),
            .padding = each_axis("padding"),
            .dilation = each_axis("dilation")};
  }

  Formula& f_;
  View input_;
  View weight_;
  bool transposed_;
  int64_t groups_;
  at::MemoryFormat format_ = at::MemoryFormat::Contiguous;
};

void convolution(Formula& f) {
  const Layer layer(f, 0, f.has(2) ? std::optional(f.tensor(2)) : std::nullopt);
  f.contracts();
  const View output = layer.result(0, layer.output_sizes());
  if (output.numel() == 0) return f.walk({0});
  layer.write_output(output, f.has(2) ? std::optional(f.view(2)) : std::nullopt);
}

void convolution_backward(Formula& f) {
  const Layer layer(f, 1, std::nullopt);
  const View gradient = f.view(0);
  f.check(gradient.sizes == layer.output_sizes() && gradient.dtype == f.dtype(1),
          "expected a gradient of shape ", c10::IntArrayRef(layer.output_sizes()), " and dtype ",
          f.dtype(1), ", but got ", c10::IntArrayRef(gradient.sizes), " and ", gradient.dtype);
  const auto wanted = f.option("output_mask")->to<std::array<bool, 3>>();
  f.walk({0});
  if (wanted[0]) layer.write_input_gradient(gradient);
  if (wanted[1]) layer.write_weight_gradient(gradient);
  if (!wanted[2]) return;
  const View bias = f.result(2, gradient.dtype, {gradient.sizes[1]});
  f.walk(gradient.sizes, DimMask((1U << gradient.dim()) - 1).reset(1));
  f.write(bias.along({1}, gradient.dim()),
          read_widened(f, gradient, gradient.dtype).reduce(Reducer::kSum));
}

}  // namespace

Rows convolution_rows() {
  return {
      {"convolution", "default", convolution, kVulkanAlone, kMixes | kUntraced},
      {"_convolution", "default", convolution, kVulkanAlone, kMixes},
      {"convolution_backward", "default", convolution_backward, kOnVulkan, kMixes},
  };
}

}  // namespace tk
