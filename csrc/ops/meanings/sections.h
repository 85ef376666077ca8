#pragma once

// The operator table, in sections. Each has a file here, with its meanings and then its rows.
//
// A meaning is an operator's checks, its dtype, and the functions that compute it. It follows
// PyTorch's CUDA kernels wherever those differ from its CPU ones.

#include "ops/formula.h"

namespace tk {

using Rows = std::vector<Operator>;
using enum Operator::Door;
using enum Operator::Trait;

constexpr std::string_view kTensors = "default out";
constexpr std::string_view kTensorOrScalar = "Tensor Scalar Tensor_out Scalar_out";
constexpr std::string_view kGradients = "default grad_input";

Rows arithmetic_rows();
Rows unary_rows();
Rows transcendental_rows();
Rows activation_rows();
Rows parts_rows();
Rows complex_rows();
Rows selection_rows();
Rows logic_rows();
Rows reduction_rows();
Rows extreme_rows();
Rows statistics_rows();
Rows softmax_rows();
Rows normalization_rows();
Rows copying_rows();
Rows range_rows();
Rows rearranging_rows();
Rows interpolation_rows();
Rows window_rows();
Rows pooling_rows();
Rows grid_sampling_rows();
Rows distance_rows();
Rows loss_rows();
Rows likelihood_rows();
Rows random_rows();
Rows scanning_rows();
Rows sorting_rows();
Rows searching_rows();
Rows mask_rows();
Rows assertion_rows();
Rows optimizer_rows();
Rows gathering_rows();
Rows scattering_rows();
Rows product_rows();
Rows convolution_rows();

// clang-format off
inline constexpr std::array kSections{
    arithmetic_rows,
    unary_rows,
    transcendental_rows,
    activation_rows,
    parts_rows,
    complex_rows,
    selection_rows,
    logic_rows,
    reduction_rows,
    extreme_rows,
    statistics_rows,
    softmax_rows,
    normalization_rows,
    copying_rows,
    range_rows,
    rearranging_rows,
    interpolation_rows,
    window_rows,
    pooling_rows,
    grid_sampling_rows,
    distance_rows,
    loss_rows,
    likelihood_rows,
    random_rows,
    scanning_rows,
    sorting_rows,
    searching_rows,
    mask_rows,
    assertion_rows,
    optimizer_rows,
    gathering_rows,
    scattering_rows,
    product_rows,
    convolution_rows,
};
// clang-format on

}  // namespace tk
